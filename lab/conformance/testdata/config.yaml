apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: red}
---
apiVersion: v1
kind: Secret
metadata: {name: words}
stringData: {word: hush}
---
apiVersion: v1
kind: Pod
metadata: {name: config, labels: {app: config}}
spec:
  terminationGracePeriodSeconds: 1
  volumes:
  - {name: settings, configMap: {name: settings}}
  - {name: words, secret: {secretName: words, items: [{key: word, path: a/word, mode: 0444}, {key: word, path: roots, mode: 0400}]}}
  - name: info
    downwardAPI:
      items:
      - {path: labels, fieldRef: {fieldPath: metadata.labels}}
      - {path: cpu, resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: 1m}}
  - name: all
    projected:
      sources:
      - secret: {name: words}
      - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
  containers:
  - name: main
    image: rayproject/ray:2.54.0
    command: [bash, -c, 'echo "$@"; sleep infinity', bash]
    args: [$(NAME), $$(NAME), $(ABSENT), $NAME]
    workingDir: /work/here
    resources: {limits: {cpu: 1500m}}
    envFrom: [{prefix: CM_, configMapRef: {name: settings}}, {secretRef: {name: absent, optional: true}}]
    env:
    - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    - {name: WORD, valueFrom: {secretKeyRef: {name: words, key: word}}}
    - {name: JOINED, value: $(NAME)-$(CM_colour)-$(LATER)}
    - {name: LATER, value: too late}
    - {name: RAY_USAGE_STATS_ENABLED, value: "1"}
    volumeMounts:
    - {name: settings, mountPath: /etc/config}
    - {name: settings, mountPath: /usr/share/lab-test/colour, subPath: colour}
    - {name: words, mountPath: /secret}
    - {name: info, mountPath: /info}
    - {name: all, mountPath: /all}
