#!/usr/bin/env bash
# Installs raykeeper, runs a Ray program on a cluster that scales from zero and back, updates its workers under
# a running job, and removes both.
# `make demo` runs it in the lab. It uses kubectl's current context, and hands its arguments to
# `helm install`, as in: examples/demo.sh --set image.repository=REGISTRY/raykeeper
set -euo pipefail
cd "$(dirname "$0")/.."

namespace=raykeeper-demo
manifest=examples/raycluster-autoscaling.yaml
cluster=autoscaling
patience_seconds=600

kubectl() { command kubectl --namespace "$namespace" "$@"; }
step() { printf '\n==> %s (%d s)\n' "$1" "$SECONDS"; }
fail() {
  echo "demo: $1" >&2
  exit 1
}

# Prints the Ready condition whenever it changes, until it is True.
wait_until_ready() {
  local ready='.status.conditions[?(@.type=="Ready")]' deadline=$((SECONDS + patience_seconds)) now shown=
  while ((SECONDS < deadline)); do
    now=$(kubectl get raycluster "$cluster" -o "jsonpath={$ready.reason}: {$ready.message}")
    if [[ $now != "$shown" && $now != ": " ]]; then
      shown=$now
      printf '%4d s  %s\n' "$SECONDS" "${now%% If that lasts*}"
    fi
    [[ $now != AllPodsReady:* ]] || return 0
    sleep 1
  done
  kubectl get raycluster,pods
  fail "the cluster is not ready after $patience_seconds s"
}

workers() { kubectl get pods -l "ray.io/cluster=$cluster,ray.io/node-type=worker" -o name; }

wait_until_no_workers() {
  local deadline=$((SECONDS + patience_seconds)) left
  while ((SECONDS < deadline)); do
    left=$(workers)
    [[ -n $left ]] || return 0
    sleep 1
  done
  fail "workers are left after $patience_seconds s: $left"
}

job_log() { kubectl logs job/steady 2>/dev/null || true; }

# Waits until so many lines of the job's log hold a phrase.
wait_for_log() {
  local deadline=$((SECONDS + patience_seconds))
  until (($(job_log | grep -c "$1") >= $2)); do
    [[ $(kubectl get rayjob steady -o 'jsonpath={.status.jobStatus}') != FAILED ]] || fail "the job failed: $(job_log)"
    ((SECONDS < deadline)) || fail "the job has not said '$1' after $patience_seconds s: $(job_log)"
    sleep 1
  done
}

# The operator goes last, so that it sees the cluster out.
clean_up() {
  step "Cleaning up"
  kubectl delete rayjob steady --ignore-not-found --timeout "${patience_seconds}s"
  kubectl delete -f "$manifest" --cascade=foreground --ignore-not-found --timeout "${patience_seconds}s"
  helm uninstall raykeeper --namespace "$namespace" --wait
  command kubectl delete namespace "$namespace" --wait=false
}

for program in helm kubectl raykeeper; do
  type -P "$program" >/dev/null || fail "$program is not on PATH. Run 'make demo', which provides it."
done

step "Installing raykeeper with Helm"
helm install raykeeper charts/raykeeper --namespace "$namespace" --create-namespace --wait --hide-notes "$@"
trap clean_up EXIT

step "Starting $manifest, with no workers"
kubectl apply -f "$manifest"
wait_until_ready
kubectl get pods -l "ray.io/cluster=$cluster"

step "Running examples/two_workers.py in the head Pod"
head=$(kubectl get raycluster "$cluster" -o 'jsonpath={.status.head.podName}')
# Ray's own warnings are shown only if the program fails.
output=$(kubectl exec -i "$head" -- python - <examples/two_workers.py 2>&1) || fail "the program failed: $output"
grep '^task ' <<<"$output" || fail "the program printed no result: $output"

used=$(sed -n "s/^task .* on \($cluster-cpu-worker-.*\)/\1/p" <<<"$output" | sort -u | wc -l)
((used == 2)) || fail "the tasks ran on $used worker Pods, not on 2"
echo "The tasks ran on two different worker Pods."

step "Starting examples/steady_tasks.py as a job"
kubectl exec -i "$head" -- tee /tmp/steady_tasks.py <examples/steady_tasks.py >/dev/null
kubectl apply -f - <<END
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: steady}
spec: {entrypoint: python /tmp/steady_tasks.py, clusterSelector: {ray.io/cluster: $cluster}}
END
wait_for_log 'which has release 1' 2

step "Updating the workers under it"
kubectl annotate raycluster "$cluster" raykeeper.io/update=rolling
kubectl patch raycluster "$cluster" --type json -p '[{"op": "add",
  "path": "/spec/workerGroupSpecs/0/template/spec/containers/0/env", "value": [{"name": "RELEASE", "value": "2"}]}]'
raykeeper rollout status --namespace "$namespace" "$cluster" --timeout "${patience_seconds}s"
wait_for_log 'none was lost' 1
job_log | grep '^tasks'

step "Waiting for the idle workers to go"
wait_until_no_workers
events=$(kubectl get events --field-selector "involvedObject.kind=RayCluster,involvedObject.name=$cluster" \
  -o 'jsonpath={range .items[*]}{.reason}: {.message}{"\n"}{end}')
grep '^Scaled' <<<"$events" || fail "the autoscaler left no event: $events"
