apiVersion: v2
name: raykeeper
description: A Kubernetes operator for Ray that runs KubeRay's ray.io manifests
type: application
version: 0.1.0
appVersion: "0.1.0"
# The suffix admits the versions of managed clusters, such as 1.29.4-gke.1.
kubeVersion: ">=1.29.0-0"
keywords: [ray, operator]
