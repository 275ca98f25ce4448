package faults

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The cluster "live" is rolled, protected and, in some seeds, suspended when idle. The job "guest" runs on it. Nothing that is
// done to it excuses a lost task or a failed job, so it is spared the harm that the other subjects get.
var (
	liveCluster = subject{"RayCluster", "live", "/spec"}
	guestJob    = subject{kind: "RayJob", name: "guest"}
)

const missingImage = "ray:missing"

// liveState is what the test has done to the cluster's two nodes, a and b. It needs the world's lock.
type liveState struct {
	// cordoned is the name of the one node that is cordoned, if any.
	cordoned string
}

func (l liveState) openNode(namespace string) string {
	if l.cordoned == namespace+"-a" {
		return namespace + "-b"
	}
	return namespace + "-a"
}

func isLive(pod *corev1.Pod) bool { return pod.Labels[rayv1.LabelCluster] == liveCluster.name }

// surge is how many Pods a cluster may have beyond its target: one replica, for a rolling cluster of this size.
func surge(c *rayv1.RayCluster) int {
	if c.Name != liveCluster.name {
		return 0
	}
	return int(c.Spec.WorkerGroupSpecs[0].NumOfHosts)
}

func (p *player) createLive() {
	for _, name := range []string{"-a", "-b"} {
		must(p.t, p.plane.admin.Create(p.t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: p.namespace + name}}))
	}
	idle, hosts := pick(p.dice, "never", "2s"), pick(p.dice, 1, 1, 2)
	p.say("create the live cluster, with the idle timeout %s and %d hosts", idle, hosts)
	spec := strings.Replace(clusterSpec(2, ""), "minReplicas", fmt.Sprintf("numOfHosts: %d, minReplicas", hosts), 1)
	const manifest = `{apiVersion: ray.io/v1, kind: RayCluster, spec: {%s}, metadata: {name: live, annotations: {
    raykeeper.io/update: rolling, raykeeper.io/protect: busy, raykeeper.io/idle-timeout: %s}}}`
	must(p.t, p.user.Create(p.t.Context(), parse(p.t, fmt.Sprintf(manifest, spec, idle))))
}

// actOnLive does one thing that changes the cluster under its work, or the work itself.
func (p *player) actOnLive() {
	switch n := p.dice.IntN(16); {
	case n < 3:
		p.setImage(liveCluster, p.dice.IntN(3))
	case n < 4:
		p.edit(liveCluster, "/spec/workerGroupSpecs/0/template/spec/containers/0/image", strconv.Quote(missingImage))
	case n < 5:
		p.edit(liveCluster, "/spec/headGroupSpec/template/spec/containers/0/image", fmt.Sprintf(`"ray:%d"`, p.dice.IntN(3)))
	case n < 6:
		p.edit(liveCluster, "/metadata/annotations/raykeeper.io~1restart", fmt.Sprintf(`"%d"`, p.dice.Int()))
	case n < 8:
		p.cordon(pick(p.dice, p.namespace+"-a", p.namespace+"-b", ""))
	case n < 11:
		p.submitGuest()
	case n < 14:
		p.say("give work to the live cluster's workers")
		p.withHead(liveCluster, func(h *head, _ *corev1.Pod, _ types.UID) { p.startWork(h) })
	case n < 15:
		p.say("end the live cluster's job, and its work")
		p.withHead(liveCluster, func(h *head, _ *corev1.Pod, _ types.UID) { p.endLiveJobs(h) })
	default:
		p.say("the GCS of the live cluster fails")
		p.withHead(liveCluster, func(h *head, _ *corev1.Pod, _ types.UID) {
			tally.add("fault: the GCS fails")
			h.gcs.Fail(codes.Unavailable)
		})
	}
}

// cordon leaves at most this one node cordoned.
func (p *player) cordon(node string) {
	p.say("cordon only the node %q", node)
	p.mu.Lock()
	p.live.cordoned = node
	p.mu.Unlock()
	for _, name := range []string{p.namespace + "-a", p.namespace + "-b"} {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"unschedulable": %t}}`, name == node))
		eventually(p.t, "cordoning", func() error {
			return p.plane.admin.Patch(p.t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, patch)
		})
	}
}

// submitGuest replaces the job if it has ended.
func (p *player) submitGuest() {
	p.say("submit a job to the live cluster")
	var last rayv1.RayJob
	if p.user.Get(p.t.Context(), client.ObjectKey{Name: guestJob.name}, &last) == nil && finished(&last) {
		p.tolerate(p.remove(&last))
		p.pause(2)
	}
	const manifest = `{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: guest},
    spec: {submissionMode: %s, entrypoint: work, clusterSelector: {ray.io/cluster: live}}}`
	p.tolerate(p.user.Create(p.t.Context(), parse(p.t, fmt.Sprintf(manifest, pick(p.dice, "HTTPMode", "K8sJobMode")))))
}

// mendLive takes back a bad image, with which the cluster could never converge.
func (p *player) mendLive() {
	const patch = `[{"op": "test", "path": %[1]q, "value": %[2]q}, {"op": "add", "path": %[1]q, "value": "ray:0"}]`
	edit := fmt.Appendf(nil, patch, "/spec/workerGroupSpecs/0/template/spec/containers/0/image", missingImage)
	eventually(p.t, "reverting a bad image", func() error {
		if err := p.user.Patch(p.t.Context(), liveCluster.handle(), client.RawPatch(types.JSONPatchType, edit)); !apierrors.IsInvalid(err) {
			return client.IgnoreNotFound(err)
		}
		return nil
	})
}

// liveLacks is what clusterLacks does not look at. It needs the lock.
func (w *world) liveLacks(c *rayv1.RayCluster) string {
	if c.Name != liveCluster.name {
		return ""
	}
	for _, pod := range children[*corev1.Pod](w, c.UID) {
		image := workerImage(&c.Spec)
		if isHead(pod) {
			image = c.Spec.HeadGroupSpec.Template.Spec.Containers[0].Image
		}
		switch {
		case pod.Spec.Containers[0].Image != image || pod.Annotations[rayv1.AnnotationRestart] != c.Annotations[rayv1.AnnotationRestart]:
			return "has the outdated Pod " + pod.Name
		case pod.Labels[rayv1.LabelBusy] == "true":
			return "protects the idle Pod " + pod.Name
		}
	}
	switch record := c.Annotations[rayv1.AnnotationDrains]; {
	case c.Annotations[rayv1.AnnotationIdleTimeout] != rayv1.IdleNever && c.Annotations[rayv1.AnnotationSuspended] == "":
		return "is idle, and not suspended"
	case strings.Contains(record, "draining"), strings.Contains(record, "surging"):
		return "still records a drain"
	case len(children[*policyv1.PodDisruptionBudget](w, c.UID)) != 1:
		return "has no PodDisruptionBudget"
	case len(children[*appsv1.ControllerRevision](w, c.UID)) > len(children[*corev1.Pod](w, c.UID))+1:
		return "keeps revisions that no Pod needs"
	}
	return w.workerOnCordonedNode(c)
}

// workerOnCordonedNode overlooks a Pod from the second of the cordon or later, which the operator takes to tolerate it.
func (w *world) workerOnCordonedNode(c *rayv1.RayCluster) string {
	var record struct{ Cordoned map[string]int64 }
	_ = json.Unmarshal([]byte(c.Annotations[rayv1.AnnotationDrains]), &record) // Without a record, every Pod counts.
	for _, pod := range children[*corev1.Pod](w, c.UID) {
		since, recorded := record.Cordoned[pod.Spec.NodeName]
		if !isHead(pod) && pod.Spec.NodeName == w.live.cordoned && (!recorded || pod.CreationTimestamp.Unix() < since) {
			return "has Pod " + pod.Name + " on a cordoned node"
		}
	}
	return ""
}
