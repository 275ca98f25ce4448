{{- include "raykeeper.readValues" . }}
{{- $monitor := .Values.metrics.rayPodMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ printf "%s-ray" (include "raykeeper.fullname" .) | quote }}
  namespace: {{ $monitor.namespace | default .Release.Namespace | quote }}
  labels:
    {{- mergeOverwrite (include "raykeeper.labels" . | fromYaml) ($monitor.additionalLabels | default dict) | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    {{- with include "raykeeper.namespaces" . }}
    matchNames: {{ splitList "," . | toJson }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      ray.io/is-ray-node: "yes"
  # Ray's own Grafana dashboards tell clusters apart by ray_io_cluster.
  podTargetLabels: [ray.io/cluster, ray.io/group, ray.io/node-type]
  podMetricsEndpoints:
    {{- /* Every Ray Pod has the first. The others are the autoscaler's and the dashboard's, where a head declares them. */}}
    {{- range list "metrics" "as-metrics" "dash-metrics" }}
    - port: {{ . }}
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
    {{- end }}
{{- end }}
