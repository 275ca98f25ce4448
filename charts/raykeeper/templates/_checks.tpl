{{/* Refuses values that the schema admits, but that cannot work or would be ignored. */}}
{{- define "raykeeper.checks" -}}
{{- $values := .Values }}
{{- if and (gt (int $values.replicas) 1) (not $values.leaderElectionEnabled) }}
{{- fail "replicas is above 1 without leader election, so several operators would act at once: set leaderElectionEnabled=true or replicas=1" }}
{{- end }}
{{- if regexMatch "(^|/)kuberay/operator$" (required "image.repository is empty: name the operator's image" $values.image.repository) }}
{{- fail (printf "image.repository is %s, KubeRay's image, which this chart cannot run: set image.repository and image.tag to raykeeper's" $values.image.repository) }}
{{- end }}
{{- range $label, $selected := include "raykeeper.selector" . | fromYaml }}
{{- if ne (dig $label $selected ($values.labels | default dict)) $selected }}
{{- fail (printf "labels: %s selects the operator's Pods and cannot be set here: use nameOverride or another release name" $label) }}
{{- end }}
{{- end }}

{{- with $values.batchScheduler }}
{{- if and .enabled .name (ne (toString .name) "volcano") }}
{{- fail (printf "batchScheduler.enabled chooses volcano, but batchScheduler.name is %s: remove batchScheduler.enabled" .name) }}
{{- end }}
{{- end }}
{{- $gates := dict }}
{{- range $values.featureGates }}
{{- if hasKey $gates .name }}{{ fail (printf "featureGates names %s twice: remove one" .name) }}{{ end }}
{{- $_ := set $gates .name .enabled }}
{{- end }}
{{- if and $gates.KubernetesWAS (or $values.batchScheduler.name $values.batchScheduler.enabled) }}
{{- fail "featureGates: KubernetesWAS and batchScheduler would both schedule the same Pods: remove one" }}
{{- end }}
{{- range $values.env }}
{{- if and (eq (toString .name) "ENABLE_WEBHOOKS") (eq (toString .value | lower) "true") }}
{{- fail "env: ENABLE_WEBHOOKS has no equivalent, since raykeeper gives its findings in each object's status: remove it" }}
{{- end }}
{{- end }}

{{- with $values.server.store }}
{{- if gt (list .url .existingClaim .storageClassName | compact | len) 1 }}
{{- fail "server.store: url, existingClaim and storageClassName each choose the store: set only one" }}
{{- end }}
{{- end }}
{{- /* Helm's --reuse-values leaves out the defaults of keys that the earlier chart did not have. */}}
{{- with $values.server.ingress }}
{{- if and .enabled (not $values.server.enabled) }}
{{- fail "server.ingress.enabled needs server.enabled: set that too" }}
{{- else if and .enabled (not .host) }}
{{- fail "server.ingress.host is missing: give the console's host, such as ray.example.com" }}
{{- else if and .enabled (not .dashboardDomain) }}
{{- fail "server.ingress.dashboardDomain is missing: Ray's dashboards must not share the console's origin, so give a domain whose wildcard leads to the Ingress. It may be the same as host" }}
{{- end }}
{{- end }}
{{- with $values.server.oidc }}
{{- if and (or .issuerURL .clientID .existingSecret .caFile) (not (and .issuerURL .clientID)) }}
{{- fail "server.oidc needs both issuerURL and clientID: give those that the API server trusts" }}
{{- else if and .issuerURL (not (or $values.server.consoleURL ($values.server.ingress | default dict).enabled)) }}
{{- fail "server.oidc needs the console's address, to send people back: turn on server.ingress, or set server.consoleURL" }}
{{- end }}
{{- end }}
{{- if and $values.server.enabled (not (hasKey $values.server "retention")) }}
{{- fail "server.retention is missing: set it, or upgrade with --reset-then-reuse-values in place of --reuse-values" }}
{{- end }}

{{- if and $values.rbac.extraRules (or (not $values.rbacEnable) (and $values.singleNamespaceInstall (not $values.crNamespacedRbacEnable))) }}
{{- fail "rbac.extraRules has no role to join, since rbacEnable or crNamespacedRbacEnable is false: put the rules in your own role" }}
{{- end }}
{{- end }}
