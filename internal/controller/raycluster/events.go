package raycluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// shownNames is how many Pods one event names.
const shownNames = 3

// kubeRayEvents gives KubeRay's event reason for a finding or a failure that has one.
var kubeRayEvents = map[string]string{
	rayv1.ReasonInvalidSpec:           "InvalidRayClusterSpec",
	rayv1.ReasonFailedCreateHeadPod:   "FailedToCreateHeadPod",
	rayv1.ReasonFailedCreateWorkerPod: "FailedToCreateWorkerPod",
	rayv1.ReasonFailedDeleteHeadPod:   "FailedToDeleteHeadPod",
	rayv1.ReasonFailedDeleteWorkerPod: "FailedToDeleteWorkerPod",
	rayv1.ReasonFailedDeleteAllPods:   "FailedToDeletePod",
}

func (p *pass) event(ctx context.Context, kind, reason, format string, args ...any) {
	children.Announce(ctx, p.events, p.object, kind, reason, fmt.Sprintf(format, args...))
}

func (p *pass) warn(ctx context.Context, reason string, f diagnose.Finding) {
	if name, found := kubeRayEvents[reason]; found {
		reason = name
	}
	p.event(ctx, corev1.EventTypeWarning, reason, "%s", f)
}

// announceCreated writes one event for a pass, however many Pods it made.
func (p *pass) announceCreated(ctx context.Context, pods []*corev1.Pod) {
	switch {
	case len(pods) == 0:
	case !isHead(pods[0]):
		p.event(ctx, corev1.EventTypeNormal, "CreatedWorkerPod", "created %s", listPods(pods))
	case len(pods) == 1:
		p.event(ctx, corev1.EventTypeNormal, "CreatedHeadPod", "created head Pod %s", pods[0].Name)
	default:
		p.event(ctx, corev1.EventTypeNormal, "CreatedHeadPod", "created head Pod %s and %s", pods[0].Name, listPods(pods[1:]))
	}
}

// announceRemoved writes an event for each cause.
func (p *pass) announceRemoved(ctx context.Context, removals []removal) {
	var causes []cause
	workers := map[cause][]*corev1.Pod{}
	for _, r := range removals {
		why := r.why
		if why == causeDead && len(removals) <= shownNames {
			why = cause(diagnose.Pod(r.pod).Message)
		}
		switch {
		case owed(r.pod):
		case isHead(r.pod):
			p.event(ctx, corev1.EventTypeNormal, "DeletedHeadPod", "deleted head Pod %s: %s", r.pod.Name, why)
		default:
			workers[why] = append(workers[why], r.pod)
			if !slices.Contains(causes, why) {
				causes = append(causes, why)
			}
		}
	}
	for _, why := range causes {
		p.event(ctx, corev1.EventTypeNormal, "DeletedWorkerPod", "deleted %s: %s", listPods(workers[why]), why)
	}
}

// announceChild reports repairs and later additions. The children of a new cluster are no news.
func (p *pass) announceChild(ctx context.Context, action children.Action, child client.Object) {
	if kind := children.Kind(child); action != children.None && p.cluster.Status.ObservedGeneration > 0 {
		p.event(ctx, corev1.EventTypeNormal, string(action)+"d"+kind, "%sd %s %s to match the spec", strings.ToLower(string(action)), kind, child.GetName())
	}
}

func listPods(pods []*corev1.Pod) string {
	var names []string
	for _, pod := range pods[:min(len(pods), shownNames)] {
		names = append(names, pod.Name)
	}
	if len(pods) > shownNames {
		names = append(names, "...")
	}
	return fmt.Sprintf("%s (%s)", diagnose.Count(len(pods), "worker Pod"), strings.Join(names, ", "))
}
