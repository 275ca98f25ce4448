package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	// slowStart is how long a Pod may be unready before that is reported. Ray's images take minutes to pull.
	slowStart = 10 * time.Minute
	// slowMount is how long a volume may fail to mount. A first failure is common.
	slowMount = 15 * time.Second
)

// group makes one finding for all Pods that share a cause, and shows the first of them in it.
func (e *exam) group(ctx context.Context, owner Ref, g group, blocked bool) *Node {
	mark, node := len(e.findings), &Node{Ref: Ref{kindGroup, owner.Namespace, g.name}}
	node.Health, node.State = healthOf(g.ready(), g.want)
	var causes []sharedCause
	for _, pod := range g.pods {
		child := &Node{Ref: refTo(kindPod, pod), Health: Waiting}
		node.Children = append(node.Children, child)
		f := e.pod(ctx, child, pod, blocked)
		if f == nil {
			continue
		}
		if pod.DeletionTimestamp != nil && f.Reason != ReasonStuckFinalizer && g.ready() >= g.want {
			f.Severity = Warning // It has been replaced.
		}
		if f.Severity == Fault {
			child.Health = Broken
		}
		if i := slices.IndexFunc(causes, func(c sharedCause) bool { return c.Reason == f.Reason && c.Severity == f.Severity }); i >= 0 {
			causes[i].count++
		} else {
			causes = append(causes, sharedCause{*f, pod, 1})
		}
	}
	for _, cause := range causes {
		e.reportShared(ctx, owner, g.name, cause)
	}
	if e.mismatched(owner, g.name) || e.faulty(mark) {
		node.Health = Broken
	}
	return node
}

// sharedCause is a finding on count Pods of a group, of which pod is the first.
type sharedCause struct {
	Finding
	pod   *corev1.Pod
	count int
}

func (e *exam) reportShared(ctx context.Context, owner Ref, group string, cause sharedCause) {
	f := cause.Finding
	e.investigate(ctx, &f, cause.pod)
	effectsOfMismatch := []string{rayv1.ReasonCrashLoop, ReasonPodStuck, rayv1.ReasonVersionMismatch}
	if slices.Contains(effectsOfMismatch, f.Reason) && e.mismatched(owner, group) {
		return
	}
	subject, pods := diagnose.Subject(group), "Pod "+cause.pod.Name
	if owner.Kind == kindJob {
		subject = "submitter"
	}
	if cause.count > 1 {
		pods += fmt.Sprintf(" and %d more", cause.count-1)
	}
	f.Object, f.Message = owner, subject+": "+f.Message
	f.Evidence = append([]string{pods}, f.Evidence...)
	explains := []string{cause.Reason}
	if cause.Reason == ReasonPodStuck {
		explains = append(explains, rayv1.ReasonContainerConfig)
	}
	e.find(f, explains...)
}

// pod fills in a Pod's node, which starts as Waiting, and returns what is wrong with it, if anything.
func (e *exam) pod(ctx context.Context, node *Node, pod *corev1.Pod, blocked bool) *Finding {
	cause := diagnose.PodCause(pod)
	cause.Message = redact.Text(cause.Message)
	switch {
	case pod.DeletionTimestamp != nil:
		node.State = "being deleted"
		return cmp.Or(e.stuck(kindPod, pod), e.terminating(node, pod, cause))
	case diagnose.PodReady(pod):
		node.Health, node.State = Healthy, "ready"
	case diagnose.ServeIdle(pod) && !cause.Fault():
		node.Health, node.State = Healthy, "runs Ray, holds no Serve replica"
	case cause.Reason == rayv1.ReasonSubmitterEnded:
		node.Health, node.State = Healthy, "its submitter has ended"
	case cause.Fault():
		node.State = cause.Reason
		return new(faultOf(cause, Ref{}))
	case cause.Reason == rayv1.ReasonSchedulingGated:
		node.State = "waits to be admitted"
	case blocked:
		node.State = "waits for the head"
	default:
		node.State = "starting"
		if f := e.slow(ctx, pod, cause); f != nil {
			return f
		}
	}
	f := e.pastOOMRestart(pod)
	if f != nil {
		node.State += ", after an out-of-memory kill"
	}
	return f
}

// terminating explains a Pod that was disrupted, or that does not go.
func (e *exam) terminating(node *Node, pod *corev1.Pod, cause diagnose.Finding) *Finding {
	if diagnose.Overdue(pod, e.now) && len(pod.Finalizers) == 0 {
		cause = diagnose.Lingering(pod)
		cause.Message = strings.TrimPrefix(cause.Message, "Pod "+pod.Name+": ")
	}
	if !cause.Fault() {
		return nil
	}
	node.State = cause.Reason
	return new(faultOf(cause, Ref{}))
}

// pastOOMRestart finds a container that runs again after an out-of-memory kill. An old kill is a warning.
func (e *exam) pastOOMRestart(pod *corev1.Pod) *Finding {
	for _, status := range pod.Status.ContainerStatuses {
		last := status.LastTerminationState.Terminated
		if last == nil || last.Reason != diagnose.OOMKilled {
			continue
		}
		message := fmt.Sprintf("container %q ran out of memory %s ago, and was restarted", status.Name, e.age(last.FinishedAt.Time))
		f := new(fault(Ref{}, rayv1.ReasonOutOfMemory, message, diagnose.MemoryFix(pod, status.Name)))
		if e.now.Sub(last.FinishedAt.Time) >= recent {
			f.Severity = Warning
		}
		return f
	}
	return nil
}

// slow explains a Pod whose status shows no fault, but which has been unready for too long.
func (e *exam) slow(ctx context.Context, pod *corev1.Pod, cause diagnose.Finding) *Finding {
	since := pod.CreationTimestamp.Time
	if ready := diagnose.PodCondition(pod, corev1.PodReady); ready != nil && ready.LastTransitionTime.After(since) {
		since = ready.LastTransitionTime.Time
	}
	waited := e.now.Sub(since)
	if waited < slowMount {
		return nil
	}
	event := e.lastEvent(ctx, kindPod, pod, isWarning)
	unbuilt := false
	if latest := e.lastEvent(ctx, kindPod, pod, func(*corev1.Event) bool { return true }); latest != nil && pod.Status.PodIP == "" {
		if f := diagnose.Unbuilt(pod, []corev1.Event{*latest}); f != nil {
			unbuilt, cause.Message = true, f.Message
		}
	}
	if !unbuilt && waited < slowStart {
		return nil
	}
	f := faultOf(cause, Ref{})
	f.Reason, f.Message, f.Fix = ReasonPodStuck, fmt.Sprintf("not ready for %s: %s", e.age(since), cause.Message), "Read its events:"
	if event != nil {
		f.Evidence = []string{e.cite(event)}
	} else if !containerName.MatchString(cause.Message) {
		f.Severity = Warning // Nothing runs yet, so it may still be pulling.
	}
	return &f
}

var containerName = regexp.MustCompile(`container "([^"]+)"`)

// investigate adds evidence from the spec and the log of one Pod. The log may show a deeper cause.
func (e *exam) investigate(ctx context.Context, f *Finding, pod *corev1.Pod) {
	name := ""
	if match := containerName.FindStringSubmatch(f.Message); match != nil {
		name = match[1]
	}
	switch f.Reason {
	case rayv1.ReasonUnschedulable:
		f.Evidence = append(f.Evidence, needs(pod))
	case rayv1.ReasonOutOfMemory:
		if c := diagnose.ContainerSpec(pod, name); c != nil && c.Resources.Limits.Memory().IsZero() {
			f.Evidence = append(f.Evidence, "it has no memory limit, so its node ran out")
			f.Fix = "Raise the container's memory request, or run less in it."
		} else if c != nil {
			f.Evidence = append(f.Evidence, "its memory limit is "+c.Resources.Limits.Memory().String())
		}
	case rayv1.ReasonCrashLoop, ReasonPodStuck:
		statuses := diagnose.Statuses(pod)
		i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool {
			return s.Name == name || name == "" && s.State.Terminated != nil && s.State.Terminated.ExitCode != 0
		})
		if i < 0 {
			return
		}
		status := statuses[i]
		// Once a container has restarted, its crash is in the previous log.
		previous := f.Reason == rayv1.ReasonCrashLoop && status.State.Running != nil && status.RestartCount > 0
		log, err := e.log(ctx, pod, status.Name, previous)
		e.skip("the logs of failing containers", "get pods/log", pod.Namespace, err)
		if mismatch := diagnose.LoggedMismatch(log); mismatch != "" {
			f.Reason, f.Message, f.Fix, f.Commands = rayv1.ReasonVersionMismatch, mismatch, diagnose.FixVersions, nil
			f.Evidence = append(f.Evidence, fmt.Sprintf("the log of container %q gives both versions", status.Name))
			return
		}
		f.Evidence = append(f.Evidence, logEvidence(log)...)
	}
}

// needs says what a Pod asks of a node.
func needs(pod *corev1.Pod) string {
	withoutInit := &corev1.Pod{Spec: corev1.PodSpec{Containers: pod.Spec.Containers}}
	requests := listed(resourcehelper.PodRequests(withoutInit, resourcehelper.PodResourcesOptions{}),
		func(name corev1.ResourceName, amount resource.Quantity) string {
			return fmt.Sprintf("%s %s", name, &amount)
		})
	text := "it requests " + cmp.Or(requests, "nothing")
	if len(pod.Spec.NodeSelector) > 0 {
		text += ", on a node with " + strings.ReplaceAll(labels.Set(pod.Spec.NodeSelector).String(), ",", ", ")
	}
	return text
}
