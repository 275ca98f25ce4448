# A job on a cluster of its own, which is deleted afterwards. It needs 2 CPUs and 5 GiB in all.
#
#   kubectl apply -f examples/rayjob.yaml
#   kubectl wait --for=condition=Complete rayjob/example --timeout=10m
#   kubectl logs job/example
#
# `kubectl get rayjob` says what the job waits for, or why it failed.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: example
spec:
  # The default: a Kubernetes Job of the same name submits, and its log is the job's.
  submissionMode: K8sJobMode
  # A shell command. It reaches Ray as written.
  entrypoint: |
    python -c '
    import os, ray
    square = ray.remote(lambda n: n * n)
    tasks = [square.remote(n) for n in range(int(os.environ["COUNT"]))]
    print("the sum of the squares is", sum(ray.get(tasks)))
    '
  runtimeEnvYAML: |
    env_vars:
      COUNT: "10" # Ray takes only strings here.
  # The RayJob and the submitter's log outlive the cluster.
  shutdownAfterJobFinishes: true
  # Counted from the start of the attempt, so it includes pulling the image.
  activeDeadlineSeconds: 1800
  # The spec of a RayCluster: see raycluster.yaml.
  rayClusterSpec:
    rayVersion: "2.54.0"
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
                  requests: {cpu: 500m, memory: 1Gi}
                  limits: {cpu: "1", memory: 1Gi}
