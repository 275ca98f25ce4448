{{- include "raykeeper.readValues" . }}
{{- if .Values.server.enabled }}
{{- $server := .Values.server }}
{{- $name := include "raykeeper.serverName" . }}
{{- $labels := include "raykeeper.serverLabels" . | fromYaml }}
{{- $volumes := $server.volumes | default list }}
{{- $mounts := $server.volumeMounts | default list }}
{{- $ingress := $server.ingress | default dict }}
{{- $oidc := $server.oidc | default dict }}
{{- $env := $server.env | default list }}
{{- with $oidc.existingSecret }}
{{- $env = dict "name" "OIDC_CLIENT_SECRET" "valueFrom" (dict "secretKeyRef" (dict "name" . "key" "client-secret")) | append $env }}
{{- end }}
{{- if not $server.store.url }}
{{- $volumes = dict "name" "history" "persistentVolumeClaim" (dict "claimName" ($server.store.existingClaim | default $name)) | append $volumes }}
{{- $mounts = dict "name" "history" "mountPath" "/data" | append $mounts }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
  {{- with $server.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    {{- include "raykeeper.serverSelector" . | nindent 4 }}
  ports:
    - {name: http, port: 8888, targetPort: http}
    - {name: http-operator, port: 8889, targetPort: http-operator}
{{- if not (or $server.store.url $server.store.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $server.store.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $server.store.size | default "20Gi" | quote }}
{{- end }}
---
{{- /* A StatefulSet never runs two writers at once, and its Pod has a name to which a Role can limit port-forwards. */}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ quote $name }}
  {{- /* Under the default policy, a Pod that is not ready would hold up the upgrade that mends it. */}}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "raykeeper.serverSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (deepCopy $labels) ($server.labels | default dict) | toYaml | nindent 8 }}
      {{- with $server.annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $key := list "nodeSelector" "affinity" "tolerations" "priorityClassName" }}
      {{- with get $server $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with $volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with mergeOverwrite (deepCopy (.Values.podSecurityContext | default dict)) ($server.podSecurityContext | default dict) }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: server
          {{- include "raykeeper.image" . | nindent 10 }}
          command: [/raykeeper-server]
          args:
            - {{ printf "--store=%s" ($server.store.url | default "file:///data") | quote }}
            {{- range $flag, $key := dict "retention" "retention" "max-size" "maxSize" "max-session-size" "maxSessionSize" "max-volume-percent" "maxVolumePercent" }}
            {{- with get $server $key }}
            - {{ printf "--%s=%v" $flag . | quote }}
            {{- end }}
            {{- end }}
            {{- with include "raykeeper.namespaces" . }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- if .Values.useKubernetesProxy }}
            - --use-kubernetes-proxy=true
            {{- end }}
            {{- with include "raykeeper.consoleURL" . }}
            - {{ printf "--console-url=%s" . | quote }}
            {{- end }}
            {{- with $ingress.dashboardDomain }}
            - {{ printf "--dashboard-domain=%s" . | quote }}
            {{- end }}
            {{- if $oidc.issuerURL }}
            - {{ printf "--oidc-issuer-url=%s" $oidc.issuerURL | quote }}
            - {{ printf "--oidc-client-id=%s" $oidc.clientID | quote }}
            - {{ $oidc.scopes | default list | join "," | printf "--oidc-scopes=%s" | quote }}
            {{- with $oidc.caFile }}
            - {{ printf "--oidc-ca-file=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- with $server.corsAllowOrigin }}
            - {{ printf "--cors-allow-origin=%s" . | quote }}
            {{- end }}
            {{- /* The console checks and predicts an edit under the operator's own settings. */}}
            - --operator-namespace={{ .Release.Namespace }}
            {{- range include "raykeeper.args" . | fromYamlArray }}
            {{- if regexMatch "^--(batch-scheduler|default-annotations|default-autoscaler|feature-gates|operator-pod-labels)=" . }}
            - {{ quote . }}
            {{- end }}
            {{- end }}
          {{- with $mounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- range $key := list "envFrom" "resources" }}
          {{- with get $server $key }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8888}
            - {name: http-operator, containerPort: 8889}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 1
            failureThreshold: 10
          terminationMessagePolicy: FallbackToLogsOnError
{{- if not .Values.singleNamespaceInstall }}
---
{{- /* The command line finds the server by this. It sends the user's credentials there, so no tenant may be able to write it. */}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s.%s" $name .Release.Namespace | quote }}
  namespace: kube-public
  labels:
    {{- toYaml $labels | nindent 4 }}
data:
  namespace: {{ .Release.Namespace | quote }}
  pod: {{ printf "%s-0" $name | quote }}
  watchNamespaces: {{ include "raykeeper.namespaces" . | quote }}
{{- end }}
{{- end }}
