# A Ray Serve application behind a stable Service. It needs 2 CPUs and 5 GiB in all, and twice that
# during an upgrade. Its code comes from a ConfigMap, so nothing is downloaded but the image.
#
#   kubectl create configmap greeter --from-file=examples/greeter.py
#   kubectl apply -f examples/rayservice.yaml
#   kubectl wait --for=condition=Ready rayservice/example --timeout=10m
#   kubectl port-forward service/example-serve-svc 8000 &
#   curl 'localhost:8000/?name=Ray'
#
# `kubectl get rayservice` says what the service waits for.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: example
spec:
  # Serve's own config file. An edit, such as another greeting, is applied to the running cluster.
  serveConfigV2: |
    applications:
      - name: greeter
        import_path: greeter:app
        route_prefix: /
        deployments:
          - name: Greeter
            num_replicas: 1
            user_config:
              greeting: hello
  # How long the old cluster may finish its requests after an upgrade. The default is 60.
  rayClusterDeletionDelaySeconds: 30
  # The spec of a RayCluster: see raycluster.yaml. An edit, such as another image, starts a second
  # cluster, which gets the traffic once its applications run.
  rayClusterConfig:
    rayVersion: "2.54.0"
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # Keeps replicas off the head.
        object-store-memory: "200000000"
        disable-usage-stats: "true"
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              # Any node may be the one that imports the application, so all of them get the code.
              env: [{name: PYTHONPATH, value: /code}]
              volumeMounts: [{name: code, mountPath: /code}]
              resources:
                requests: {cpu: "1", memory: 3Gi}
                limits: {memory: 3Gi}
          volumes: [{name: code, configMap: {name: greeter}}]
    workerGroupSpecs:
      # A worker that holds no replica runs no proxy, and shows 0/1. That is no fault.
      - groupName: workers
        replicas: 1
        rayStartParams:
          object-store-memory: "200000000"
        template:
          spec:
            containers:
              - name: ray
                image: rayproject/ray:2.54.0
                env: [{name: PYTHONPATH, value: /code}]
                volumeMounts: [{name: code, mountPath: /code}]
                resources:
                  requests: {cpu: 500m, memory: 2Gi}
                  limits: {cpu: "1", memory: 2Gi}
            volumes: [{name: code, configMap: {name: greeter}}]
