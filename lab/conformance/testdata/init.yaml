apiVersion: v1
kind: Pod
metadata: {name: init}
spec:
  terminationGracePeriodSeconds: 60
  restartPolicy: Never
  volumes: [{name: shared, emptyDir: {}}]
  initContainers:
  - name: one
    image: rayproject/ray:2.54.0
    command: [bash, -c, "until [ -e /shared/go ]; do sleep 0.2; done; sleep 2; echo one >> /shared/order"]
    volumeMounts: [{name: shared, mountPath: /shared}]
  - name: sidecar
    image: rayproject/ray:2.54.0
    restartPolicy: Always
    command: [bash, -c, "trap 'cat /shared/order; exit' TERM; sleep 1; echo sidecar >> /shared/order; sleep infinity & wait"]
    startupProbe: {exec: {command: [grep, sidecar, /shared/order]}, periodSeconds: 1, failureThreshold: 120}
    volumeMounts: [{name: shared, mountPath: /shared}]
  - name: two
    image: rayproject/ray:2.54.0
    command: [bash, -c, echo two >> /shared/order]
    volumeMounts: [{name: shared, mountPath: /shared}]
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -c, echo main >> /shared/order]
    volumeMounts: [{name: shared, mountPath: /shared}]
