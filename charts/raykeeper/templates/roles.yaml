{{- include "raykeeper.readValues" . }}
{{- /* A role with the rules of some files in rules/, and its binding. Without a namespace, both are cluster-wide. */}}
{{- define "raykeeper.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "raykeeper.grantMetadata" . }}
rules:
  {{- include "raykeeper.rules" . | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "raykeeper.grantMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .account | default (include "raykeeper.serviceAccount" .root) | quote }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}

{{- define "raykeeper.grantMetadata" -}}
metadata:
  name: {{ quote .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "raykeeper.labels" .root | nindent 4 }}
{{- end }}

{{- if .Values.rbacEnable }}
{{- $name := include "raykeeper.fullname" . }}
{{- $files := include "raykeeper.optIn" . | splitList "," | compact | concat (list "watched-namespaces") }}
{{- $extra := .Values.rbac.extraRules }}
{{- if not .Values.singleNamespaceInstall }}
{{- include "raykeeper.grant" (dict "root" . "name" $name "files" $files "extra" $extra) }}
{{- else if .Values.crNamespacedRbacEnable }}
{{- range include "raykeeper.namespaces" . | splitList "," }}
{{- include "raykeeper.grant" (dict "root" $ "name" $name "namespace" . "files" $files "extra" $extra) }}
{{- end }}
{{- end }}
{{- if and .Values.useKubernetesProxy .Values.server.enabled }}
{{- include "raykeeper.grant" (dict "root" . "name" (printf "%s-last-copy" $name) "namespace" .Release.Namespace "files" (list "LastCopyProxy")) }}
{{- end }}
{{- if .Values.leaderElectionEnabled }}
{{- include "raykeeper.grant" (dict "root" . "name" (printf "%s-leader-election" $name) "namespace" .Release.Namespace "files" (list "own-namespace")) }}
{{- end }}
{{- end }}
