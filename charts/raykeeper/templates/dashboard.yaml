{{- include "raykeeper.readValues" . }}
{{- $dashboard := .Values.metrics.dashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard" (include "raykeeper.fullname" .) | quote }}
  namespace: {{ $dashboard.namespace | default .Release.Namespace | quote }}
  labels:
    {{- mergeOverwrite (include "raykeeper.labels" . | fromYaml) ($dashboard.labels | default dict) | toYaml | nindent 4 }}
  {{- with $dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  raykeeper.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
