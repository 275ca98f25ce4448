{{- define "raykeeper.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- define "raykeeper.fullname" -}}
{{- $name := include "raykeeper.name" . }}
{{- $derived := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "raykeeper.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "raykeeper.fullname" .) }}
{{- end }}

{{- define "raykeeper.selector" -}}
app.kubernetes.io/name: {{ include "raykeeper.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "raykeeper.labels" -}}
{{ include "raykeeper.selector" . }}
app.kubernetes.io/component: {{ .Values.componentOverride | default "operator" | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{/* The watched namespaces with commas between, or nothing for all. */}}
{{- define "raykeeper.namespaces" -}}
{{- if .Values.watchNamespace }}{{ join "," .Values.watchNamespace }}
{{- else if .Values.singleNamespaceInstall }}{{ .Release.Namespace }}
{{- end }}
{{- end }}
