# The job of docs/tutorial.md. It runs on the cluster of cluster.yaml.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: squares
spec:
  # With rayClusterSpec in place of this, the job would get a cluster of its own.
  clusterSelector:
    ray.io/cluster: demo
  # A shell command, which Ray runs on the head.
  entrypoint: |
    python -c '
    import ray
    square = ray.remote(lambda n: n * n)
    print("the sum of the squares is", sum(ray.get([square.remote(n) for n in range(10)])))
    '
