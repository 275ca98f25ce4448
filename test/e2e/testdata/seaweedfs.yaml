apiVersion: v1
kind: Secret
metadata:
  name: s3
stringData:
  AWS_ACCESS_KEY_ID: history
  AWS_SECRET_ACCESS_KEY: only-for-this-test
---
apiVersion: v1
kind: Service
metadata:
  name: s3
spec:
  selector: {app: s3}
  ports:
    - port: 8333
---
apiVersion: v1
kind: Pod
metadata:
  name: s3
  labels: {app: s3}
spec:
  enableServiceLinks: false # weed would take the variable S3_PORT for a flag.
  terminationGracePeriodSeconds: 1
  volumes:
    - {name: data, emptyDir: {}}
  containers:
    - name: s3
      image: chrislusf/seaweedfs:4.18
      command: [weed]
      args: [server, -dir=/data, -s3, -ip=127.0.0.1, -ip.bind=0.0.0.0, -master.volumeSizeLimitMB=256, -volume.max=32, -master.electionTimeout=1s, -master.telemetry=false]
      envFrom:
        - secretRef: {name: s3}
      volumeMounts:
        - {name: data, mountPath: /data}
      readinessProbe: {tcpSocket: {port: 8333}, periodSeconds: 1}
