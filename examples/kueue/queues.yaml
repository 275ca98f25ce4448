# A queue of Kueue 0.17 with 4 CPUs and 16 GiB, in which urgent work preempts the rest.
#
#   kubectl apply -f examples/kueue/queues.yaml
#   kubectl label --local -f examples/rayjob.yaml kueue.x-k8s.io/queue-name=ray -o yaml | kubectl apply -f -
#   kubectl get workloads
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: ray-team
spec:
  # Kueue writes these into the templates of whatever it admits.
  nodeLabels: {kubernetes.io/os: linux}
  tolerations: [{key: example.com/batch, operator: Exists, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: ray-team
spec:
  namespaceSelector: {}
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: ray-team
          resources:
            - {name: cpu, nominalQuota: "4"}
            - {name: memory, nominalQuota: 16Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: ray
spec:
  clusterQueue: ray-team
---
# The label kueue.x-k8s.io/priority-class gives an object this priority.
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: urgent
value: 100
