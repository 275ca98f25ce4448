{{/* The operator's flags, as a YAML list. */}}
{{- define "raykeeper.args" -}}
- --metrics-addr=:8080
- --health-probe-bind-address=:8082
- --enable-leader-election={{ .Values.leaderElectionEnabled | default false }}
- --reconcile-concurrency={{ int .Values.reconcileConcurrency }}
- --enable-metrics={{ .Values.metrics.enabled | default false }}
- --operator-pod-labels=app.kubernetes.io/name={{ include "raykeeper.name" . }},app.kubernetes.io/instance={{ .Release.Name }}
{{- with .Values.defaultAutoscaler }}
- --default-autoscaler={{ . }}
{{- end }}
{{- range $key, $value := .Values.defaultAnnotations }}
- {{ printf "--default-annotations=%s=%v" $key $value | quote }}
{{- end }}
{{- with include "raykeeper.namespaces" . }}
- --watch-namespace={{ . }}
{{- end }}
{{- with .Values.ignoreLeasesIn }}
- --ignore-leases-in={{ join "," . }}
{{- end }}
{{- with .Values.logging.stdoutEncoder }}
- --log-stdout-encoder={{ . }}
{{- end }}
{{- if .Values.logging.fileName }}
- {{ printf "--log-file-path=%s/%s" (clean .Values.logging.baseDir) .Values.logging.fileName | quote }}
- --log-file-encoder={{ .Values.logging.fileEncoder | default "json" }}
{{- end }}
{{- with .Values.kubeClient.qps }}
- --qps={{ . }}
{{- end }}
{{- with .Values.kubeClient.burst }}
- --burst={{ int . }}
{{- end }}
{{- with .Values.featureGates }}
{{- $gates := list }}
{{- range . }}{{ $gates = printf "%s=%t" .name .enabled | append $gates }}{{ end }}
- --feature-gates={{ join "," $gates }}
{{- end }}
{{- if .Values.useKubernetesProxy }}
- --use-kubernetes-proxy=true
{{- end }}
{{- with .Values.batchScheduler.name | default (empty .Values.batchScheduler.enabled | ternary "" "volcano") }}
- --batch-scheduler={{ . }}
{{- end }}
{{- with .Values.rbac.unusedFeatures }}
- --unused-features={{ join "," . }}
{{- end }}
{{- if .Values.server.enabled }}
- --server-url=http://{{ include "raykeeper.serverName" . }}.{{ .Release.Namespace }}.svc:8889
{{- end }}
{{- if .Values.configuration.enabled }}
- --config=/etc/raykeeper/config.yaml
{{- end }}
{{- end }}
