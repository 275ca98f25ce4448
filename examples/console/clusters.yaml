# The clusters of the console's demo: one that autoscales and runs two jobs at a time, and one that is broken.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: shared
  annotations:
    raykeeper.io/autoscaler: native
    raykeeper.io/max-jobs: "2"
spec:
  rayVersion: "2.54.0"
  enableInTreeAutoscaling: true
  autoscalerOptions: {idleTimeoutSeconds: 15}
  headGroupSpec:
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
    template:
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.54.0
            volumeMounts: [{name: code, mountPath: /code}]
            resources:
              limits: {cpu: "1", memory: 3Gi}
        volumes: [{name: code, configMap: {name: code}}]
  workerGroupSpecs:
    - groupName: cpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 3
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                limits: {cpu: "2", memory: 2Gi}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: fine-tuning
spec:
  rayVersion: "2.54.0"
  headGroupSpec:
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
    template:
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.54.0
            resources:
              limits: {cpu: "1", memory: 3Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                # No node has so many GPUs.
                limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "16"}
