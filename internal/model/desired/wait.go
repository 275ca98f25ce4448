package desired

import (
	"slices"
)

// WaitContainerName names the init container in which a worker waits for the head.
const WaitContainerName = "wait-gcs-ready"

// waitScript waits for the GCS at $address.
//   - Errors are normal while the head starts, so it hides them at first.
//   - As process 1, bash ignores TERM without a trap, and runs a trap only in wait.
//   - A health check costs seconds of CPU, so it first waits for an open port. It checks now and then
//     regardless, since a bash can be built without /dev/tcp.
//   - It asks often only in its first seconds, in which a head on a node that has the image starts.
//   - Each try has a time limit, since the address may be a lost head's, which drops packets.
//   - Waiting does not mend a mismatch of Ray's versions, so that ends the container.
const waitScript = `
trap 'exit 143' TERM
command -v ray >/dev/null || { echo "ray is not on PATH in this image" >&2; exit 127; }
within() {
  "${@:2}" &
  local run=$!
  { sleep "$1" && kill -KILL $run; } >/dev/null 2>&1 &
  local timer=$!
  wait $run 2>/dev/null
  local code=$?
  kill $timer 2>/dev/null
  return $code
}
connect() { : <"/dev/tcp/${address%:*}/${address##*:}"; } 2>/dev/null
judge() {
  while IFS= read -r line; do
    [[ $line == *"version mismatch"* || $line == *" has version "* ]] && { echo "$line" >&2; kill -USR1 "$1"; }
    ((SECONDS < 120)) || echo "$line"
  done
}
trap 'exit 1' USR1
main=$BASHPID
check() { exec ray health-check --address "$address" > >(judge "$main") 2>&1; }
echo "Waiting for the GCS at $address"
for ((try = 1; ; try++)); do
  if ((SECONDS >= 120 || try % 40 == 0)) || within 3 connect; then
    within 90 check && break
  fi
  ((try <= 20)) && sleep 0.2 2>/dev/null || sleep 1
done
echo "The GCS is ready"
`

func (b *podBuilder) addWaitForGCS() {
	hasOwn := slices.ContainsFunc(b.pod.Spec.InitContainers, containerNamed(WaitContainerName))
	if b.group.Head || b.options.NoInitContainer || hasOwn {
		return
	}
	wait := b.scriptContainer(WaitContainerName, "address="+b.group.Address.Source()+waitScript)
	b.pod.Spec.InitContainers = append(b.pod.Spec.InitContainers, wait)
}
