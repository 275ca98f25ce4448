{{- include "raykeeper.readValues" . }}
{{- $rule := .Values.metrics.prometheusRule }}
{{- if $rule.enabled }}
{{- $monitor := .Values.metrics.serviceMonitor }}
{{- if and $monitor.enabled (not $monitor.honorLabels) }}
{{- fail "metrics.serviceMonitor.honorLabels is false, so every alert would name the operator's namespace instead of its object's: set it to true, or metrics.prometheusRule.enabled to false" }}
{{- end }}
{{- $file := .Files.Get "monitoring/alerts.yaml"
  | replace `job="raykeeper"` (printf "job=%q" (include "raykeeper.fullname" .))
  | replace `namespace="raykeeper-system"` (printf "namespace=%q" .Release.Namespace)
  | fromYaml }}
{{- $disabled := $rule.disabled | default list }}
{{- $known := list }}
{{- $groups := list }}
{{- range $group := $file.groups }}
{{- $kept := list }}
{{- range $alert := $group.rules }}
{{- $known = append $known $alert.alert }}
{{- if not (has $alert.alert $disabled) }}
{{- $kept = append $kept (set $alert "labels" (mergeOverwrite $alert.labels ($rule.alertLabels | default dict))) }}
{{- end }}
{{- end }}
{{- if $kept }}
{{- $groups = append $groups (set $group "rules" $kept) }}
{{- end }}
{{- end }}
{{- range $disabled }}
{{- if not (has . $known) }}
{{- fail (printf "metrics.prometheusRule.disabled: there is no alert %q: choose from %s" . (join ", " $known)) }}
{{- end }}
{{- end }}
{{- range $name, $_ := $rule.alertLabels }}
{{- if not (regexMatch "^[a-zA-Z_][a-zA-Z0-9_]*$" $name) }}
{{- fail (printf "metrics.prometheusRule.alertLabels: %q is not a Prometheus label name: use letters, digits and underscores" $name) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "raykeeper.fullname" . | quote }}
  namespace: {{ $rule.namespace | default .Release.Namespace | quote }}
  labels:
    {{- mergeOverwrite (include "raykeeper.labels" . | fromYaml) ($rule.additionalLabels | default dict) | toYaml | nindent 4 }}
spec:
  {{- dict "groups" $groups | toYaml | nindent 2 }}
{{- end }}
