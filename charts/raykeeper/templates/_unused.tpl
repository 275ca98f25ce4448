{{/* Names the values that have no effect as they are set, and drops those that the operator would refuse. */}}
{{- define "raykeeper.dropUnused" -}}
{{- include "raykeeper.fillSections" . }}
{{- $fixed := dict "RayClusterStatusConditions" true "RayMultiHostIndexing" true "SidecarSubmitterRestart" false }}
{{- $gates := list }}
{{- range .Values.featureGates }}
  {{- if and (hasKey $fixed .name) (ne .enabled (get $fixed .name)) }}
    {{- $text := printf "featureGates: %s=%t has no effect: raykeeper always works as with %t." .name .enabled (not .enabled) }}
    {{- include "raykeeper.note" (list $ $text) }}
  {{- else }}
    {{- $gates = append $gates . }}
  {{- end }}
{{- end }}
{{- $_ := set .Values "featureGates" $gates }}

{{- $logging := .Values.logging }}
{{- range $key, $other := dict "baseDir" "fileName" "fileName" "baseDir" }}
  {{- if and (get $logging $key) (not (get $logging $other)) }}
    {{- $_ := unset $logging $key }}
    {{- include "raykeeper.note" (list $ (printf "logging.%s has no effect: a log file needs logging.%s too." $key $other)) }}
  {{- end }}
{{- end }}

{{- with .Values.server }}
  {{- if and (not .enabled) (or .store.url .store.existingClaim .store.storageClassName) }}
    {{- include "raykeeper.note" (list $ "server.store has no effect: server.enabled is false.") }}
  {{- end }}
{{- end }}

{{- with .Values.configuration }}
  {{- if and (not .enabled) (values . | compact) }}
    {{- include "raykeeper.note" (list $ "configuration has no effect: configuration.enabled is false.") }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A key with only comments under it is null, and Helm then removes its whole section. This puts back an empty one. */}}
{{- define "raykeeper.fillSections" -}}
{{- range list "batchScheduler" "configuration" "kubeClient" "logging" "metrics" "podDisruptionBudget" "rbac" "server" }}
  {{- $_ := get $.Values . | default dict | set $.Values . }}
{{- end }}
{{- $_ := get .Values.server "store" | default dict | set .Values.server "store" }}
{{- range list "dashboard" "prometheusRule" "rayPodMonitor" "serviceMonitor" }}
  {{- $_ := get $.Values.metrics . | default dict | set $.Values.metrics . }}
{{- end }}
{{- end }}
