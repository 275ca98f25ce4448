package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// prediction puts the controllers' forecasts into words. It is pure.
type prediction struct {
	Settings
	observation
	now time.Time
	// deferred is the message of the live object's Deferred condition.
	deferred string
}

func change(effect Effect, format string, args ...any) Change {
	return Change{Effect: effect, Message: fmt.Sprintf(format, args...)}
}

// consequences collects what an edit leads to.
type consequences []Change

func (cs *consequences) add(effect Effect, format string, args ...any) consequences {
	*cs = append(*cs, change(effect, format, args...))
	return *cs
}

func (c Change) about(topic string) Change {
	c.topic = topic
	return c
}

func refusal(f *diagnose.Finding) []Change {
	return []Change{change(Refused, "it is stored, but the operator will not act on it: %s", f.Message).about("refusal")}
}

// released names the steps that have been deferred since the takeover, if this edit lets them run.
func (p prediction) released(was, is bool) consequences {
	_, steps, found := strings.Cut(p.deferred, ": ")
	if !was || is || !found {
		return nil
	}
	return []Change{change(UpdateInPlace, "this first edit since KubeRay ran it ends the wait for: %s", steps)}
}

func (p prediction) cluster(live, edited *apiclient.RayCluster) []Change {
	pods := slices.DeleteFunc(slices.Clone(p.pods[live.Name]), func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, live) })
	was := raycluster.Foresee(live, live, pods, p.revisions, p.Options)
	is := raycluster.Foresee(live, edited, pods, p.revisions, p.Options)
	if is.Refusal != nil && (was.Suspended || !is.Suspended) {
		return refusal(is.Refusal)
	}
	changes := p.released(was.Inherited, is.Inherited)
	if was.Refusal != nil && is.Refusal == nil {
		changes.add(UpdateInPlace, "the spec is valid again, so the operator goes on with it")
	}
	// Both sides get the same spec hash, so that their Pods and Secrets differ only in content.
	p.Options.SpecHash = desired.HashVersion
	switch {
	case is.Suspended && !was.Suspended:
		return changes.add(Stop, "it is suspended: all its Pods (%d) are deleted", len(pods))
	case was.Suspended && !is.Suspended:
		workers := diagnose.Count(int(rayspec.Totals(is.Cluster).Desired), "worker")
		return append(changes, change(Scale, "it is resumed, with a head and %s", workers).about("resume"))
	case is.Recreated:
		deleted := len(slices.Concat(slices.Collect(maps.Values(is.Deleted))...))
		const format = "upgradeStrategy is Recreate: %s deleted and made again, which ends what runs there"
		changes = append(changes, change(ReplacePods, format, podsAre(deleted)).about("recreate"))
		changes = append(changes, sizes(was, is, nil)...)
	case is.Suspended:
		changes = append(changes, p.templates(was, is)...)
	case is.Rolled[rayv1.HeadGroupName] > 0:
		changes = slices.Concat(changes, sizes(was, is, pods), consequences{headRollout})
	default:
		changes = slices.Concat(changes, sizes(was, is, pods), workerRollouts(was, is), p.templates(was, is), p.versions(is, pods))
	}
	before, after := was.Cluster, is.Cluster
	if i := slices.IndexFunc(pods, raypod.IsHead); i >= 0 && !is.Recreated {
		// Services keep to the ports of the running head.
		before, after = desired.AsStarted(before, pods[i]), desired.AsStarted(after, pods[i])
	}
	return slices.Concat(changes, autoscaling(was.Cluster, is.Cluster), childChanges(p.otherChildren(before), p.otherChildren(after)))
}

func podsAre(n int) string {
	if n == 1 {
		return "1 Pod is"
	}
	return diagnose.Count(n, "Pod") + " are"
}

func groupsOf(spec *rayv1.RayClusterSpec) map[string]*rayv1.WorkerGroupSpec {
	groups := map[string]*rayv1.WorkerGroupSpec{}
	for _, group := range spec.WorkerGroupSpecs {
		groups[group.GroupName] = &group
	}
	return groups
}

func podsWanted(group *rayv1.WorkerGroupSpec) int {
	if group == nil {
		return 0
	}
	return int(rayspec.Replicas(group)) * int(rayspec.Hosts(group))
}

// sizes finds the groups whose number of Pods changes.
func sizes(was, is raycluster.Forecast, pods []*corev1.Pod) (changes consequences) {
	before, after := groupsOf(&was.Cluster.Spec), groupsOf(&is.Cluster.Spec)
	running := map[string]int{}
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && !raypod.IsHead(pod) {
			running[pod.Labels[rayv1.LabelGroup]]++
		}
	}
	names := sets.KeySet(before).Union(sets.KeySet(after)).Union(sets.KeySet(running))
	for _, name := range sets.List(names) {
		from, to := podsWanted(before[name]), podsWanted(after[name])
		has, deleted := running[name], 0
		if !is.Recreated {
			// Pods that the operator is about to delete anyway are no result of the edit.
			deleted = sets.New(is.Deleted[name]...).Delete(was.Deleted[name]...).Len()
		}
		var c Change
		switch subject := diagnose.Subject(name); {
		case deleted > 0 && has-deleted < to:
			c = change(ReplacePods, "%s: %s deleted, and it then grows to %d", subject, podsAre(deleted), to)
		case deleted > 0:
			c = change(Scale, "%s goes from %d to %s", subject, has, diagnose.Count(has-deleted, "Pod"))
		case from == to && (was.Refusal == nil || has >= to):
			continue
		case to < has && rayspec.Autoscaled(&is.Cluster.Spec):
			c = change(UpdateInPlace, "%s keeps its %s: the file asks for %d, but only the autoscaler removes workers",
				subject, diagnose.Count(has, "Pod"), to)
		case to == has:
			continue
		case is.Recreated:
			c = change(Scale, "%s goes from %d to %s", subject, from, diagnose.Count(to, "Pod"))
		default:
			c = change(Scale, "%s goes from %d to %s", subject, has, diagnose.Count(to, "Pod"))
		}
		changes = append(changes, c.about(name))
	}
	return changes
}

// templates compares the Pods that would be made before and after the edit.
func (p prediction) templates(was, is raycluster.Forecast) (changes consequences) {
	before := map[string]*corev1.Pod{}
	for _, pod := range p.podsOf(was.Cluster) {
		before[pod.Labels[rayv1.LabelGroup]] = pod
	}
	for _, pod := range p.podsOf(is.Cluster) {
		group := pod.Labels[rayv1.LabelGroup]
		if old := before[group]; old != nil && was.Rolled[group]+is.Rolled[group] == 0 && !equality.Semantic.DeepEqual(old, pod) {
			changes.add(NewPodsOnly, "%s: running Pods stay as they are, and later ones get the change", diagnose.Subject(group))
		}
	}
	if is.NextAutoscaler != "" {
		changes.add(NewPodsOnly, "the %s autoscaler takes over with the next head Pod", is.NextAutoscaler)
	}
	return changes
}

// versions finds the groups whose next Pod could not join the others, since all nodes of a cluster
// must have one version of Ray.
func (p prediction) versions(is raycluster.Forecast, pods []*corev1.Pod) (changes consequences) {
	at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return raypod.IsHead(pod) && pod.DeletionTimestamp == nil })
	if at < 0 {
		return nil
	}
	running := diagnose.RayVersion(pods[at])
	for _, next := range p.podsOf(is.Cluster) {
		group, version := next.Labels[rayv1.LabelGroup], diagnose.RayVersion(next)
		switch {
		case running == "" || version == "" || version == running:
		case group != rayv1.HeadGroupName:
			changes.add(NeedsRestart, "%s: later Pods get Ray %s, and cannot join the running head, which has %s. "+
				"Give all groups one version, and when the work allows, restart Ray: kubectl -n %s delete pods -l %s=%s",
				diagnose.Subject(group), version, running, is.Cluster.Namespace, rayv1.LabelCluster, is.Cluster.Name)
		case len(pods) > 1:
			changes.add(NeedsRestart, "head: its next Pod gets Ray %s, which the running workers cannot join with %s",
				version, running)
		}
	}
	return changes
}

// autoscaling compares what an autoscaler reads as it runs.
func autoscaling(was, is *rayv1.RayCluster) []Change {
	if !rayspec.Autoscaled(&was.Spec) || !rayspec.Autoscaled(&is.Spec) {
		return nil
	}
	limits := func(g *rayv1.WorkerGroupSpec) []any {
		return []any{rayspec.MinReplicas(g), rayspec.MaxReplicas(g), g.IdleTimeoutSeconds, g.Priority}
	}
	timing := func(c *rayv1.RayCluster) (options rayv1.AutoscalerOptions) {
		if set := c.Spec.AutoscalerOptions; set != nil {
			options.IdleTimeoutSeconds, options.UpscalingMode = set.IdleTimeoutSeconds, set.UpscalingMode
		}
		return options
	}
	same, before := equality.Semantic.DeepEqual(timing(was), timing(is)), groupsOf(&was.Spec)
	for name, group := range groupsOf(&is.Spec) {
		same = same && (before[name] == nil || equality.Semantic.DeepEqual(limits(before[name]), limits(group)))
	}
	if same {
		return nil
	}
	return []Change{change(UpdateInPlace, "the autoscaler follows the new settings")}
}

// childChanges compares the objects that are kept before and after the edit.
func childChanges(before, after []client.Object) (changes consequences) {
	name := func(object client.Object) string {
		if secret, ok := object.(*corev1.Secret); ok && secret.Immutable != nil {
			return "the Secret with the password for Redis" // Its name follows the spec.
		}
		return children.Kind(object) + " " + object.GetName()
	}
	old := map[string]client.Object{}
	for _, object := range before {
		old[name(object)] = object
	}
	for _, object := range after {
		if was := old[name(object)]; was == nil {
			changes.add(UpdateInPlace, "%s is created", name(object))
		} else if !equality.Semantic.DeepEqual(was, object) {
			changes.add(UpdateInPlace, "%s is updated", name(object))
		}
		delete(old, name(object))
	}
	for _, gone := range slices.Sorted(maps.Keys(old)) {
		changes.add(UpdateInPlace, "%s is no longer asked for", gone)
	}
	return changes
}
