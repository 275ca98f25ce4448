# A shared cluster that changes without ending its work, and sleeps when nobody uses it. It needs 2 CPUs and
# 5 GiB, and half a CPU and 1 GiB more during an update. See docs/changes.md.
#
#   kubectl apply -f examples/raycluster-rolling.yaml
#   raykeeper rollout status rolling
#
# Edit the workers' template, apply the file again, and follow the update with the same command.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: rolling
  annotations:
    # Replaces outdated workers, each once its work has ended.
    raykeeper.io/update: rolling
    # Has `kubectl drain` wait for busy Pods.
    raykeeper.io/protect: busy
    # Neither waits for longer than this. The default is 1h.
    raykeeper.io/drain-timeout: 30m
    # Deletes the Pods after this long without work. A RayJob or `raykeeper resume` brings them back.
    raykeeper.io/idle-timeout: 2h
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
      replicas: 2
      minReplicas: 0
      maxReplicas: 10
      rayStartParams:
        object-store-memory: "200000000"
      template:
        spec:
          # A worker that is deleted outright has this long to finish its tasks.
          terminationGracePeriodSeconds: 300
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                requests: {cpu: 500m, memory: 1Gi}
                limits: {cpu: "1", memory: 1Gi}
