{{- include "raykeeper.readValues" . }}
{{- if and (gt (int .Values.replicas) 1) .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "raykeeper.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "raykeeper.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # A replica that cannot start must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "raykeeper.selector" . | nindent 6 }}
{{- end }}
