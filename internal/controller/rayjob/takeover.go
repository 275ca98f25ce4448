package rayjob

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// LeftByKubeRay implements takeover.Rules. KubeRay never sets observedGeneration.
func (*reconciler) LeftByKubeRay(_ context.Context, job *apiclient.RayJob) (left, settled bool, err error) {
	state := job.Status.JobDeploymentStatus
	ignoresSuspend := state == rayv1.JobDeploymentWaiting && job.Spec.Suspend
	settled = rayspec.JobOver(state) || ignoresSuspend
	return state != "" && job.Status.ObservedGeneration <= 0, settled, nil
}

// Revision implements takeover.Rules. It leaves out suspend and jobId for a job under way: Kueue and
// clients write them to move it on.
func (*reconciler) Revision(job *apiclient.RayJob, settled bool) string {
	if settled {
		return fmt.Sprint(job.Generation)
	}
	spec := job.Spec.DeepCopy()
	spec.Suspend, spec.JobID = false, ""
	if cluster := spec.RayClusterSpec; cluster != nil && len(cluster.WorkerGroupSpecs) == 0 {
		cluster.WorkerGroupSpecs = nil // Our CRD fills in an empty list, and KubeRay's does not.
	}
	text, _ := json.Marshal(spec) // API types always encode.
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

// postpone notes a step that waits for the next edit of the spec.
func (p *planner) postpone(step string) { p.deferred = append(p.deferred, step) }

// settledByKubeRay reports whether KubeRay had done all that it would for the present spec.
func (o *observation) settledByKubeRay() bool { return o.inherited != nil && o.inherited.Settled }

// keepRefused leaves a job that KubeRay refused as it is. Nobody expects it to start by itself.
func (p *planner) keepRefused() {
	p.setCause(rayv1.ReasonInvalidSpec, "KubeRay refused the job: "+diagnose.Quote(p.status.Message))
	p.cause.Fix = "Edit its spec to have it checked again."
	if !p.invalid() {
		p.postpone("starting the job")
	}
}

// launchedByKubeRay reports whether a submitter that no attempt of ours has launched may be at work,
// though the status says Initializing. KubeRay's sidecar waits for no signal.
func (o *observation) launchedByKubeRay() bool {
	switch {
	case o.attempt != nil || o.cluster == nil:
		return false
	case o.mode() != rayv1.SidecarMode:
		return o.submitter.launched
	}
	isSignal := func(volume corev1.Volume) bool { return volume.Name == desired.SubmitterVolume }
	ourSidecar := slices.ContainsFunc(o.cluster.Spec.HeadGroupSpec.Template.Spec.Volumes, isSignal)
	return !ourSidecar && o.head != nil && (diagnose.PodReady(o.head) || o.submitter.ended)
}

// neverSubmitted reports whether KubeRay stopped between storing Running and sending its request:
// Ray does not know the job, and no other run of a head can have had it.
func (o *observation) neverSubmitted() bool {
	status := &o.job.Status
	reachedRay := status.JobStatus != "" || o.reply.job != nil || o.reply.everKnown
	if o.inherited == nil || o.mode() != rayv1.HTTPMode || reachedRay || diagnose.Restarts(o.head) > 0 {
		return false
	}
	earliest := status.StartTime
	if o.ownedCluster {
		earliest = o.cluster.Status.StateTransitionTimes[rayv1.ClusterReady]
	}
	return earliest != nil && !o.head.CreationTimestamp.After(earliest.Time)
}
