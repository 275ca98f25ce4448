package preview

import (
	"bytes"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycronjob"
	"github.com/raykeeper/raykeeper/internal/controller/rayjob"
	"github.com/raykeeper/raykeeper/internal/controller/rayservice"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

func (p prediction) service(live, edited *apiclient.RayService) []Change {
	was := rayservice.Foresee(live, live, p.clusters, p.Options, p.Services, p.now)
	is := rayservice.Foresee(live, edited, p.clusters, p.Options, p.Services, p.now)
	changes := p.released(was.Inherited, is.Inherited)
	same := equality.Semantic.DeepEqual(live.Spec, edited.Spec)
	switch {
	case is.Suspended && !was.Suspended:
		return changes.add(Stop, "it is suspended: its clusters and Services are deleted, and it serves no more")
	case is.Refusal != nil:
		return refusal(is.Refusal)
	case is.TimedOut && !was.TimedOut:
		return changes.add(Stop, "its time to initialize has passed: its cluster is deleted")
	case is.TimedOut && !same:
		return changes.add(Nothing, "it ran out of time to initialize, which is final: delete it, and apply again")
	case is.Suspended && !same:
		return changes.add(NewPodsOnly, "it is suspended: the change takes effect when it is resumed")
	}
	if is.Abandoned != "" {
		changes.add(Stop, "the pending RayCluster %s is given up, and deleted", is.Abandoned)
	}
	active := p.clusters[live.Status.ActiveServiceStatus.RayClusterName]
	switch {
	case is.Reused != "":
		changes = append(changes, change(UpdateInPlace, "RayCluster %s still runs, and gets the traffic back", is.Reused).about("upgrade"))
	case is.NewCluster && active == nil:
		changes.add(NewCluster, "a RayCluster is started")
	case is.NewCluster && rayspec.Incremental(&edited.RayService):
		changes = append(changes, change(NewCluster, "a new RayCluster takes the traffic from %s in steps", active.Name).about("upgrade"))
	case is.NewCluster:
		upgrade := change(NewCluster, "a new RayCluster starts beside %s, and takes the traffic once it serves", active.Name)
		changes = append(changes, upgrade.about("upgrade"))
	case is.Unfit && desired.UpgradeHash(&live.Spec.RayClusterConfig) != desired.UpgradeHash(&edited.Spec.RayClusterConfig):
		changes.add(Nothing,
			"this takes a new cluster, and the upgrade strategy is None: RayCluster %s does not get it", active.Name)
	}
	if is.NewCluster && is.Config != was.Config {
		changes.add(NewPodsOnly, "only the new cluster gets the new Serve config")
	}
	p.deferred = "" // That was the service's own condition, and not its clusters'.
	for _, synced := range is.Synced {
		if is.Config != was.Config {
			changes.add(UpdateInPlace, "RayCluster %s is sent the new Serve config", synced.Name)
		}
		for _, c := range p.cluster(p.clusters[synced.Name], &apiclient.RayCluster{RayCluster: *synced}) {
			c.Message = "RayCluster " + synced.Name + ": " + c.Message
			changes = append(changes, c)
		}
		if ignoresReplicas(&live.Spec.RayClusterConfig, synced, &edited.Spec.RayClusterConfig) {
			changes.add(Nothing, "the autoscaler owns replicas in RayCluster %s: edit minReplicas instead", synced.Name)
		}
	}
	if active != nil {
		before, after := p.routesOf(&live.RayService, &active.RayCluster), p.routesOf(&edited.RayService, &active.RayCluster)
		changes = append(changes, childChanges(before, after)...)
	}
	return changes
}

func ignoresReplicas(was *rayv1.RayClusterSpec, synced *rayv1.RayCluster, is *rayv1.RayClusterSpec) bool {
	before := groupsOf(was)
	return rayspec.Autoscaled(&synced.Spec) && slices.ContainsFunc(is.WorkerGroupSpecs, func(g rayv1.WorkerGroupSpec) bool {
		return before[g.GroupName] != nil && !equality.Semantic.DeepEqual(before[g.GroupName].Replicas, g.Replicas)
	})
}

func (p prediction) job(live, edited *apiclient.RayJob) []Change {
	name := live.Status.RayClusterName
	foresee := func(j *apiclient.RayJob) rayjob.Forecast {
		return rayjob.Foresee(live, j, p.clusters[name], p.pods[name], p.Options, p.Jobs, p.now)
	}
	was, is := foresee(live), foresee(edited)
	changes := p.released(was.Inherited, is.Inherited)
	switch state := is.Status.JobDeploymentStatus; {
	case is.Finished:
		return append(changes, finishedJob(live, edited, is)...)
	case state == rayv1.JobDeploymentSuspending && was.Status.JobDeploymentStatus != state:
		if len(edited.Spec.ClusterSelector) > 0 {
			return changes.add(Stop, "it is suspended: its job is stopped in Ray, and starts afresh when it is resumed")
		}
		return changes.add(Stop, "it is suspended: the attempt ends, and its cluster is deleted")
	case is.Refusal != nil:
		return refusal(is.Refusal)
	case state == was.Status.JobDeploymentStatus && is.Status.RayClusterName != was.Status.RayClusterName:
		changes.add(UpdateInPlace, "it waits for RayCluster %s instead", is.Status.RayClusterName)
	case state == was.Status.JobDeploymentStatus:
	case state == rayv1.JobDeploymentFailed:
		return changes.add(Stop, "the job fails: %s", is.Status.Message)
	case state == rayv1.JobDeploymentInitializing && len(edited.Spec.ClusterSelector) == 0:
		return changes.add(NewCluster, "an attempt starts, on a cluster of its own")
	default:
		return changes.add(UpdateInPlace, "the job goes to %s", state)
	}
	if was.Refusal != nil {
		return changes.add(UpdateInPlace, "the spec is valid again, so the operator goes on with it")
	}
	before := rayjob.FirstAttempt(&live.RayJob, Suffix, Session, p.Options)
	after := rayjob.FirstAttempt(&edited.RayJob, Suffix, Session, p.Options)
	if !equality.Semantic.DeepEqual(before.Cluster, after.Cluster) {
		changes.add(NewPodsOnly, "a job's cluster is never edited: only that of a later attempt gets the change")
	}
	oldRequest, _ := desired.JobRequest(&live.RayJob, live.Spec.JobID) // Both have passed validation.
	newRequest, _ := desired.JobRequest(&edited.RayJob, edited.Spec.JobID)
	switch {
	case bytes.Equal(oldRequest, newRequest) && equality.Semantic.DeepEqual(before.Submitter, after.Submitter):
	case is.Submitted:
		changes.add(NewPodsOnly, "this attempt is under way: only a later one gets the change")
	default:
		changes.add(UpdateInPlace, "the job has not been submitted yet, and will be with the change")
	}
	return changes
}

func finishedJob(live, edited *apiclient.RayJob, is rayjob.Forecast) []Change {
	switch {
	case is.RemoveSelf:
		return []Change{change(Stop, "the RayJob is deleted, with all that it owns")}
	case is.RemoveCluster:
		return []Change{change(Stop, "RayCluster %s is deleted", live.Status.RayClusterName)}
	case is.SuspendWorkers:
		return []Change{change(Scale, "the workers of RayCluster %s are deleted", live.Status.RayClusterName)}
	}
	spec := edited.Spec
	// These fields still take effect after the job has finished.
	spec.ShutdownAfterJobFinishes, spec.TTLSecondsAfterFinished = live.Spec.ShutdownAfterJobFinishes, live.Spec.TTLSecondsAfterFinished
	spec.DeletionStrategy = live.Spec.DeletionStrategy
	if equality.Semantic.DeepEqual(spec, live.Spec) {
		return nil
	}
	return []Change{change(Nothing, "the job has finished, and does not run again: delete it, and apply again")}
}

func (p prediction) cronJob(live, edited *apiclient.RayCronJob) []Change {
	var changes consequences
	was := raycronjob.Foresee(live, live, p.jobs, p.Options.Gates, p.now)
	is := raycronjob.Foresee(live, edited, p.jobs, p.Options.Gates, p.now)
	switch {
	case is.Refusal != nil:
		return refusal(is.Refusal)
	case is.Next.Equal(was.Next):
	case is.Next.IsZero():
		changes.add(UpdateInPlace, "no more RayJobs are created; those that run go on")
	default:
		next := diagnose.Time(is.Next)
		changes = append(changes, change(UpdateInPlace, "the next RayJob is created at %s", next).about("next"))
	}
	if len(is.Deleted) > 0 {
		changes.add(UpdateInPlace, "finished RayJobs are deleted: %s", strings.Join(is.Deleted, ", "))
	}
	if !equality.Semantic.DeepEqual(desired.ScheduledJob(&live.RayCronJob, p.now), desired.ScheduledJob(&edited.RayCronJob, p.now)) {
		changes.add(NewPodsOnly, "RayJobs that exist stay as they are, and later ones get the change")
	}
	return changes
}
