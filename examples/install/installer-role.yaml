# What a namespace's admin needs, beside Kubernetes' `admin` role, to install the operator there with
# one-namespace-values.yaml. Kubernetes lets nobody grant a right that they lack.
#
#   kubectl apply -n team -f examples/install/installer-role.yaml
#   kubectl create rolebinding raykeeper-installer -n team --role raykeeper-installer --user USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: raykeeper-installer
rules:
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices, raycronjobs]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [ray.io]
    resources: [rayclusters/status, rayjobs/status, rayservices/status, raycronjobs/status]
    verbs: [patch]
  - apiGroups: [ray.io]
    resources: [rayclusters/finalizers, rayjobs/finalizers, rayservices/finalizers, raycronjobs/finalizers]
    verbs: [update]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [create, update, delete]
