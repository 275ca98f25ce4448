# A job for the warm pool of raycluster-queue.yaml. Each `kubectl create -f` of this file makes another.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  generateName: queued-
  annotations:
    # A higher number starts sooner. The default is 0.
    raykeeper.io/priority: "0"
spec:
  clusterSelector: {ray.io/cluster: pool}
  # The operator submits the job itself, so no Pod has to start for it.
  submissionMode: HTTPMode
  entrypoint: python -c "import ray; ray.init(); print(ray.cluster_resources())"
  backoffLimit: 1
