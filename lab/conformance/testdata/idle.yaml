apiVersion: v1
kind: Pod
metadata: {name: idle}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    resources: {limits: {memory: 256Mi}}
    command: [bash, -c, "echo one; echo two >&2; echo three; sleep infinity"]
