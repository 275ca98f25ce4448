{{- /* A role with the rules of one file in rules/, and its binding. Without a namespace, both are cluster-wide. */}}
{{- define "raykeeper.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "raykeeper.grantMetadata" . }}
rules:
  {{- printf "rules/%s.yaml" .rules | .root.Files.Get | trim | nindent 2 }}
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
    name: {{ include "raykeeper.serviceAccount" .root | quote }}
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
{{- if not .Values.singleNamespaceInstall }}
{{- include "raykeeper.grant" (dict "root" . "name" $name "rules" "watched-namespaces") }}
{{- else if .Values.crNamespacedRbacEnable }}
{{- range include "raykeeper.namespaces" . | splitList "," }}
{{- include "raykeeper.grant" (dict "root" $ "name" $name "namespace" . "rules" "watched-namespaces") }}
{{- end }}
{{- end }}
{{- if .Values.leaderElectionEnabled }}
{{- include "raykeeper.grant" (dict "root" . "name" (printf "%s-leader-election" $name) "namespace" .Release.Namespace "rules" "own-namespace") }}
{{- end }}
{{- end }}
