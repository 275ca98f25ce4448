{{- include "raykeeper.readValues" . }}
{{- /* A Role with one rule, and its binding to server.readers. */}}
{{- define "raykeeper.grantReaders" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "raykeeper.grantMetadata" . }}
rules:
  {{- list .rule | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "raykeeper.grantMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote .name }}
subjects:
  {{- toYaml .root.Values.server.readers | nindent 2 }}
{{- end }}

{{- if and .Values.server.enabled .Values.rbacEnable }}
{{- $name := include "raykeeper.serverName" . }}
{{- $files := empty .Values.useKubernetesProxy | ternary (list "server") (list "server" "server-proxy") }}
{{- $grant := dict "root" . "name" $name "account" $name "files" $files }}
{{- if not .Values.singleNamespaceInstall }}
{{- include "raykeeper.grant" (append $files "server-cluster-wide" | set $grant "files") }}
{{- else if .Values.crNamespacedRbacEnable }}
{{- range include "raykeeper.namespaces" . | splitList "," }}
{{- include "raykeeper.grant" (set $grant "namespace" .) }}
{{- end }}
{{- end }}

{{- if .Values.server.readers }}
{{- /* A port-forward takes get over a WebSocket, and create otherwise. */}}
{{- $tunnel := dict "apiGroups" (list "") "resources" (list "pods/portforward") "resourceNames" (printf "%s-0" $name | list) "verbs" (list "get" "create") }}
{{- include "raykeeper.grantReaders" (dict "root" . "name" (printf "%s-readers" $name) "namespace" .Release.Namespace "rule" $tunnel) }}
{{- if not .Values.singleNamespaceInstall }}
{{- $find := dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" (list "list") }}
{{- include "raykeeper.grantReaders" (dict "root" . "name" (printf "%s.%s" $name .Release.Namespace) "namespace" "kube-public" "rule" $find) }}
{{- end }}
{{- end }}
{{- end }}
