{{- include "raykeeper.readValues" . }}
{{- $monitor := .Values.metrics.serviceMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "raykeeper.fullname" . | quote }}
  namespace: {{ $monitor.namespace | default .Release.Namespace | quote }}
  labels:
    {{- $own := mergeOverwrite (dict) ($monitor.selector | default dict) ($monitor.additionalLabels | default dict) }}
    {{- mergeOverwrite (include "raykeeper.labels" . | fromYaml) $own | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels:
      {{- include "raykeeper.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      honorLabels: {{ $monitor.honorLabels | default false }}
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
