{{/* The features that a setting turns on, with commas between. Each has a file of its own in rules/. */}}
{{- define "raykeeper.optIn" -}}
{{- $scheduler := .Values.batchScheduler }}
{{- $on := list }}
{{- if or $scheduler.enabled (eq (toString $scheduler.name) "volcano") }}{{ $on = append $on "Volcano" }}{{ end }}
{{- if eq (toString $scheduler.name) "scheduler-plugins" }}{{ $on = append $on "SchedulerPlugins" }}{{ end }}
{{- range .Values.featureGates }}
{{- if and (eq .name "KubernetesWAS") .enabled }}{{ $on = append $on .name }}{{ end }}
{{- end }}
{{- if .Values.useKubernetesProxy }}{{ $on = append $on "KubernetesProxy" }}{{ end }}
{{- if not (include "raykeeper.namespaces" .) }}{{ $on = append $on "Nodes" }}{{ end }}
{{- join "," $on }}
{{- end }}

{{/* The rules of some files in rules/, less those of unused features. Each follows a line "# FEATURE: reason". */}}
{{- define "raykeeper.rules" -}}
{{- $unused := .root.Values.rbac.unusedFeatures | default list }}
{{- range .files }}
{{- range printf "rules/%s.yaml" . | $.root.Files.Get | splitList "\n# " | rest }}
{{- if not (has (splitList ":" . | first) $unused) }}
# {{ trim . }}
{{- end }}
{{- end }}
{{- end }}
{{- with .extra }}
# rbac.extraRules
{{ toYaml . }}
{{- end }}
{{- end }}
