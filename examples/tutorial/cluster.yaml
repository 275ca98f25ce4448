# The cluster of docs/tutorial.md: a head and one worker.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: demo
spec:
  rayVersion: "2.39.0"
  headGroupSpec:
    # Flags of `ray start`. With no CPUs, the head runs no tasks.
    rayStartParams:
      num-cpus: "0"
    template:
      spec:
        # The tutorial's Pods hold nothing worth waiting for when they are deleted.
        terminationGracePeriodSeconds: 1
        containers:
          # Ray runs in the first container. The operator adds its command and probes.
          - name: ray
            image: rayproject/ray:2.39.0
            resources:
              limits: {cpu: "1", memory: 3Gi}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 1
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: ray
              image: rayproject/ray:2.39.0
              # Ray takes the worker's CPUs and memory from these limits.
              resources:
                limits: {cpu: "1", memory: 1Gi}
