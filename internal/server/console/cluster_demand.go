package console

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/a-h/templ"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// A chart goes back to the cluster's first point, within these bounds.
const shortestChart, longestChart = time.Minute, 6 * time.Hour

// shownDecisions is the most that the autoscaler's card lists.
const shownDecisions = 6

// decisions has, by autoscaler, the reasons of the events that tell what it did. Ray's sidecar writes none, so the
// operator's word on the Pods stands in.
var decisions = map[string][]string{
	rayv1.AutoscalerNative:  {"ScaledUp", "ScaledDown", "ReplicasRestored"},
	rayv1.AutoscalerSidecar: {"CreatedWorkerPod", "DeletedWorkerPod"},
}

// demand asks the history just once for each page, about the time before the index began to watch.
func (v *visit) demand() func(context.Context, *object) (templ.Component, error) {
	var recorded []live.Point
	var once sync.Once
	return func(ctx context.Context, o *object) (templ.Component, error) {
		unasked := v.askDemand(ctx, o)
		trend := v.index.Trend(o.UID)
		once.Do(func() {
			if len(trend.Workers) > 0 && time.Unix(trend.Workers[0].Unix, 0).Sub(o.Created) > unwatched {
				recorded = workersBefore(v.recordedPods(ctx, o), trend.Workers[0].Unix)
			}
		})
		trend.Workers = slices.Concat(recorded, trend.Workers)
		return pages.Columns(charts(trend, unasked), v.autoscaler(ctx, o)), nil
	}
}

// recordedPods returns those of the cluster's latest session, or none if the history does not give them.
func (v *visit) recordedPods(ctx context.Context, o *object) []*record.Pod {
	ctx, cancel := context.WithTimeout(ctx, rayTimeout)
	defer cancel()
	past, err := v.recordOf(ctx, o)
	if err != nil {
		return nil
	}
	defer past.Close()
	details, _ := past.Details(ctx)
	return details.Pods
}

// workersBefore counts a worker as wanted from the creation of its Pod, and as ready from the start of Ray in it.
func workersBefore(pods []*record.Pod, unix int64) (points []live.Point) {
	steps := map[int64]live.Point{}
	step := func(at time.Time, have, asked float32) {
		if !at.IsZero() && at.Unix() < unix {
			steps[at.Unix()] = live.Point{Have: steps[at.Unix()].Have + have, Asked: steps[at.Unix()].Asked + asked}
		}
	}
	for _, pod := range pods {
		if pod.Head {
			step(pod.Start, 0, 0)
			continue
		}
		step(pod.Start, 0, 1)
		step(pod.End, 0, -1)
		if len(pod.Runs) > 0 {
			step(pod.Runs[0].Start, 1, 0)
			step(pod.End, -1, 0)
		}
	}
	var sum live.Point
	for _, at := range slices.Sorted(maps.Keys(steps)) {
		sum = live.Point{Unix: at, Have: sum.Have + steps[at].Have, Asked: sum.Asked + steps[at].Asked}
		points = append(points, sum)
	}
	return points
}

// charts leaves out the CPUs if Ray could not be asked, for the reason unasked.
func charts(trend live.Trend, unasked error) templ.Component {
	now := time.Now()
	from := now.Add(-shortestChart)
	if len(trend.Workers) > 0 {
		from = now.Add(-min(max(now.Sub(time.Unix(trend.Workers[0].Unix, 0)), shortestChart), longestChart))
	}
	workers := pages.Chart{Title: "Workers", Have: "ready", Asked: "wanted", Points: trend.Workers, From: from, Until: now}.Show()
	// What others have asked Ray is shown only to somebody who may ask it too.
	cpus := pages.Chart{
		Title: "CPUs", Have: "reserved", Asked: "in demand", Points: trend.CPUs, From: from, Until: now, Holds: 3 * unwatched,
	}.Show()
	if unasked != nil {
		cpus = footnote("Ray's demand is not known. " + problemOf(unasked).text)
	}
	return pages.Card("Demand and workers", workers, cpus)
}

// head finds that of a RayCluster, RayJob or RayService.
func (v *visit) head(ctx context.Context, o client.Object) (*portforward.Head, error) {
	head, why, err := portforward.FindHead(ctx, v.client, o)
	if head == nil && err == nil {
		err = errors.New(why)
	}
	return head, err
}

// askDemand adds a point to the cluster's trend.
func (v *visit) askDemand(ctx context.Context, o *object) error {
	ctx, cancel := context.WithTimeout(ctx, rayTimeout)
	defer cancel()
	head, err := v.head(ctx, o.cluster)
	if err != nil {
		return err
	}
	// The refusal would reach the person through gRPC, which garbles it.
	if err := (portforward.Pods{Server: v.session.Config}).Check(ctx, head.Pod); err != nil {
		return err
	}
	gcs, err := v.ray.GCS(ctx, head)
	if err != nil {
		return err
	}
	defer gcs.Close()
	state, err := gcs.State(ctx)
	if err == nil {
		v.index.NoteCPUs(o.UID, state.Reserved("CPU"), waitingCPUs(state))
	}
	return err
}

func waitingCPUs(state *ray.State) (cpus float64) {
	for _, demand := range state.Demands {
		cpus += demand.Resources["CPU"] * float64(demand.Count)
	}
	for _, gang := range state.Gangs {
		for _, bundle := range gang.Bundles {
			cpus += bundle.Resources["CPU"]
		}
	}
	return cpus
}

// autoscaler is nil for a cluster that has none.
func (v *visit) autoscaler(ctx context.Context, o *object) templ.Component {
	mode := rayspec.AutoscalerMode(o.cluster)
	if mode == "" {
		return nil
	}
	var health templ.Component
	if c := meta.FindStatusCondition(o.cluster.Status.Conditions, rayv1.ConditionAutoscalerReady); c != nil {
		tone := pages.Good
		if c.Reason != rayv1.ReasonAutoscaling {
			tone = pages.Wary
		}
		health = pages.Paragraph(pages.Badge(tone, c.Reason), pages.Muted(c.Message))
	}
	events, err := v.eventsOf(ctx, o, ownEvents(o))
	if err != nil {
		return pages.Card("The autoscaler's decisions", health, footnote(problemOf(err).text))
	}
	events = latestFirst(slices.DeleteFunc(events, func(e record.Event) bool { return !slices.Contains(decisions[mode], e.Reason) }))
	table := pages.NewTable("It has changed nothing within the last hour.", "When", "Decision")
	for _, e := range events[:min(len(events), shownDecisions)] {
		table.Add(pages.Ago(e.Time), pages.Message(sentence(e.Message)))
	}
	return pages.Card("The autoscaler's decisions", health, table.Show())
}
