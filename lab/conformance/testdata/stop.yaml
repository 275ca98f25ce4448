apiVersion: v1
kind: Pod
metadata: {name: graceful}
spec:
  terminationGracePeriodSeconds: 600
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -c, "trap 'cat hook; echo SIGTERM; exit' TERM; echo up; sleep infinity & wait"]
    lifecycle: {preStop: {exec: {command: [bash, -c, "sleep 1; echo preStop > hook"]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: stubborn}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [sleep, infinity]
