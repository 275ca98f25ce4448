# A warm pool: a shared cluster that runs two jobs at a time, and has no Pods while nobody needs it. It needs
# 2 CPUs and 5 GiB while it is awake. See docs/queues.md.
#
#   kubectl apply -f examples/raycluster-queue.yaml
#   for i in 1 2 3 4 5 6; do kubectl create -f examples/rayjob-queued.yaml; done
#   raykeeper get jobs -w
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: pool
  annotations:
    # The other RayJobs that select this cluster wait as Queued.
    raykeeper.io/max-jobs: "2"
    # Deletes the Pods after this long without work. The next RayJob brings them back.
    raykeeper.io/idle-timeout: 30m
spec:
  # Keep this equal to the image's version: it selects the probes.
  rayVersion: "2.54.0"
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
    - groupName: workers
      replicas: 1
      rayStartParams:
        object-store-memory: "200000000"
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 2Gi}
