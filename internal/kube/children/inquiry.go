package children

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// firstInquiry is how old a Pod must be. Before that, a failed mount is common, and passes.
	firstInquiry = 10 * time.Second
	// slowestInquiry caps the pause between two inquiries, which is half of the Pod's age.
	slowestInquiry = time.Minute
)

// Inquirer finds out why a Pod does not start when its status gives no cause. Events and Nodes are
// not watched, so it reads them, ever more rarely.
type Inquirer struct {
	Live client.Reader
	// Events and Nodes say what this install may read.
	Events, Nodes bool
}

// Inquiry is what was last found out about one Pod.
type Inquiry struct {
	pod     types.UID
	next    time.Time
	finding *diagnose.Finding
}

// Explain returns the cause, if one can be found, and when to ask again. Its message begins with
// the Pod's name. Until that time it answers from last, which it keeps up to date.
func (i Inquirer) Explain(ctx context.Context, pod *corev1.Pod, last *Inquiry, now time.Time) (*diagnose.Finding, time.Time) {
	if pod.Spec.NodeName == "" {
		return nil, time.Time{}
	}
	if last.pod != pod.UID {
		*last = Inquiry{pod: pod.UID, next: pod.CreationTimestamp.Add(firstInquiry)}
	}
	if !now.Before(last.next) {
		last.finding = i.ask(ctx, pod)
		last.next = now.Add(min(now.Sub(pod.CreationTimestamp.Time)/2, slowestInquiry))
	}
	return last.finding, last.next
}

// ask only logs a failed read: the Pod's own status then stands.
func (i Inquirer) ask(ctx context.Context, pod *corev1.Pod) (cause *diagnose.Finding) {
	if i.Nodes {
		var node corev1.Node
		fromCache := &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: "0"}}
		if err := i.Live.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node, fromCache); err != nil {
			log.FromContext(ctx).V(1).Info("cannot read a Pod's node", "pod", pod.Name, "error", err)
		}
		cause = diagnose.OnLostNode(pod, &node)
	}
	if cause == nil && i.Events && pod.Status.PodIP == "" {
		var events corev1.EventList
		ofPod := client.MatchingFields{"involvedObject.uid": string(pod.UID)}
		if err := i.Live.List(ctx, &events, client.InNamespace(pod.Namespace), ofPod); err != nil {
			log.FromContext(ctx).V(1).Info("cannot read a Pod's events", "pod", pod.Name, "error", err)
		}
		cause = diagnose.Unbuilt(pod, events.Items)
	}
	if cause != nil {
		*cause = cause.About("Pod " + pod.Name)
	}
	return cause
}
