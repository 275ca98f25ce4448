package diagnose

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestServeIdle(t *testing.T) {
	type statuses = []corev1.ContainerStatus
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	for name, tc := range map[string]struct {
		edit func(*corev1.Pod)
		idle bool
	}{
		"started":         {func(*corev1.Pod) {}, true},
		"started unknown": {func(p *corev1.Pod) { RayContainer(p).Started = nil }, true},
		"restarted earlier": {func(p *corev1.Pod) {
			RayContainer(p).RestartCount, RayContainer(p).LastTerminationState = 3, ended(137, OOMKilled)
		}, true},
		"init done": {func(p *corev1.Pod) {
			p.Status.InitContainerStatuses = statuses{{Name: "i", State: ended(0, "Completed")}}
		}, true},
		"starting":        {func(p *corev1.Pod) { RayContainer(p).Started = new(false) }, false},
		"ready":           {func(p *corev1.Pod) { RayContainer(p).Ready = true }, false},
		"crashing":        {func(p *corev1.Pod) { RayContainer(p).State = waiting("CrashLoopBackOff") }, false},
		"other unready":   {func(p *corev1.Pod) { Container(p, "aside").Ready = false }, false},
		"sidecar unready": {func(p *corev1.Pod) { p.Status.InitContainerStatuses = statuses{{Name: "i", State: running}} }, false},
		"no status":       {func(p *corev1.Pod) { p.Status.ContainerStatuses = nil }, false},
		"failed":          {func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }, false},
		"being deleted":   {func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }, false},
		"head":            {func(p *corev1.Pod) { p.Labels[rayv1.LabelNodeType] = rayv1.NodeTypeHead }, false},
		"of no service":   {func(p *corev1.Pod) { delete(p.Labels, rayv1.LabelServe) }, false},
	} {
		pod := podWith("p", corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: statuses{
			{Name: "aside", State: running, Ready: true}, {Name: "ray", State: running, Started: new(true)},
		}})
		pod.Labels = map[string]string{rayv1.LabelServe: "true", rayv1.LabelNodeType: rayv1.NodeTypeWorker}
		tc.edit(pod)
		if idle, cause := ServeIdle(pod), Group("g", []*corev1.Pod{pod}, 1); idle != tc.idle || (cause == nil) != tc.idle {
			t.Errorf("%s: idle is %v, and the group's cause %v; want idle %v", name, idle, cause, tc.idle)
		}
	}
}
