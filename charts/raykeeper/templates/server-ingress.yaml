{{- include "raykeeper.readValues" . }}
{{- $ingress := .Values.server.ingress | default dict }}
{{- if and .Values.server.enabled $ingress.enabled }}
{{- $name := include "raykeeper.serverName" . }}
{{- $hosts := list $ingress.host (printf "*.%s" $ingress.dashboardDomain) }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "raykeeper.serverLabels" . | nindent 4 }}
  {{- with $ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- /* Tokens and cookies pass here, so there is no way to leave TLS out. */}}
  tls:
    - hosts: {{ toJson $hosts }}
      {{- with $ingress.tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ quote $name }}
                port: {name: http}
    {{- end }}
{{- end }}
