# A Ray head and two workers. It needs 2 CPUs and 5 GiB in all.
#
#   kubectl apply -f examples/raycluster.yaml
#   kubectl wait --for=condition=Ready raycluster/example --timeout=10m
#
# While it is not ready, `kubectl get raycluster` says why.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: example
spec:
  # Keep this equal to the image's version: it selects the probes.
  rayVersion: "2.54.0"
  headGroupSpec:
    # Flags of `ray start`.
    rayStartParams:
      num-cpus: "0" # Keeps tasks off the head.
      object-store-memory: "200000000"
      disable-usage-stats: "true"
    template:
      spec:
        containers:
          # Ray runs in the first container. The operator adds its command and probes.
          - name: ray
            image: rayproject/ray:2.54.0
            resources:
              requests: {cpu: "1", memory: 3Gi}
              limits: {memory: 3Gi}
  workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 0
      maxReplicas: 10
      rayStartParams:
        object-store-memory: "200000000"
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              # Ray takes its CPU count from the limit, rounded up, and its memory likewise.
              resources:
                requests: {cpu: 500m, memory: 1Gi}
                limits: {cpu: "1", memory: 1Gi}
