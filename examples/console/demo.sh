#!/usr/bin/env bash
# Installs raykeeper with its server, starts a few Ray workloads, and serves the web console until Ctrl-C.
# `make demo-console` runs it in the lab, which removes everything afterwards.
set -euo pipefail
cd "$(dirname "$0")/../.."

: "${LAB_PORT:?this demo leaves its workloads behind, so run it in the lab: make demo-console}"
step() { printf '==> %s (%d s)\n' "$1" "$SECONDS"; }
quietly() { "$@" >/dev/null; }
await() { quietly kubectl wait --timeout 10m "$@"; }

step "Installing raykeeper with Helm"
quietly helm install raykeeper charts/raykeeper --namespace raykeeper --create-namespace --wait --set server.enabled=true

# One thing starts at a time, since a Ray head needs a core to start.
step "Starting a service"
quietly kubectl create namespace serving
quietly kubectl -n serving create configmap greeter --from-file=examples/greeter.py
quietly kubectl -n serving apply -f examples/rayservice.yaml
await -n serving --for=condition=Ready rayservice/example

step "Starting two clusters, one of them broken"
quietly kubectl create namespace research
quietly kubectl -n research create configmap code --from-file=examples/console/train.py
quietly kubectl -n research apply -f examples/console/clusters.yaml
await -n research --for=condition=Ready raycluster/shared

step "Running jobs"
quietly kubectl -n research apply -f examples/console/jobs.yaml
await -n research --for=condition=Complete rayjob/prepare-data
quietly kubectl -n research delete rayjob prepare-data # It stays in the history.

step "Serving the console"
exec raykeeper console --port "$LAB_PORT" --no-browser
