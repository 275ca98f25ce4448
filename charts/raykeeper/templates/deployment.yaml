{{- include "raykeeper.readValues" . }}
{{- include "raykeeper.checks" . }}
{{- $several := gt (int .Values.replicas) 1 }}
{{- $labels := mergeOverwrite (include "raykeeper.labels" . | fromYaml) (.Values.labels | default dict) }}
{{- $annotations := deepCopy (.Values.annotations | default dict) }}
{{- $volumes := list }}
{{- $mounts := list }}
{{- if .Values.configuration.enabled }}
{{- /* The operator reads the file once, so a change has to replace its Pods. */}}
{{- $_ := include "raykeeper.config" . | sha256sum | set $annotations "raykeeper.io/config-checksum" }}
{{- $volumes = dict "name" "config" "configMap" (dict "name" (printf "%s-config" (include "raykeeper.fullname" .))) | append $volumes }}
{{- $mounts = dict "name" "config" "mountPath" "/etc/raykeeper" "readOnly" true | append $mounts }}
{{- end }}
{{- with .Values.logging.baseDir }}
{{- $limit := $.Values.logging.sizeLimit }}
{{- $volumes = dict "name" "logs" "emptyDir" (empty $limit | ternary (dict) (dict "sizeLimit" $limit)) | append $volumes }}
{{- $mounts = dict "name" "logs" "mountPath" (clean .) | append $mounts }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "raykeeper.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if $several }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
    {{- else }}
    {{- /* A rolling update would run two operators at once when leader election is off. */}}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "raykeeper.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- toYaml $labels | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "raykeeper.serviceAccount" . | quote }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "affinity" "tolerations" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if and $several (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "raykeeper.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      {{- with $volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: raykeeper
          {{- include "raykeeper.image" . | nindent 10 }}
          {{- /* In values written for KubeRay, /manager stands for the image's own program. */}}
          {{- if and .Values.operatorCommand (ne (toString .Values.operatorCommand) "/manager") }}
          command: [{{ quote .Values.operatorCommand }}]
          {{- end }}
          args:
            {{- include "raykeeper.args" . | nindent 12 }}
          {{- with $mounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- range $key := list "env" "resources" "securityContext" }}
          {{- with get $.Values $key }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 8082}
          {{- range $probe, $path := dict "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{ $probe }}:
            httpGet: {path: {{ $path }}, port: health}
            timeoutSeconds: 5
            {{- with get $.Values $probe }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
