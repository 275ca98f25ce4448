# The keys are named as in KubeRay's operator chart. Its older keys are taken too, and the install notes
# name those that have no effect. Any other key is refused, at any depth.
# docs/install.md explains the kinds of install.

image:
  # The operator's image. None is published: push one with `make push IMAGE=...` and name it here.
  repository: raykeeper
  # The image's tag. Empty means the chart's appVersion.
  tag: ""
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
# Secrets for pulling the image, as [{name: my-registry}].
imagePullSecrets: []
# Replaces the image's entrypoint, /raykeeper-operator. KubeRay's /manager means that entrypoint.
operatorCommand: ""

# The label app.kubernetes.io/name. Empty means the chart's name.
nameOverride: ""
# The name of the Deployment, Service and roles. Empty derives it from the release's.
fullnameOverride: ""
# The label app.kubernetes.io/component. Empty means "operator".
componentOverride: ""

# Number of operator Pods. More than one needs leader election, and the others stand by.
replicas: 1
podDisruptionBudget:
  # With more than one replica, lets a drain take only one at a time.
  enabled: true
# Act only while holding the Lease, and hold back for other operators. See docs/operations.md.
leaderElectionEnabled: true
# Objects of one kind that are worked on at once in one namespace.
reconcileConcurrency: 16
# sidecar or native: the autoscaler of new clusters without the annotation raykeeper.io/autoscaler.
defaultAutoscaler: sidecar
# Annotations for new objects that lack them, such as {raykeeper.io/update: rolling}. Existing objects are left alone.
defaultAnnotations: {}
# Namespaces to serve. Empty means all, or with singleNamespaceInstall the release's.
watchNamespace: []
# Namespaces whose Ray operators never hold this one back. See docs/operations.md.
ignoreLeasesIn: []
# Limits on requests to the API server, as {qps: 100, burst: 200}. Unset leaves them to its flow control.
kubeClient: {}
logging:
  # The log's format: json or console.
  stdoutEncoder: json
  # With fileName, the log also goes to a file in this folder, which is an emptyDir.
  baseDir: ""
  # The name of that file.
  fileName: ""
  # The format of that file: json or console.
  fileEncoder: json
  # The size of that emptyDir. The rotated files reach 400 MB, and Kubernetes evicts a Pod that passes it.
  sizeLimit: ""
# KubeRay's feature gates, as [{name: RayCronJob, enabled: false}]. See docs/reference/flags.md.
featureGates: []
# Calls Ray through the API server, for an operator that cannot reach Pods.
useKubernetesProxy: false
batchScheduler:
  # The gang scheduler: volcano, yunikorn, kai-scheduler or scheduler-plugins. See docs/scheduling.md.
  name: ""
  # KubeRay's older way to choose volcano.
  enabled: false
configuration:
  # Adds the rest of this section to every new Ray Pod. A manifest's own values win.
  enabled: false
  # Environment variables for each Ray container.
  defaultContainerEnvs: []
  # Annotations for each Ray Pod.
  defaultPodAnnotations: {}
  # Labels for each Ray Pod.
  defaultPodLabels: {}
  # Containers to add to each head.
  headSidecarContainers: []
  # Containers to add to each worker.
  workerSidecarContainers: []

serviceAccount:
  # False uses a ServiceAccount that exists already.
  create: true
  # The operator's ServiceAccount. Empty means the Deployment's name.
  name: ""
# False creates no roles or bindings. Grant the rules in the chart's rules/ folder yourself.
rbacEnable: true
# True creates no ClusterRole, but a Role in each watched namespace.
singleNamespaceInstall: false
# False leaves the Roles of singleNamespaceInstall to you.
crNamespacedRbacEnable: true
rbac:
  # Rules to add to the operator's role, as [{apiGroups: [""], resources: [configmaps], verbs: [get]}].
  extraRules: []
  # Features whose rules are left out, such as [MutualTLS, Route]. See docs/reference/permissions.md.
  unusedFeatures: []
  # Creates a viewer and an editor of ray.io objects, which join Kubernetes' view, edit and admin roles.
  userRoles: true

# Labels for the Deployment and its Pods.
labels: {}
# Annotations for the operator's Pods.
annotations: {}
# The operator's environment variables. See docs/reference/flags.md.
env: []
# Labels that a node must have to run the operator.
nodeSelector: {}
# The affinity of the operator's Pods.
affinity: {}
# The tolerations of the operator's Pods.
tolerations: []
# How the operator's Pods are spread. Empty spreads several replicas over nodes and zones, where it can.
topologySpreadConstraints: []
# The PriorityClass of the operator's Pods.
priorityClassName: ""
# The operator's CPU and memory. For how much it uses, see docs/reference/figures.md.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

# The Pod's security context. With securityContext, it meets the "restricted" Pod Security level.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# The container's security context. The image's user is 65532.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

livenessProbe:
  # Seconds before the first call of /healthz.
  initialDelaySeconds: 10
  # Seconds between calls of /healthz.
  periodSeconds: 10
  # Failures in a row after which the operator is restarted.
  failureThreshold: 6
readinessProbe:
  # Seconds before the first call of /readyz.
  initialDelaySeconds: 0
  # Seconds between calls of /readyz.
  periodSeconds: 1
  # Failures in a row after which the Pod is not ready.
  failureThreshold: 10

service:
  # The type of the Service in front of /metrics.
  type: ClusterIP
  # The port of that Service.
  port: 8080

metrics:
  # Adds the series that have KubeRay's names. The operator's own are always on. See docs/reference/metrics.md.
  enabled: true
  serviceMonitor:
    # Creates a ServiceMonitor for the Prometheus Operator. See docs/operations.md.
    enabled: false
    # Time between scrapes.
    interval: 30s
    # Keeps an object's namespace label. The alerts and the dashboard need it.
    honorLabels: true
    # Labels of the ServiceMonitor, such as the release label that kube-prometheus-stack selects.
    additionalLabels: {}
    # KubeRay's older name of additionalLabels.
    selector: {}
    # Where the ServiceMonitor goes. Empty means the release's namespace.
    namespace: ""
  rayPodMonitor:
    # Creates a PodMonitor for Ray's own metrics, on every Ray Pod in the watched namespaces.
    enabled: false
    # Time between scrapes.
    interval: 30s
    # Labels of the PodMonitor.
    additionalLabels: {}
    # Where the PodMonitor goes. Empty means the release's namespace.
    namespace: ""
  prometheusRule:
    # Creates a PrometheusRule with the alerts of monitoring/alerts.yaml.
    enabled: false
    # Labels of the PrometheusRule.
    additionalLabels: {}
    # Where the PrometheusRule goes. Empty means the release's namespace.
    namespace: ""
    # Labels of every alert, for routing.
    alertLabels: {}
    # Names of alerts to leave out.
    disabled: []
  dashboard:
    # Creates a ConfigMap with a dashboard, for Grafana's sidecar.
    enabled: false
    # Labels of that ConfigMap, by which the sidecar finds it.
    labels:
      grafana_dashboard: "1"
    # Annotations of that ConfigMap.
    annotations: {}
    # Where that ConfigMap goes. Empty means the release's namespace.
    namespace: ""

server:
  # Runs raykeeper-server, which keeps the history of every job and cluster, and serves the web console and the API.
  enabled: false
  store:
    # A bucket, as s3://NAME?region=REGION, gs://NAME or azblob://NAME. Empty means a volume.
    url: ""
    # The size of the PersistentVolumeClaim. It stays when the release is uninstalled.
    size: 20Gi
    # The claim's StorageClass. Empty means the cluster's default.
    storageClassName: ""
    # A claim of your own to use instead.
    existingClaim: ""
  # How long a record stays after its end.
  retention: 30d
  # The share of the volume past which the oldest records are deleted.
  maxVolumePercent: 80
  # The same as a size, such as 500Gi, and for a bucket too. Empty means no such limit.
  maxSize: ""
  # The most logs that one session keeps, before compression. Past it, the longest logs lose their middles.
  maxSessionSize: 2Gi
  # Who may connect to the server. It shows each of them only the namespaces whose Pods' logs they may read.
  readers:
    - {kind: Group, name: "system:authenticated"}
  ingress:
    # Creates an Ingress, with TLS, to the console and the API. See docs/console.md.
    enabled: false
    # The console's host, such as ray.example.com.
    host: ""
    # Each Ray dashboard gets a host directly below this domain, so its wildcard must lead here too. It may be the same as host.
    dashboardDomain: ""
    # A Secret with a certificate for the host and that wildcard. Empty means the Ingress controller's own.
    tlsSecretName: ""
    # The Ingress's class. Empty means the cluster's default.
    className: ""
    # Annotations of the Ingress, as for cert-manager.
    annotations: {}
  # The console's address in a browser, if it is not that of the Ingress above.
  consoleURL: ""
  oidc:
    # An OIDC provider that the API server trusts. Without one, people sign in with a Kubernetes token.
    issuerURL: ""
    # The console's client there. The API server must accept it as an audience.
    clientID: ""
    # A Secret that has the client's secret under the key client-secret. A public client needs none.
    existingSecret: ""
    # Scopes beside openid. Add groups if the API server reads them, and offline_access if the provider needs it to renew tokens.
    scopes: [email, profile]
    # The authority of the provider's certificate, if it is a private one, as a file among volumeMounts.
    caFile: ""
  # An origin, or *, whose pages may call the API with a token.
  corsAllowOrigin: ""
  # Annotations of the server's ServiceAccount, as a cloud's workload identity needs them.
  serviceAccountAnnotations: {}
  # The server's environment variables, such as a bucket's credentials.
  env: []
  # Secrets or ConfigMaps whose keys become such variables.
  envFrom: []
  # Further volumes, as for a file of credentials or a private authority.
  volumes: []
  # Where those volumes are mounted.
  volumeMounts: []
  # Labels for the server's Pod.
  labels: {}
  # Annotations for the server's Pod.
  annotations: {}
  # Labels that a node must have to run the server.
  nodeSelector: {}
  # The affinity of the server's Pod.
  affinity: {}
  # The tolerations of the server's Pod.
  tolerations: []
  # The PriorityClass of the server's Pod.
  priorityClassName: ""
  # The server's CPU and memory. For how much it uses, see docs/reference/figures.md.
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      memory: 1Gi
  # Added to podSecurityContext, so that the image's user can write to the volume. On OpenShift, set fsGroup to null.
  podSecurityContext:
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
