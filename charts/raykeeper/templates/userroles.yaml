{{- include "raykeeper.readValues" . }}
{{- /* Roles for people. Kubernetes adds their rules to its own view, edit and admin. */}}
{{- if and .Values.rbacEnable .Values.rbac.userRoles (not .Values.singleNamespaceInstall) }}
{{- range $role, $builtIn := dict "viewer" (list "view") "editor" (list "edit" "admin") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s-%s" (include "raykeeper.fullname" $) $role | quote }}
  labels:
    {{- include "raykeeper.labels" $ | nindent 4 }}
    {{- range $builtIn }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices, raycronjobs]
    verbs: [get, list, watch{{ if eq $role "editor" }}, create, update, patch, delete, deletecollection{{ end }}]
  - apiGroups: [ray.io]
    resources: [rayclusters/status, rayjobs/status, rayservices/status, raycronjobs/status]
    verbs: [get]
{{- end }}
{{- end }}
