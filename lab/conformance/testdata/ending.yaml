apiVersion: v1
kind: Pod
metadata: {name: succeeds}
spec:
  terminationGracePeriodSeconds: 1
  restartPolicy: Never
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -c, "echo from the file > /dev/termination-log"]
---
apiVersion: v1
kind: Pod
metadata: {name: fails}
spec:
  terminationGracePeriodSeconds: 1
  restartPolicy: Never
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -c, "echo from the log; exit 7"]
    terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: Pod
metadata: {name: no-program}
spec:
  terminationGracePeriodSeconds: 1
  restartPolicy: Never
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [absent]
---
apiVersion: v1
kind: Pod
metadata: {name: deadline}
spec:
  terminationGracePeriodSeconds: 1
  activeDeadlineSeconds: 15
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [sleep, infinity]
---
apiVersion: v1
kind: Pod
metadata: {name: on-failure}
spec:
  terminationGracePeriodSeconds: 1
  restartPolicy: OnFailure
  volumes: [{name: shared, emptyDir: {}}]
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -c, "mkdir /shared/ran && exit 3; true"]
    volumeMounts: [{name: shared, mountPath: /shared}]
---
apiVersion: v1
kind: Pod
metadata: {name: init-fails}
spec:
  terminationGracePeriodSeconds: 1
  restartPolicy: Never
  initContainers: [{name: init, image: "rayproject/ray:2.54.0", command: ["false"]}]
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [sleep, infinity]
