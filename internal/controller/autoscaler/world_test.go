package autoscaler

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// world is Kubernetes and Ray around the native autoscaler, on a clock of its own. It places work
// with no code of the planner's. Like Ray, it knows which of a node's GPUs holds which fraction.
type world struct {
	native native
	view   View
	now    time.Time
	fates  map[string]podFate // By group.
	nodes  []*worldNode
	jobs   []*worldJob
	floor  []ray.Demand
	pods   int
	// chance keeps work from ending in step with the polls, which would then all look the same.
	chance *rand.Rand

	health    Health
	lastAdded time.Time
	// verdicts holds each health that differed from the one before.
	verdicts []Health
}

// podFate is what becomes of a group's new Pods.
type podFate int

const (
	joins podFate = iota
	neverReachesRay
	pullsForEver
	isGated
	isUnschedulable
	isRefused
	fates
)

const (
	tick      = time.Second
	joinAfter = 5 * time.Second
)

type worldNode struct {
	ray.Node
	gpus []float64
}

// worldJob is a task, or a placement group of equal bundles.
type worldJob struct {
	ray.Request
	bundles int // Zero for a task.
	// stubborn work is not placed although there is room, for a cause that the GCS does not show.
	stubborn bool
	// lasts is zero for work that never ends. Work that ends is submitted again.
	lasts time.Duration

	since   time.Time
	release []func()
}

func newWorld() *world {
	w := &world{now: time.Unix(1e9, 0), fates: map[string]podFate{}, chance: rand.New(rand.NewPCG(1, 1))}
	w.view = View{
		Cluster: &apiclient.RayCluster{}, Head: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "head"}},
		SpecHash: "now", Replicas: map[string][][]*corev1.Pod{}, Refused: map[string]diagnose.Finding{},
	}
	w.addNode("head", rayv1.HeadGroupName, ray.Resources{"db": 1}, nil)
	return w
}

func (w *world) addGroup(name string, cpus, gpus int, most int32, fate podFate) {
	w.fates[name] = fate
	w.view.Cluster.Spec.WorkerGroupSpecs = append(w.view.Cluster.Spec.WorkerGroupSpecs, rayv1.WorkerGroupSpec{
		GroupName: name, Replicas: new(int32(0)), MaxReplicas: &most, Labels: map[string]string{"zone": name},
		RayStartParams: map[string]string{"num-cpus": strconv.Itoa(cpus), "num-gpus": strconv.Itoa(gpus)},
	})
}

func (w *world) addNode(pod, group string, total ray.Resources, labels map[string]string) {
	w.nodes = append(w.nodes, &worldNode{
		Node: ray.Node{
			ID: raytest.ID(pod), Pod: pod, Group: group, Status: ray.NodeRunning,
			Total: total, Available: maps.Clone(total), Labels: labels,
		},
		gpus: slices.Repeat([]float64{1}, int(total["GPU"])),
	})
}

func (w *world) submit(count int, job worldJob) {
	for range count {
		job.since = w.now
		w.jobs = append(w.jobs, new(job))
	}
}

func (w *world) run(span time.Duration) { _ = w.runChecking(span, func() error { return nil }) }

// runChecking calls check after each round.
func (w *world) runChecking(span time.Duration, check func() error) error {
	for end := w.now.Add(span); w.now.Before(end); w.now = w.now.Add(tick) {
		w.runPods()
		w.schedule()
		w.scale()
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// scale is native.Step without its requests. It leaves idle workers alone.
func (w *world) scale() {
	state := w.state()
	in, backOffs := w.native.input.build(w.view, state, w.now)
	decision := planner.Plan(in)
	health := w.native.judge(round{rayv1.AutoscalerNative, w.view, state.Nodes, in, decision.Waits, backOffs, w.now})
	if health != w.health {
		w.health, w.verdicts = health, append(w.verdicts, health)
	}
	for _, change := range decision.Changes {
		i := slices.IndexFunc(in.Groups, func(g planner.Group) bool { return g.Name == change.Group })
		*w.view.Cluster.Spec.WorkerGroupSpecs[i].Replicas += int32(change.Add)
		if change.Add > 0 {
			w.lastAdded = w.now
		}
	}
}

func (w *world) runPods() {
	for _, spec := range w.view.Cluster.Spec.WorkerGroupSpecs {
		name := spec.GroupName
		if w.fates[name] == isRefused && *spec.Replicas > 0 {
			w.view.Refused[name] = diagnose.Finding{Reason: rayv1.ReasonQuotaExceeded, Message: "the quota is used up", Fix: "Raise it."}
			continue
		}
		for len(w.view.Replicas[name]) < int(*spec.Replicas) {
			w.view.Replicas[name] = append(w.view.Replicas[name], []*corev1.Pod{w.newPod(w.fates[name])})
		}
		for _, pods := range w.view.Replicas[name] {
			if w.fates[name] == joins && w.now.Sub(pods[0].CreationTimestamp.Time) == joinAfter {
				cpus, _ := strconv.ParseFloat(spec.RayStartParams["num-cpus"], 64)
				gpus, _ := strconv.ParseFloat(spec.RayStartParams["num-gpus"], 64)
				w.addNode(pods[0].Name, name, ray.Resources{"CPU": cpus, "GPU": gpus}, spec.Labels)
			}
		}
	}
}

func (w *world) newPod(fate podFate) *corev1.Pod {
	w.pods++
	name := fmt.Sprint("pod-", w.pods)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(w.now),
		Annotations: map[string]string{rayv1.AnnotationSpecHash: "now"},
	}}
	pod.Spec.Containers, pod.Spec.NodeName = []corev1.Container{{Name: "ray"}}, "node"
	switch fate {
	case isGated:
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "False", Reason: corev1.PodReasonSchedulingGated}}
	case isUnschedulable:
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "False", Message: "no node fits"}}
	case joins, neverReachesRay:
		pod.Status.ContainerStatuses = rayRunning()
	default:
	}
	return pod
}

// schedule lets resources stay free for the round in which work ends, as they do until Ray next reports.
func (w *world) schedule() {
	for _, job := range w.jobs {
		if job.release == nil && !job.stubborn {
			w.place(job)
		}
	}
	var again []*worldJob
	w.jobs = slices.DeleteFunc(w.jobs, func(job *worldJob) bool {
		ended := job.release != nil && job.lasts > 0 && w.now.Sub(job.since) >= job.lasts && w.chance.IntN(2) == 0
		if ended {
			job.end()
			job.since, again = w.now, append(again, job)
		}
		return ended
	})
	w.jobs = append(w.jobs, again...)
}

func (job *worldJob) end() {
	for _, release := range job.release {
		release()
	}
	job.release = nil
}

func (w *world) place(job *worldJob) {
	for range max(job.bundles, 1) {
		// Ray chooses the node by its sums, and then tries no other.
		i := slices.IndexFunc(w.nodes, func(node *worldNode) bool { return node.suits(job.Request) })
		if i < 0 || !w.nodes[i].take(job) {
			job.end()
			return
		}
	}
	job.since = w.now
}

// slack absorbs the error of sums of tenths.
const slack = 1e-9

func (n *worldNode) suits(r ray.Request) bool {
	for name, amount := range r.Resources {
		if n.Available[name] < amount-slack {
			return false
		}
	}
	return len(r.Selectors) == 0 || n.Labels["zone"] == r.Selectors[0][0].Values[0]
}

func (n *worldNode) take(job *worldJob) bool {
	want := job.Resources["GPU"]
	gpu := slices.IndexFunc(n.gpus, func(free float64) bool { return free >= want-slack })
	if want > 0 && gpu < 0 {
		return false
	}
	add := func(sign float64) {
		for name, amount := range job.Resources {
			n.Available[name] += sign * amount
		}
		if want > 0 {
			n.gpus[gpu] += sign * want
		}
	}
	add(-1)
	job.release = append(job.release, func() { add(1) })
	return true
}

func (job *worldJob) work() (work ray.Unmet) {
	if job.bundles == 0 {
		return ray.Unmet{Demands: []ray.Demand{{Request: job.Request, Count: 1}}}
	}
	return ray.Unmet{Gangs: []ray.Gang{{Bundles: slices.Repeat([]ray.Request{job.Request}, job.bundles)}}}
}

func (w *world) state() *ray.State {
	state := &ray.State{Floor: w.floor}
	for _, node := range w.nodes {
		state.Nodes = append(state.Nodes, node.Node)
		state.Nodes[len(state.Nodes)-1].Available = maps.Clone(node.Available)
	}
	for _, job := range w.jobs {
		if job.release == nil {
			work := job.work()
			state.Demands, state.Gangs = append(state.Demands, work.Demands...), append(state.Gangs, work.Gangs...)
		}
	}
	return state
}
