apiVersion: v1
kind: Pod
metadata: {name: roots}
spec:
  terminationGracePeriodSeconds: 1
  volumes: [{name: shared, emptyDir: {}}]
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [sleep, infinity]
    securityContext: {runAsUser: 0}
    volumeMounts: [{name: shared, mountPath: /shared}]
  - name: locked
    image: rayproject/ray:2.54.0
    command: [sleep, infinity]
    securityContext: {runAsUser: 65532, runAsNonRoot: true, readOnlyRootFilesystem: true}
    volumeMounts: [{name: shared, mountPath: /shared}]
