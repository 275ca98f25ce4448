# The keys and their defaults follow KubeRay's ray-cluster chart. Its older keys are taken too, and the
# install notes name those that have no effect. Any other key is refused, at any depth.

image:
  # The image of every Ray container.
  repository: rayproject/ray
  # The image's tag. Put a tag such as 2.50 in quotes, or YAML reads it as 2.5.
  tag: 2.52.0
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
# Secrets for pulling the images, as [{name: my-registry}].
imagePullSecrets: []

# The RayCluster is named RELEASE-kuberay, or RELEASE if that holds this word already.
nameOverride: kuberay
# The RayCluster's whole name.
fullnameOverride: ""
# Annotations of the RayCluster, such as {raykeeper.io/autoscaler: native}. See docs/reference/annotations.md.
annotations: {}

# {type: Recreate} replaces every Pod when an upgrade changes more than sizes. See docs/clusters.md.
upgradeStrategy: {}
# {mode: token} makes Ray ask for a token. See docs/security.md.
authOptions: {}
# {enabled: true} turns on mutual TLS. See docs/security.md.
tlsOptions: {}
# {mode: DenyAll} isolates the cluster's Pods. See docs/security.md.
networkPolicy: {}

common:
  # Environment variables for every Ray container, before its group's own containerEnv.
  containerEnv: []

service:
  # The type of the head's Service.
  type: ClusterIP

gcsFaultTolerance:
  # Keeps the head's state in Redis, so that the cluster outlasts its head. See docs/clusters.md.
  enabled: false
  # The host and port of Redis.
  redisAddress: ""
  # The prefix of this cluster's keys in Redis. Empty means the RayCluster's UID.
  externalStorageNamespace: ""

  # redisUsername and redisPassword take {valueFrom: {secretKeyRef: {name: NAME, key: KEY}}}.
  # They take {value: TEXT} or TEXT too, which anyone who reads the RayCluster can see.

# The head, the worker and each additional group all take these keys:
#
#   image            repository, tag or pullPolicy, in place of those above
#   rayStartParams   the flags of `ray start`. initArgs is KubeRay's older name
#   the Ray container's   command, args, containerEnv, envFrom, ports, resources, lifecycle,
#                         securityContext, volumeMounts
#   the Pod's             labels, annotations, initContainers, sidecarContainers, volumes,
#                         resourceClaims, podSecurityContext, serviceAccountName, restartPolicy,
#                         runtimeClassName, nodeSelector, affinity, tolerations,
#                         topologySpreadConstraints, priority, priorityClassName, dnsConfig

head:
  # The image's version of Ray, which selects the probes. With token authentication, empty means the tag's.
  rayVersion: ""
  # Turns on autoscaling. See docs/autoscaling.md.
  enableInTreeAutoscaling: false
  # The RayCluster's autoscalerOptions, such as {idleTimeoutSeconds: 60}.
  autoscalerOptions: {}
  # A Service to start the head's from.
  headService: {}
  # Creates an Ingress to Ray's dashboard, where whoever reaches it can run code.
  enableIngress: false
  # The settings of that Ingress, such as {host: ray.example.com}.
  ingressOptions: {}
  # The head's flags of `ray start`, without their dashes.
  rayStartParams: {}
  # The CPU and memory of the head's Ray container. Helm merges yours with these, so set both parts.
  resources:
    requests: {cpu: "1", memory: 5Gi}
    limits: {cpu: "1", memory: 5Gi}
  # The head Pod's volumes.
  volumes: &volumes
    - {name: log-volume, emptyDir: {}}
  # Where the head's Ray container mounts them.
  volumeMounts: &mounts
    - {name: log-volume, mountPath: /tmp/ray}

worker:
  # True leaves this group out.
  disabled: false
  # The group's name.
  groupName: workergroup
  # The group's size. With head.enableInTreeAutoscaling, the autoscaler sets it.
  replicas: 1
  # The group's least size.
  minReplicas: 1
  # The group's greatest size.
  maxReplicas: 5
  # Pods in each replica.
  numOfHosts: 1
  # The workers' flags of `ray start`, without their dashes.
  rayStartParams: {}
  # The CPU and memory of each worker's Ray container. Helm merges yours with these, so set both parts.
  resources: &small
    requests: {cpu: "1", memory: 1Gi}
    limits: {cpu: "1", memory: 1Gi}
  # Each worker Pod's volumes.
  volumes: *volumes
  # Where a worker's Ray container mounts them.
  volumeMounts: *mounts

# More groups, by name. Each takes the worker's keys but groupName, none of its values, and 1 CPU and 1Gi by default.
additionalWorkerGroups:
  smallGroup:
    disabled: true
    replicas: 0
    minReplicas: 0
    maxReplicas: 5
    resources: *small
    volumes: *volumes
    volumeMounts: *mounts
