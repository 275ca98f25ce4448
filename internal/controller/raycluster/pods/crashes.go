package pods

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// A Pod that dies younger than youngPod counts as a crash, and its replacement waits. No
	// replacement waits past that age, which caps the back-off.
	youngPod        = 2 * time.Minute
	firstCrashDelay = 5 * time.Second
	// crashesForgotten is how long a group must go without a crash to start afresh.
	crashesForgotten = 10 * time.Minute
)

// crashes is the back-off for replacing Pods that die young, under one spec.
type crashes struct {
	specHash string
	byGroup  map[string]groupCrashes
}

type groupCrashes struct {
	// rounds counts the passes that replaced a crashed Pod.
	rounds int
	last   time.Time
	cause  diagnose.Finding
}

// expire forgets old crashes, and all of them after an edit, which may have mended their cause.
func (c *crashes) expire(specHash string, now time.Time) {
	if c.specHash != specHash {
		*c = crashes{specHash: specHash}
	}
	maps.DeleteFunc(c.byGroup, func(_ string, group groupCrashes) bool { return now.Sub(group.last) > crashesForgotten })
}

// record notes that a dead Pod was deleted.
func (c *crashes) record(pod *corev1.Pod, now time.Time) {
	if now.Sub(pod.CreationTimestamp.Time) >= youngPod {
		return
	}
	if c.byGroup == nil {
		c.byGroup = map[string]groupCrashes{}
	}
	group := c.byGroup[raypod.Group(pod)]
	if !group.last.Equal(now) {
		group.rounds++
	}
	group.last, group.cause = now, diagnose.Pod(pod)
	c.byGroup[raypod.Group(pod)] = group
}

func (c *crashes) replaceAt() map[string]time.Time {
	due := make(map[string]time.Time, len(c.byGroup))
	for name, group := range c.byGroup {
		due[name] = group.last.Add(firstCrashDelay << min(group.rounds-1, 8))
	}
	return due
}
