# The test adds counter.py as the argument.
apiVersion: v1
kind: Pod
metadata:
  name: counter
  labels: {app: counter}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: counter
      image: rayproject/ray:2.39.0
      command: [python, -c]
      readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 1}
