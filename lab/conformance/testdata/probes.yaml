apiVersion: v1
kind: Pod
metadata: {name: probes}
spec:
  terminationGracePeriodSeconds: 1
  readinessGates: [{conditionType: example.com/gate}]
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -c, "python -m http.server 8000 & echo $! > server.pid; sleep infinity"]
    ports: [{name: http, containerPort: 8000}]
    startupProbe:
      exec: {command: [bash, -c, "[ -e started ] && : < /dev/tcp/127.0.0.1/8000"]}
      periodSeconds: 1
      failureThreshold: 300
    readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 1, timeoutSeconds: 30}
    livenessProbe: {tcpSocket: {port: 8000}, periodSeconds: 1, timeoutSeconds: 30}
