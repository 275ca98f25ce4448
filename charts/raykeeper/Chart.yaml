apiVersion: v2
name: raykeeper
description: A Kubernetes operator for Ray that runs KubeRay's ray.io manifests
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [ray, operator]
