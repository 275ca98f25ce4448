apiVersion: v1
kind: ConfigMap
metadata: {name: greeter}
data:
  SERVER: |
    import socket, threading
    def greet(conn):
        with conn:
            conn.sendall(socket.gethostname().encode())
            while data := conn.recv(100):
                conn.sendall(data)
    server = socket.create_server(("", 8000))
    while True:
        threading.Thread(target=greet, args=[server.accept()[0]]).start()
---
apiVersion: v1
kind: Service
metadata: {name: greeter}
spec: {selector: {app: greeter}, ports: [{port: 80, targetPort: greet}]}
---
apiVersion: v1
kind: Service
metadata: {name: ready}
spec: {clusterIP: None, selector: {app: greeter}, ports: [{port: 80, targetPort: greet}]}
---
apiVersion: v1
kind: Service
metadata: {name: everyone}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: greeter}, ports: [{port: 80, targetPort: greet}]}
---
apiVersion: v1
kind: Pod
metadata: {name: a, labels: {app: greeter}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [python, -c, $(SERVER)]
    envFrom: [{configMapRef: {name: greeter}}]
    ports: [{name: greet, containerPort: 8000}]
    readinessProbe: {exec: {command: [test, -e, ready]}, periodSeconds: 1, timeoutSeconds: 30}
---
apiVersion: v1
kind: Pod
metadata: {name: b, labels: {app: greeter}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [python, -c, $(SERVER)]
    envFrom: [{configMapRef: {name: greeter}}]
    ports: [{name: greet, containerPort: 8000}]
    readinessProbe: {exec: {command: [test, -e, ready]}, periodSeconds: 1, timeoutSeconds: 30}
