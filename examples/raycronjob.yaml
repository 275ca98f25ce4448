# Runs a small job every five minutes, each on a cluster of its own that is deleted afterwards.
# A run needs 1 CPU and 3 GiB, and a little for its submitter.
#
#   kubectl apply -f examples/raycronjob.yaml
#   kubectl get raycronjob example
#   kubectl get rayjobs -l ray.io/cronjob-name=example --watch
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: example
  annotations:
    # How many finished RayJobs stay. Without this, all do.
    raykeeper.io/history-limit: "3"
spec:
  # Minute, hour, day of month, month, day of week.
  schedule: "*/5 * * * *"
  timeZone: Etc/UTC
  # The spec of each RayJob.
  jobTemplate:
    entrypoint: >-
      python -c 'import ray; print("the answer is", ray.get(ray.remote(lambda x: 6 * x).remote(7)))'
    shutdownAfterJobFinishes: true
    # Runs may overlap. This ends one that is stuck.
    activeDeadlineSeconds: 900
    rayClusterSpec:
      rayVersion: "2.54.0"
      headGroupSpec:
        rayStartParams:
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
