package faults

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// act does one thing that a user, a node or Ray might.
func (p *player) act() {
	s := pick(p.dice, p.favourite, pick(p.dice, subjects...))
	switch n := p.dice.IntN(16); {
	case p.deleted[s]:
		p.create(s)
	case n < 2 || p.suspended[s] && n < 10:
		p.suspended[s] = !p.suspended[s]
		p.edit(s, "/spec/suspend", p.suspended[s])
	case n < 3:
		p.say("delete %s", s.kind)
		p.tolerate(p.delete(s))
	case n < 5:
		p.say("delete %s", s.kind)
		p.tolerate(p.delete(s))
		p.create(s)
	case n < 7 && (s != rayService || p.dice.IntN(2) == 0):
		p.harm(s)
	case n < 11 && s == rayJob:
		p.endJob(s)
	case n < 11 && s == rayCronJob:
		p.endJob(s)
		p.say("let a day pass")
		p.clock.shift.Add(int64(day))
		// The operator's timers are real, so it has to be woken.
		wake := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/wake": "%d"}}}`, p.clock.shift.Load())
		eventually(p.t, "waking", func() error {
			return client.IgnoreNotFound(p.user.Patch(p.t.Context(), s.handle(), client.RawPatch(types.MergePatchType, wake)))
		})
	case n < 9 && s == rayService:
		p.edit(s, "/spec/serveConfigV2", serveConfig(p.dice.IntN(3)))
	case n < 13:
		p.setImage(s, p.dice.IntN(3))
	case s == rayCluster:
		p.edit(s, s.cluster+"/workerGroupSpecs/0/replicas", p.dice.IntN(6))
	default:
		p.edit(s, s.cluster+"/workerGroupSpecs/0/replicas", 1+p.dice.IntN(3))
	}
}

// tolerate lets an action come to nothing: convergence is judged by the specs that were stored.
func (p *player) tolerate(err error) {
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		p.t.Fatal(err)
	} else if err != nil {
		p.note("  that had no effect: %v", err)
	}
}

func (p *player) create(s subject) {
	p.say("create %s", s.kind)
	p.deleted[s], p.suspended[s] = false, false
	object := parse(p.t, s.manifest(p.dice))
	if s == rayService && p.holds() {
		object.SetAnnotations(map[string]string{rayv1.AnnotationHoldAt: "0"})
	}
	err := p.user.Create(p.t.Context(), object)
	// A finalizer may hold its predecessor.
	for tries := 0; apierrors.IsAlreadyExists(err) && tries < 10; tries++ {
		time.Sleep(100 * time.Millisecond)
		err = p.user.Create(p.t.Context(), object)
	}
	p.tolerate(err)
}

func (p *player) delete(s subject) error {
	p.deleted[s] = true
	return client.IgnoreNotFound(p.user.Delete(p.t.Context(), s.handle()))
}

// edit sets a field to a value in JSON.
func (p *player) edit(s subject, path string, value any) {
	p.say("set %s of %s %s to %v", path, s.kind, s.name, value)
	patch := fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %v}]`, path, value)
	p.tolerate(p.user.Patch(p.t.Context(), s.handle(), client.RawPatch(types.JSONPatchType, patch)))
}

const workerImagePath = "/workerGroupSpecs/0/template/spec/containers/0/image"

func (p *player) setImage(s subject, tag int) {
	p.edit(s, s.cluster+workerImagePath, fmt.Sprintf(`"ray:%d"`, tag))
}

// withHead calls do, under the lock, with the newest running head of a subject, if it has one.
func (p *player) withHead(s subject, do func(h *head, pod *corev1.Pod, owner types.UID)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range slices.Backward(p.heads) {
		pod, _ := p.find(h.pod).(*corev1.Pod)
		cluster := p.find(h.cluster)
		if !h.gone && pod != nil && cluster != nil && pod.Status.Phase == corev1.PodRunning && cluster.GetName()[:4] == s.name[:4] {
			do(h, pod, ownerOf(cluster))
			return
		}
	}
}

func (p *player) endJob(s subject) {
	status := pick(p.dice, rayv1.JobSucceeded, rayv1.JobFailed)
	p.say("the job of %s has %s", s.kind, status)
	p.withHead(s, func(h *head, _ *corev1.Pod, owner types.UID) {
		p.ledger.harmed[owner] = p.ledger.harmed[owner] || status == rayv1.JobFailed
		p.endJobs(h, status)
	})
}

func (p *player) harm(s subject) {
	how := pick(p.dice, "delete the head", "delete a worker", "restart Ray")
	p.say("%s of %s", how, s.kind)
	var victim *corev1.Pod
	p.withHead(s, func(h *head, pod *corev1.Pod, owner types.UID) {
		p.ledger.harmed[owner] = p.ledger.harmed[owner] || how != "delete a worker" || s == rayService
		victim = pod
		switch how {
		case "delete a worker":
			pods := children[*corev1.Pod](p.world, h.cluster)
			victim = pods[len(pods)-1]
			if isHead(victim) {
				victim = nil
			}
		case "restart Ray":
			h.gone = true
			h.Close()
			p.startRay(pod, pod.Status.PodIP)
		}
	})
	if victim == nil {
		return
	}
	tally.add("fault: " + how)
	if how != "restart Ray" {
		p.tolerate(p.remove(victim))
		return
	}
	if p.seed%2 == 0 {
		time.Sleep(2 * time.Second) // A slow kubelet: the operator reaches the new Ray before the Pod shows the restart.
	}
	if err := p.report(victim, running(victim, victim.Status.PodIP, victim.Status.ContainerStatuses[0].RestartCount+1)); err != nil {
		p.note("  the Pod does not show it: %v", err)
	}
}

var watched = []string{"pods", "rayclusters", "services", "jobs", "rayjobs", "rayservices", "raycronjobs", "controllerrevisions", "nodes"}

func (p *player) injectFault() {
	resource := pick(p.dice, append(watched, "pods", "rayclusters")...)
	switch n := p.dice.IntN(18); {
	case n < 2:
		planned := append(make([]fault, p.dice.IntN(8)), pick(p.dice, crashBefore, crashAfter))
		p.say("%s, at write %d from now", planned[len(planned)-1], len(planned))
		p.wire.with(func() { p.wire.writes = planned })
	case n < 7:
		p.breakRequests()
	case n < 10:
		p.say("let the cache of %s lag", resource)
		tally.add("fault: a lagging cache")
		p.wire.lag(resource)
	case n < 11:
		p.say("let the caches catch up")
		p.wire.endLag("")
	case n < 13:
		expired := p.dice.IntN(2) == 0
		p.say("drop the watch of %s (expired: %t)", resource, expired)
		tally.add("fault: a dropped watch")
		p.wire.drop(resource, expired)
	case n < 14:
		p.say("stop the leader")
		p.replicas.leader.Load().terminate()
	case n < 16:
		p.compact(p.dice.IntN(6))
	default:
		p.breakRay()
	}
}

// compact discards etcd's history, so every watch has to list again, and some lists expire half-way.
func (p *player) compact(stalePages int) {
	p.say("compact etcd, and let the next %d pages expire", stalePages)
	p.plane.compact(p.t)
	p.wire.with(func() { p.wire.stalePages = stalePages })
	for _, resource := range watched {
		p.wire.drop(resource, true)
	}
}

// breakRequests gives a fault to a third of the next requests.
func (p *player) breakRequests() {
	planned := func(n int) []fault {
		list := make([]fault, n)
		for i := range list {
			if p.dice.IntN(3) == 0 {
				list[i] = pick(p.dice, passingFaults...)
			}
		}
		return list
	}
	writes, reads := planned(15), planned(3)
	p.say("the next writes get %q, and the next reads %q", writes, reads)
	p.wire.with(func() { p.wire.writes, p.wire.reads = append(p.wire.writes, writes...), reads })
}

func (p *player) breakRay() {
	s := pick(p.dice, rayJob, rayService, rayCronJob, liveCluster, poolCluster)
	how := pick(p.dice, "hangs", "sends garbage", "sends an endless body", "answers 500")
	p.say("the dashboard of %s %s", s.kind, how)
	p.withHead(s, func(h *head, _ *corev1.Pod, _ types.UID) {
		tally.add("fault: Ray " + how)
		switch how {
		case "hangs":
			h.Hang()
		case "sends garbage":
			h.Garble()
		case "sends an endless body":
			h.Flood()
		default:
			h.Fail(http.StatusInternalServerError)
		}
	})
}
