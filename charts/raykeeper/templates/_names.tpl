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

{{/* The name of the server's objects. A StatefulSet's name may have 52 characters. */}}
{{- define "raykeeper.serverName" -}}
{{ include "raykeeper.fullname" . | trunc 45 | trimSuffix "-" }}-server
{{- end }}

{{/* Clusters' NetworkPolicies and the command line know the server by this name, so nameOverride leaves it. */}}
{{- define "raykeeper.serverSelector" -}}
app.kubernetes.io/name: raykeeper-server
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "raykeeper.serverLabels" -}}
{{- $own := include "raykeeper.serverSelector" . | fromYaml | merge (dict "app.kubernetes.io/component" "server") }}
{{- mergeOverwrite (include "raykeeper.labels" . | fromYaml) $own | toYaml }}
{{- end }}

{{- define "raykeeper.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
{{- end }}

{{/* The console's address in a browser, or nothing if it is not known. */}}
{{- define "raykeeper.consoleURL" -}}
{{- $ingress := .Values.server.ingress | default dict }}
{{- .Values.server.consoleURL | default ($ingress.enabled | default false | ternary (printf "https://%v" $ingress.host) "") }}
{{- end }}
