package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	autoscalingExample = "../../examples/raycluster-autoscaling.yaml"
	oldRay, newRay     = "2.39.0", "2.54.0"

	headPod     = "/spec/headGroupSpec/template/spec"
	options     = "/spec/autoscalerOptions"
	idleTimeout = options + "/idleTimeoutSeconds"
)

// scaler is the native autoscaler, or a version of the sidecar.
type scaler string

const (
	native    scaler = "native"
	sidecarV1 scaler = "v1"
	sidecarV2 scaler = "v2"
)

// onRay gives the head and the first group this version of Ray.
func onRay(version string) []edit {
	image := "rayproject/ray:" + version
	return []edit{set("/spec/rayVersion", version), set(headRay+"/image", image), set(workerRay+"/image", image)}
}

var (
	stopQuickly = []edit{set(headPod+"/terminationGracePeriodSeconds", 1), set(workerPod+"/terminationGracePeriodSeconds", 1)}
	// bareSidecar runs Ray's autoscaler as KubeRay does, without the supervisor.
	bareSidecar = []edit{
		set(options+"/command", []string{"ray"}),
		set(options+"/args", []string{
			"kuberay-autoscaler", "--cluster-name", "$(RAY_CLUSTER_NAME)", "--cluster-namespace", "$(RAY_CLUSTER_NAMESPACE)",
		}),
	}
)

// applyAutoscaled applies the example, made quick and cheap.
func (s *scene) applyAutoscaled(by scaler, version string, edits ...edit) cluster {
	s.Helper()
	all := slices.Concat(onRay(version), stopQuickly,
		[]edit{set("/spec/headGroupSpec/rayStartParams/include-dashboard", "false"), set(idleTimeout, 5)})
	if by != native {
		// The sidecar is the default.
		all = append(all, edit{Op: "remove", Path: "/metadata/annotations"}, set(options+"/version", by),
			set(options+"/env", inline(`[{name: AUTOSCALER_UPDATE_INTERVAL_S, value: "2"}]`)))
	}
	return s.applyCluster(autoscalingExample, append(all, edits...)...)
}

// addGroup inserts an edited copy of the first group after it. The edits name the first group.
func addGroup(name string, edits ...edit) []edit {
	const second = "/spec/workerGroupSpecs/1"
	all := []edit{{Op: "copy", From: firstGroup, Path: second}, set(second+"/groupName", name)}
	for _, e := range edits {
		e.Path = strings.Replace(e.Path, firstGroup, second, 1)
		all = append(all, e)
	}
	return all
}

// firstGroupLast keeps the order of the groups from favouring the example's.
var firstGroupLast = edit{Op: "move", From: firstGroup, Path: "/spec/workerGroupSpecs/-"}

// waitAutoscaler waits for a reason in AutoscalerReady, and the status that goes with it.
func (c cluster) waitAutoscaler(reason string, phrases ...string) {
	c.s.Helper()
	c.s.eventually(func() error {
		got := meta.FindStatusCondition(c.get().Status.Conditions, rayv1.ConditionAutoscalerReady)
		works := slices.Contains([]string{rayv1.ReasonAutoscaling, rayv1.ReasonAtMaxReplicas, rayv1.ReasonDemandQueued}, reason)
		if got == nil || got.Reason != reason || (got.Status == metav1.ConditionTrue) != works {
			return fmt.Errorf("want the reason %s, got %+v", reason, got)
		}
		for _, phrase := range phrases {
			if !strings.Contains(got.Message, phrase) {
				return fmt.Errorf("want %q in %q", phrase, got.Message)
			}
		}
		c.s.Logf("%s: %s", got.Reason, got.Message)
		return nil
	})
}

// drive waits for the cluster and its autoscaler, and starts a driver.
func (c cluster) drive() driver {
	c.s.Helper()
	c.waitReady()
	d := c.startDriver()
	c.waitAutoscaler(rayv1.ReasonAutoscaling)
	return d
}

// waitWorkers waits until the worker Pods are exactly these.
func (c cluster) waitWorkers(want ...string) {
	c.s.Helper()
	want = distinct(want)
	c.s.eventually(func() error {
		got := names(c.workers())
		return failIf(!slices.Equal(got, want), "want the workers %q, got %q", want, got)
	})
}

func (c cluster) waitWorkerCount(want int) {
	c.s.Helper()
	c.s.eventually(func() error {
		got := names(c.workers())
		return failIf(len(got) != want, "want %d workers, got %q", want, got)
	})
}

func distinct(pods []string) []string { return slices.Compact(slices.Sorted(slices.Values(pods))) }

// waitEvent waits for an event of the cluster whose "REASON: MESSAGE" matches the pattern.
func (c cluster) waitEvent(pattern string) {
	c.s.Helper()
	c.s.eventually(func() error {
		events := c.s.kubectl("get", "events", "--field-selector", "involvedObject.name="+c.name,
			"-o", `jsonpath={range .items[*]}{.reason}: {.message}{"\n"}{end}`)
		found := regexp.MustCompile("(?m)^" + pattern + "$").FindString(events)
		if found == "" {
			return fmt.Errorf("no event matches %q:\n%s", pattern, events)
		}
		c.s.Log(found)
		return nil
	})
}

func (s *scene) pod(name string) (pod corev1.Pod) {
	s.Helper()
	s.get(&pod, "pod", name)
	return pod
}

func (s *scene) uid(kind, name string) string {
	s.Helper()
	return s.kubectl("get", kind, name, "-o", "jsonpath={.metadata.uid}")
}

func (s *scene) needLab() {
	s.Helper()
	if !s.inLab() {
		s.Skip("it needs the lab, which simulates faults and lets the test reach a Service")
	}
}

// watchHead returns a check that the head has since stayed ready and in its Service, with no restart.
func (c cluster) watchHead() (check func()) {
	c.s.Helper()
	readiness := func(pod corev1.Pod) string {
		i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
		return fmt.Sprint(pod.Status.Conditions[i].Status, " since ", pod.Status.Conditions[i].LastTransitionTime)
	}
	c.waitReady()
	before := c.s.pod(c.head())
	return func() {
		c.s.Helper()
		now := c.s.pod(before.Name)
		c.s.equal("the head's readiness", readiness(now), readiness(before))
		for _, container := range now.Status.ContainerStatuses {
			c.s.equal(container.Name+" runs", container.State.Running != nil, true)
			c.s.equal("restarts of "+container.Name, container.RestartCount, int32(0))
		}
		endpoints := c.s.kubectl("get", "endpointslices", "-l", "kubernetes.io/service-name="+c.name+"-head-svc",
			"-o", "jsonpath={range .items[*].endpoints[*]}{.targetRef.name} {.conditions.ready}{end}")
		c.s.equal("the head Service's endpoints", endpoints, before.Name+" true")
	}
}
