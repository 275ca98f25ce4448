package desired

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// WaitContainerName names the init container in which a worker waits for the head.
const WaitContainerName = "wait-gcs-ready"

// waitScript follows a line that sets address. Errors are normal while the head starts, so it hides
// them at first. As process 1, bash ignores TERM without a trap, and runs a trap only in wait.
// A health check costs seconds of CPU, so it waits for an open port; not always, since a bash can
// be built without /dev/tcp.
const waitScript = `
trap 'exit 143' TERM
command -v ray >/dev/null || { echo "ray is not on PATH in this image" >&2; exit 127; }
echo "Waiting for the GCS at $address"
for ((try = 1; ; try++)); do
  if ((SECONDS < 120)); then
    {
      ((try % 20 == 0)) || : <"/dev/tcp/${address%:*}/${address##*:}" && ray health-check --address "$address"
    } >/dev/null 2>&1 &
  else
    ray health-check --address "$address" &
  fi
  wait $! && break
  sleep 1
done
echo "The GCS is ready"
`

func (b *podBuilder) addWaitForGCS() {
	own := func(c corev1.Container) bool { return c.Name == WaitContainerName }
	if b.group.Head || b.options.NoInitContainer || slices.ContainsFunc(b.pod.Spec.InitContainers, own) {
		return
	}
	ray := b.ray().DeepCopy()
	size := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("200m"),
		corev1.ResourceMemory: resource.MustParse("256Mi"),
	}
	b.pod.Spec.InitContainers = append(b.pod.Spec.InitContainers, corev1.Container{
		Name:            WaitContainerName,
		Image:           ray.Image,
		ImagePullPolicy: ray.ImagePullPolicy,
		Command:         bash(b.options.LoginShell),
		Args:            []string{"address=" + b.group.Address.Source() + waitScript},
		Env:             ray.Env,
		VolumeMounts:    ray.VolumeMounts,
		SecurityContext: ray.SecurityContext,
		Resources:       corev1.ResourceRequirements{Requests: size, Limits: size.DeepCopy()},

		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	})
}
