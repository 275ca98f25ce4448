apiVersion: v1
kind: Service
metadata: {name: gcs}
spec: {clusterIP: None, selector: {app: head}, ports: [{port: 6379}]}
---
apiVersion: v1
kind: Pod
metadata: {name: head, labels: {app: head}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -lc, "ray start --head --block --num-cpus=0 --include-dashboard=false"]
    readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  terminationGracePeriodSeconds: 1
  initContainers:
  - name: wait
    image: rayproject/ray:2.54.0
    command: [bash, -c, "until : < /dev/tcp/gcs/6379; do sleep 1; done"]
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -lc, "ray start --address=gcs:6379 --block --num-cpus=1"]
