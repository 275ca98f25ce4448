package autoscaler

import (
	"context"
	"math"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// resendAfter is how often an unchanged report is sent again. Ray warns new drivers only then.
const resendAfter = 5 * time.Second

// reporter sends Ray the autoscaler's report and the groups' limits, when they change. Scaling does not
// depend on them; `ray status`, Ray Data and Ray Train do.
type reporter struct {
	report ray.Report
	config []ray.GroupConfig
	sentAt time.Time
}

func (r *reporter) send(ctx context.Context, gcs *ray.GCS, state *ray.State, report ray.Report, config []ray.GroupConfig, now time.Time) {
	var err error
	if !reflect.DeepEqual(config, r.config) {
		err = gcs.ReportConfig(ctx, config)
		if err == nil {
			r.config = config
		}
	}
	if err == nil && (!reflect.DeepEqual(report, r.report) || now.Sub(r.sentAt) >= resendAfter) {
		r.report, r.sentAt = report, now
		report.Seen = state.Version
		err = gcs.Report(ctx, report)
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot report to the GCS", "error", err)
	}
}

func reportOf(in planner.Input, decision planner.Decision, backOffs []backOffStatus) ray.Report {
	report, stuck := ray.Report{Infeasible: decision.Infeasible}, map[string]int32{}
	for _, group := range in.Groups {
		for _, replica := range group.Replicas {
			switch replica.State {
			case planner.Stuck:
				stuck[group.Name] += int32(group.Hosts)
			case planner.Starting:
				for _, pod := range replica.Pods {
					// Ray 2.39 shows only the IP, which a starting Pod may not have, so its name goes there too.
					node := ray.StartingNode{Group: group.Name, Pod: pod, IP: pod, Details: "starting"}
					report.Starting = append(report.Starting, node)
				}
			default:
			}
		}
	}
	for _, b := range backOffs {
		report.Failures = append(report.Failures, ray.GroupFailure{
			Group: b.group, Reason: b.cause.Message, Count: max(stuck[b.group], 1), Since: b.since,
		})
	}
	return report
}

// configOf returns the shapes and limits of all groups. Ray requires the head's among them.
func configOf(view View, in planner.Input) []ray.GroupConfig {
	head := ray.GroupConfig{Name: rayv1.HeadGroupName, Resources: ray.Resources{}, Max: 1}
	if i := slices.IndexFunc(in.Fixed, func(node ray.Node) bool { return node.Pod == view.Head.Name }); i >= 0 {
		var s shape
		s.learn(in.Fixed[i : i+1])
		head.Resources = s.resources
	}
	config := []ray.GroupConfig{head}
	for _, group := range in.Groups {
		nodes := func(replicas int) int32 { return int32(min(int64(replicas)*int64(group.Hosts), math.MaxInt32)) }
		config = append(config, ray.GroupConfig{Name: group.Name, Resources: group.Shape, Min: nodes(group.Min), Max: nodes(group.Max)})
	}
	return config
}
