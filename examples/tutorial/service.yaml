# The service of docs/tutorial.md. Its code is ../greeter.py, in the ConfigMap "greeter".
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: greeter
spec:
  # Ray Serve's own config file.
  serveConfigV2: |
    applications:
      - name: greeter
        import_path: greeter:app
        route_prefix: /
        deployments:
          - name: Greeter
            user_config:
              greeting: hello
  # The spec of a RayCluster. This one has only a head.
  rayClusterConfig:
    rayVersion: "2.39.0"
    headGroupSpec:
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: ray
              image: rayproject/ray:2.39.0
              env: [{name: PYTHONPATH, value: /code}]
              volumeMounts: [{name: code, mountPath: /code}]
              resources:
                limits: {cpu: "1", memory: 3Gi}
          volumes: [{name: code, configMap: {name: greeter}}]
