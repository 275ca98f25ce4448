# An urgent Job that takes CPUs from the queue of examples/kueue/queues.yaml. It needs no Pod for that.
apiVersion: batch/v1
kind: Job
metadata:
  name: hog
  labels: {kueue.x-k8s.io/queue-name: ray, kueue.x-k8s.io/priority-class: urgent}
spec:
  template:
    spec:
      restartPolicy: Never
      schedulingGates: [{name: test.raykeeper.io/hold}]
      containers:
        - name: hog
          image: rayproject/ray:2.39.0
          resources: {requests: {cpu: "4"}}
