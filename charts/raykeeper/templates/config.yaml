{{- include "raykeeper.readValues" . }}
{{- /* The settings that have no flag. */}}
{{- define "raykeeper.config" -}}
apiVersion: config.ray.io/v1alpha1
kind: Configuration
{{- range $key, $value := omit .Values.configuration "enabled" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- if .Values.configuration.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-config" (include "raykeeper.fullname" .) | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "raykeeper.labels" . | nindent 4 }}
data:
  config.yaml: {{ include "raykeeper.config" . | printf "%s\n" | toYaml | indent 2 | trimPrefix "  " }}
{{- end }}
