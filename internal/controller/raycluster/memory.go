package raycluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const (
	// A Pod that dies younger than youngPod counts as a crash, and its replacement waits. No
	// replacement waits past that age, which caps the back-off.
	youngPod        = 2 * time.Minute
	firstCrashDelay = 5 * time.Second
	// crashesForgotten is how long a group must go without a crash to start afresh.
	crashesForgotten = 10 * time.Minute
)

// memory is what the controller keeps about one cluster between passes. It spares requests and
// work; losing it is safe.
type memory struct {
	uid        types.UID
	generation int64
	hash       string
	verdict    verdict
	judged     string // The resourceVersion and autoscaler that verdict is for.

	retries children.Retries
	crashes map[string]*crashes // By group.
	// notes holds what the steps of a pass remember, each under a key type of its own.
	notes map[any]any
	// inherited is set while the spec is the one that KubeRay ran. deferred lists what this pass leaves undone for that.
	inherited bool
	deferred  []string
	// abandoned holds the Pods that the last pass left out as past their grace period.
	abandoned sets.Set[types.UID]
	// displacing is set once admission has displaced a Pod. From then on each create is tried dry first.
	displacing bool
	// failedStarts is that of the last head that was replaced.
	failedStarts int
	inquiry      children.Inquiry
	// hadHead is set once this process has seen or named a head.
	hadHead bool
	// reported is when the status was last written, or the cluster first seen.
	reported time.Time
}

// crashes counts the rounds of replacement in one group.
type crashes struct {
	rounds int
	last   time.Time
	cause  diagnose.Finding
}

func (c *crashes) nextReplacement() time.Time {
	return c.last.Add(firstCrashDelay << min(c.rounds-1, 8))
}

// refresh brings the memory up to date with the cluster. An edit earns an immediate retry.
func (m *memory) refresh(c *apiclient.RayCluster, options desired.Options, now time.Time) {
	if m.uid != c.UID {
		*m = memory{uid: c.UID, reported: now, crashes: map[string]*crashes{}, notes: map[any]any{}}
	}
	if version := c.ResourceVersion + rayspec.AutoscalerMode(&c.RayCluster); m.judged != version {
		m.judged, m.verdict = version, judge(c, options)
	}
	if m.generation != c.Generation {
		m.generation = c.Generation
		m.retries.Hurry()
		if hash := desired.SpecHash(&c.Spec); hash != m.hash {
			m.hash = hash
			clear(m.crashes)
		}
	}
	for group, seen := range m.crashes {
		if now.Sub(seen.last) > crashesForgotten {
			delete(m.crashes, group)
		}
	}
}

// replaced records that a dead Pod was deleted. Deaths within one pass are one round.
func (m *memory) replaced(pod *corev1.Pod, now time.Time) {
	if isHead(pod) {
		m.failedStarts = diagnose.FailedStarts(pod)
	}
	if now.Sub(pod.CreationTimestamp.Time) >= youngPod {
		return
	}
	seen := m.crashes[groupOf(pod)]
	if seen == nil {
		seen = &crashes{}
		m.crashes[groupOf(pod)] = seen
	}
	if !seen.last.Equal(now) {
		seen.rounds++
	}
	seen.last, seen.cause = now, diagnose.Pod(pod)
}

func (m *memory) holds() map[string]time.Time {
	holds := make(map[string]time.Time, len(m.crashes))
	for group, seen := range m.crashes {
		holds[group] = seen.nextReplacement()
	}
	return holds
}
