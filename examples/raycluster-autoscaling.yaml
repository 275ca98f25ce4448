# A Ray head whose workers come and go with the work, starting from none. The head needs 1 CPU and
# 3 GiB, and each worker 0.5 CPU and 1 GiB.
#
#   kubectl apply -f examples/raycluster-autoscaling.yaml
#   kubectl wait --for=condition=AutoscalerReady raycluster/autoscaling --timeout=10m
#   kubectl events --for raycluster/autoscaling --watch
#
# Each decision is an event. If scaling stops, the condition AutoscalerReady says why.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: autoscaling
  annotations:
    # The operator scales the cluster itself, so the head needs no sidecar and no Kubernetes token.
    # "sidecar" runs Ray's own autoscaler in the head Pod instead.
    raykeeper.io/autoscaler: native
spec:
  # Keep this equal to the image's version: it selects the probes.
  rayVersion: "2.54.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    # A worker goes after this long with no task, actor or needed object. The default is 60.
    idleTimeoutSeconds: 10
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # Keeps tasks off the head.
      object-store-memory: "200000000"
      disable-usage-stats: "true"
    template:
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.54.0
            resources:
              requests: {cpu: "1", memory: 3Gi}
              limits: {memory: 3Gi}
  workerGroupSpecs:
    - groupName: cpu
      # The autoscaler writes replicas, and keeps it between these two.
      minReplicas: 0
      maxReplicas: 10
      rayStartParams:
        object-store-memory: "200000000"
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              # The limits tell the autoscaler what a new worker will offer.
              resources:
                requests: {cpu: 500m, memory: 1Gi}
                limits: {cpu: "1", memory: 1Gi}
