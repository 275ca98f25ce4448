package bundle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

type event = *corev1.Event

// readEvents keeps the latest events of the saved objects, and of Pods that they once had.
func (c *collection) readEvents(ctx context.Context) {
	for _, namespace := range c.namespaces() {
		c.readEventsIn(ctx, namespace)
	}
	slices.SortStableFunc(c.events, func(a, b event) int { return lastSeen(a).Compare(lastSeen(b)) })
	if older := len(c.events) - mostEvents; older > 0 {
		c.events = c.events[older:]
		c.leftOut = append(c.leftOut, fmt.Sprintf("%d older events: a bundle holds %d", older, mostEvents))
	}
}

func (c *collection) readEventsIn(ctx context.Context, namespace string) {
	var owners []string
	for _, o := range c.objects {
		if kind := o.GetKind(); o.GetNamespace() == namespace && (kind == "Deployment" || strings.HasPrefix(kind, "Ray")) {
			owners = append(owners, o.GetName()+"-")
		}
	}
	c.each(ctx, resource("", "events"), namespace, everything, func(o object) {
		var e corev1.Event
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &e) // The API server has checked its types.
		about := e.InvolvedObject
		namedAfter := func(owner string) bool { return strings.HasPrefix(about.Name, owner) }
		former := (about.Kind == "Pod" || about.Kind == "ReplicaSet") && slices.ContainsFunc(owners, namedAfter)
		if c.saved[about.UID] || former || about.Name == rbac.LeaseName {
			c.events = append(c.events, &e)
		}
	})
}

func lastSeen(e event) time.Time {
	times := []time.Time{e.CreationTimestamp.Time, e.LastTimestamp.Time}
	if e.Series != nil {
		times = append(times, e.Series.LastObservedTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func eventLine(e event, s *redact.Scrubber) string {
	count := max(1, e.Count)
	if e.Series != nil {
		count = e.Series.Count
	}
	about := fmt.Sprintf("%s %s/%s", e.InvolvedObject.Kind, e.Namespace, e.InvolvedObject.Name)
	message := strings.ReplaceAll(s.Text(e.Message), "\n", "\n\t")
	return fmt.Sprintf("%s %s %s x%d %s: %s\n", lastSeen(e).UTC().Format(time.RFC3339), e.Type, about, count, e.Reason, message)
}
