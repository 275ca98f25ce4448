# An autoscaled cluster whose processes accept only each other, by mutual TLS. It needs cert-manager.
# The head needs 1 CPU and 3 GiB, and each worker 0.5 CPU and 1 GiB.
#
#   kubectl apply -f examples/raycluster-tls.yaml
#   kubectl wait --for=condition=Ready raycluster/tls --timeout=10m
#
# TLS covers Ray's gRPC. The dashboard stays plain HTTP: see docs/security.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: tls
  annotations:
    raykeeper.io/autoscaler: native
spec:
  rayVersion: "2.54.0"
  tlsOptions:
    enabled: true
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"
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
      minReplicas: 0
      maxReplicas: 10
      rayStartParams:
        object-store-memory: "200000000"
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                requests: {cpu: 500m, memory: 1Gi}
                limits: {cpu: "1", memory: 1Gi}
