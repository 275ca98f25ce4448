package pods

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// shownNames is how many Pods one event names.
const shownNames = 3

// announceCreated writes one event for a pass, however many Pods it made.
func announceCreated(ctx context.Context, pass *feature.Pass, pods []*corev1.Pod) {
	switch {
	case len(pods) == 0:
	case !raypod.IsHead(pods[0]):
		pass.Note(ctx, "CreatedWorkerPod", "created %s", ListWorkers(pods))
	case len(pods) == 1:
		pass.Note(ctx, "CreatedHeadPod", "created head Pod %s", pods[0].Name)
	default:
		pass.Note(ctx, "CreatedHeadPod", "created head Pod %s and %s", pods[0].Name, ListWorkers(pods[1:]))
	}
}

// announceRemoved writes an event for each cause.
func announceRemoved(ctx context.Context, pass *feature.Pass, removals []removal) {
	var causes []cause
	workers := map[cause][]*corev1.Pod{}
	for _, r := range removals {
		why := r.why
		if why == causeDead && len(removals) <= shownNames {
			why = cause(diagnose.Pod(r.pod).Message)
		}
		switch {
		case raypod.Reserved(r.pod):
		case raypod.IsHead(r.pod):
			pass.Note(ctx, "DeletedHeadPod", "deleted head Pod %s: %s", r.pod.Name, why)
		default:
			workers[why] = append(workers[why], r.pod)
			if !slices.Contains(causes, why) {
				causes = append(causes, why)
			}
		}
	}
	for _, why := range causes {
		pass.Note(ctx, "DeletedWorkerPod", "deleted %s: %s", ListWorkers(workers[why]), why)
	}
}

// ListWorkers counts some workers, and names the first.
func ListWorkers(pods []*corev1.Pod) string {
	var names []string
	for _, pod := range pods[:min(len(pods), shownNames)] {
		names = append(names, pod.Name)
	}
	if len(pods) > shownNames {
		names = append(names, "...")
	}
	return fmt.Sprintf("%s (%s)", diagnose.Count(len(pods), "worker Pod"), strings.Join(names, ", "))
}
