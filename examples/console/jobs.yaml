# The jobs of the console's demo, on the cluster "shared": one succeeds, one fails twice, one runs on, and one is scheduled.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: prepare-data
spec:
  clusterSelector: {ray.io/cluster: shared}
  submissionMode: HTTPMode
  entrypoint: python /code/train.py 1
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: evaluate
spec:
  clusterSelector: {ray.io/cluster: shared}
  submissionMode: HTTPMode
  entrypoint: python /code/train.py 1 fail
  backoffLimit: 1
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: train
spec:
  clusterSelector: {ray.io/cluster: shared}
  submissionMode: HTTPMode
  entrypoint: python /code/train.py 5000
---
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: report
spec:
  schedule: "*/5 * * * *"
  timeZone: UTC
  jobTemplate:
    clusterSelector: {ray.io/cluster: shared}
    submissionMode: HTTPMode
    entrypoint: python /code/train.py 2
