package console

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/queue"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

// shownPods is the most that a cluster's page lists. Those that are not ready come first.
const shownPods = 100

func (v *visit) clusterParts(o *object) []part {
	jobs := v.about(o, "queue", 0, v.clusterQueue)
	jobs.version = v.versionOf(live.KindJob)
	return []part{
		v.about(o, "facts", 0, clusterFacts),
		slow(v.about(o, "demand", unwatched, v.demand()), pages.Card("Demand and workers", pages.Loading("Asking Ray…"))),
		v.about(o, "pods", unwatched, v.groupsAndPods),
		jobs,
		slow(v.about(o, "sessions", time.Minute, v.earlierSessions), templ.NopComponent),
	}
}

func clusterFacts(_ context.Context, o *object) (templ.Component, error) {
	c, size := o.cluster, rayspec.Totals(o.cluster)
	facts := pages.Card("", pages.Facts(
		pages.Is("Ray", pages.Text(c.Spec.RayVersion)),
		pages.Is("Workers ready", pages.Text(fmt.Sprintf("%d of %d", o.Ready, o.Wanted))),
		pages.Is("CPUs", pages.Text(pages.Amount(size.CPU.AsApproximateFloat64()))),
		pages.Is("GPUs", pages.Text(size.GPU.String())),
		pages.Is("Memory", pages.Text(size.Memory.String())),
		pages.Is("Autoscaler", pages.Text(cmp.Or(rayspec.AutoscalerMode(c), "none"))),
		pages.Is("Idle for", pages.Span(o.Start, time.Time{})),
		pages.Is("Belongs to", ownerLink(o.Namespace, o.Owner)),
		pages.Is("Head Service", pages.Code(c.Status.Head.ServiceName)),
		pages.Is("Created", pages.Ago(o.Created)),
	))
	return pages.Stack(facts, rollout(c.Status.Conditions)), nil
}

// rollout shows how far an edit has reached the Pods, or is nil once it has reached them all.
func rollout(conditions []metav1.Condition) templ.Component {
	table := pages.NewTable("", "Step", "Since", "Progress")
	add := func(step string, tone pages.Tone, c *metav1.Condition) {
		table.Add(pages.Badge(tone, step), pages.Ago(c.LastTransitionTime.Time), pages.Message(sentence(c.Message)))
	}
	if c := meta.FindStatusCondition(conditions, rayv1.ConditionUpToDate); c != nil && c.Status == metav1.ConditionFalse {
		add("Outdated", pages.Wary, c)
	}
	replacing := []string{rayv1.ReasonRollingOut, rayv1.ReasonHeadUpdatePending, rayv1.ReasonRecreating}
	if c := meta.FindStatusCondition(conditions, rayv1.ConditionReady); c != nil && slices.Contains(replacing, c.Reason) {
		add("Replacing", pages.Busy, c)
	}
	if c := diagnose.FirstTrue(conditions, rayv1.ConditionDraining); c != nil {
		add("Draining", pages.Busy, c)
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return pages.Card("Rollout", table.Show())
}

func (v *visit) podsOf(ctx context.Context, namespace, cluster string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := v.client.List(ctx, &pods, client.InNamespace(namespace),
		client.MatchingLabels{rayv1.LabelCluster: cluster, rayv1.LabelIsRayNode: "yes"})
	return pods.Items, err
}

func (v *visit) groupsAndPods(ctx context.Context, o *object) (templ.Component, error) {
	pods, err := v.podsOf(ctx, o.Namespace, o.Name)
	if err != nil {
		return nil, err
	}
	groups := groupTable(o, pods, v.may(ctx, "patch", o.Kind, o.Namespace, o.Name))
	var more string
	if len(pods) > shownPods {
		more = fmt.Sprintf("There are %d more, and any that is not ready comes first.", len(pods)-shownPods)
	}
	return pages.Stack(pages.Card("Groups", groups.Show()), pages.Card("Pods", podTable(o, pods).Show(), footnote(more))), nil
}

func groupTable(o *object, pods []corev1.Pod, mayScale bool) *pages.Table {
	ready := map[string]int{}
	for i := range pods {
		if diagnose.PodWorks(&pods[i]) {
			ready[pods[i].Labels[rayv1.LabelGroup]]++
		}
	}
	table := pages.NewTable("", "Group", "Pods ready", "Replicas", "Each Pod", "Image", "Action")
	add := func(title, name string, wanted int, bounds string, template *corev1.PodSpec, action templ.Component) {
		image := ""
		if rayspec.Suspended(o.cluster) {
			wanted = 0
		}
		if len(template.Containers) > 0 {
			image = template.Containers[0].Image
		}
		table.Add(pages.Text(title), countBar(ready[name], wanted), pages.Text(bounds),
			pages.Text(sizeOf(template)), pages.Code(image), action)
	}
	add("head", rayv1.HeadGroupName, 1, "", &o.cluster.Spec.HeadGroupSpec.Template.Spec, templ.NopComponent)
	for i := range o.cluster.Spec.WorkerGroupSpecs {
		g, scale := &o.cluster.Spec.WorkerGroupSpecs[i], templ.Component(templ.NopComponent)
		if mayScale {
			scale = pages.Button{Label: "Scale", Way: pages.Asks, Address: pages.With(o.address("scale"), "group", g.GroupName)}.Show()
		}
		bounds := fmt.Sprintf("%d to %d", rayspec.MinReplicas(g), rayspec.MaxReplicas(g))
		if rayspec.MaxReplicas(g) == math.MaxInt32 {
			bounds = fmt.Sprintf("%d or more", rayspec.MinReplicas(g))
		}
		add(g.GroupName, g.GroupName, int(rayspec.Replicas(g))*int(rayspec.Hosts(g)), bounds, &g.Template.Spec, scale)
	}
	return table
}

func countBar(have, wanted int) templ.Component {
	tone := pages.Good
	if have < wanted {
		tone = pages.Wary
	}
	return pages.Bar(tone, float64(have), float64(wanted), fmt.Sprint(have, " of ", wanted))
}

func sizeOf(pod *corev1.PodSpec) string {
	size := rayspec.PodTotals(pod)
	amounts := []string{pages.Amount(size.CPU.AsApproximateFloat64()) + " CPU", size.Memory.String()}
	if !size.GPU.IsZero() {
		amounts = append(amounts, size.GPU.String()+" GPU")
	}
	if !size.TPU.IsZero() {
		amounts = append(amounts, size.TPU.String()+" TPU")
	}
	return strings.Join(amounts, ", ")
}

func podTable(o *object, pods []corev1.Pod) *pages.Table {
	rank := func(pod *corev1.Pod) int {
		switch {
		case pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead:
			return 0
		case !diagnose.PodWorks(pod):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return rank(&a) - rank(&b) })
	table := pages.NewTable("The cluster has no Pods.", "Pod", "State", "Node", "Restarts", "Created", "Why")
	for i := range pods[:min(len(pods), shownPods)] {
		pod, state, cause := &pods[i], live.Ready, diagnose.Finding{}
		if !diagnose.PodWorks(pod) {
			state, cause = live.Starting, diagnose.Pod(pod)
		}
		if pod.DeletionTimestamp != nil {
			state = live.Deleting
		} else if cause.Reason != "" && cause.Fault() {
			state = live.Failing
		}
		table.Add(pages.Text(pod.Name), pages.State(state), pages.Text(pod.Spec.NodeName), pages.Text(fmt.Sprint(diagnose.Restarts(pod))),
			pages.Ago(pod.CreationTimestamp.Time), pages.Cause(cause.Reason, o.secrets.Text(cause.Message)))
	}
	return table
}

// jobsOn returns the RayJobs that have not ended and that use a cluster: those that run, and then the queue in its order.
func (v *visit) jobsOn(ctx context.Context, o *object) ([]*live.Row, error) {
	seen, err := v.see(ctx, live.KindJob, o.Namespace)
	if err != nil {
		return nil, err
	}
	rows := seen.where(func(row *live.Row) bool { return row.Cluster == o.Name && !row.Over() && row.State != live.Suspended })
	queued := slices.DeleteFunc(slices.Clone(rows), func(row *live.Row) bool { return !waits(row) })
	slices.SortFunc(queued, func(a, b *live.Row) int { return queue.Compare(*a.Entry, *b.Entry) })
	return append(slices.DeleteFunc(rows, waits), queued...), nil
}

func waits(job *live.Row) bool { return job.State == live.Queued && job.Entry != nil }

func (v *visit) clusterQueue(ctx context.Context, o *object) (templ.Component, error) {
	rows, err := v.jobsOn(ctx, o)
	if err != nil {
		return pages.Card("Queue", footnote(problemOf(err).text)), nil
	}
	running := len(slices.DeleteFunc(slices.Clone(rows), waits))
	place := column{title: "Place", cell: func(row *live.Row) templ.Component {
		if !waits(row) {
			return templ.NopComponent
		}
		return pages.Text(fmt.Sprint("#", slices.Index(rows, row)-running+1))
	}}
	limit := ""
	if slots, limited := queue.Limit(o.cluster.Annotations); limited {
		limit = fmt.Sprintf("The cluster runs %s at a time.", diagnose.Count(slots, "job"))
	}
	shown, more := firstRows(rows)
	table := tableOf(shown, "No RayJob runs or waits here.", nameColumn, stateColumn, place, durationColumn, ageColumn, causeColumn)
	return pages.Card("Queue", table.Show(), more, footnote(limit)), nil
}

// earlierSessions is nil unless the history has any, and lets the person read them.
func (v *visit) earlierSessions(ctx context.Context, o *object) (templ.Component, error) {
	found, _ := v.history.List(ctx, record.Query{Namespace: o.Namespace, Kind: o.Kind, Name: o.Name, Limit: shownRows})
	table := pages.NewTable("", "Session", "Result", "Began", "Lasted", "Why")
	for _, session := range found.Items {
		if !session.Open() {
			table.Add(pages.Link(session.ID, pages.History.Object(o.Namespace, session.ID)), pages.State(live.State(session.Result)),
				pages.Ago(session.Start), pages.Span(session.Start, session.End), pages.Cause(session.Reason, session.Message))
		}
	}
	if len(table.Rows) == 0 {
		return nil, nil
	}
	return pages.Card("Earlier sessions", table.Show()), nil
}
