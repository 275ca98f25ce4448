package rayjob

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const kindRayJob = "RayJob"

// takeOver records that KubeRay ran the job, and drops the record after an edit. If it writes, the
// next pass goes on.
func (r *reconciler) takeOver(ctx context.Context, job *apiclient.RayJob) (wrote bool, err error) {
	switch record, state := takeover.Of(job, kindRayJob), job.Status.JobDeploymentStatus; {
	case job.DeletionTimestamp != nil:
	case record == nil && state != "" && job.Status.ObservedGeneration <= 0: // KubeRay never sets that.
		settled := finished(state) || state == rayv1.JobDeploymentValidationFailed || (state == rayv1.JobDeploymentWaiting && job.Spec.Suspend)
		return true, takeover.Store(ctx, r.client, job, &takeover.Record{Kind: kindRayJob, Spec: edition(&job.RayJob, settled), Settled: settled})
	case record != nil && record.Spec != edition(&job.RayJob, record.Settled):
		return true, takeover.Store(ctx, r.client, job, nil)
	}
	return false, nil
}

// edition leaves out, for a job under way, the two fields that are written to move it on.
func edition(job *rayv1.RayJob, settled bool) string {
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

// recall puts back what KubeRay's CRD prunes from the status, which would else be written in every pass.
func (p *pass) recall() {
	if written, known := p.memory.Written.(*rayv1.RayJobStatus); known && len(p.object.Status.Conditions) == 0 {
		p.object.Status.Conditions, p.object.Status.LastFailure = written.Conditions, written.LastFailure
	}
}

// keepHeadService leaves KubeRay's as it is.
func (p *pass) keepHeadService(ctx context.Context) {
	want := desired.JobHeadService(p.job, p.cluster, p.options)
	if p.inherited != nil {
		before := len(p.blocked)
		p.try(ctx, "FailedToGetService", "cannot read Service "+want.Name, func() (err error) {
			want, _, err = children.AsFound(ctx, p.client, want)
			return err
		})
		if len(p.blocked) > before {
			return
		}
	}
	p.create(ctx, "Service", want)
}

func (m *machine) postpone(step string) { m.deferred = append(m.deferred, step) }

func (m *machine) showDeferred() {
	takeover.Show(m.conditions(), m.deferred)
}

// settledByKubeRay reports whether KubeRay had done all that it would for the present spec.
func (f *facts) settledByKubeRay() bool { return f.inherited != nil && f.inherited.Settled }

// keepRefused leaves a job that KubeRay gave up. Nobody expects it to start by itself.
func (m *machine) keepRefused() {
	m.because(rayv1.ReasonInvalidSpec, "KubeRay refused the job: "+diagnose.Quote(m.status.Message), "Edit its spec to have it checked again.")
	if m.invalid == nil {
		m.postpone("starting the job")
	}
}

// launchedByKubeRay reports whether a submitter that no attempt of ours has launched may be at work,
// though the status says Initializing. KubeRay's sidecar waits for no signal.
func (f *facts) launchedByKubeRay() bool {
	switch {
	case f.attempt != nil || f.cluster == nil:
		return false
	case f.mode() != rayv1.SidecarMode:
		return f.submitter.exists
	}
	return f.head != nil && (diagnose.PodReady(f.head) || f.submitter.ended) &&
		!slices.ContainsFunc(f.cluster.Spec.HeadGroupSpec.Template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == desired.SubmitterVolume })
}

// neverSubmitted reports whether KubeRay stopped between storing Running and sending its request:
// Ray does not know the job, and no other run of a head can have had it.
func (f *facts) neverSubmitted() bool {
	status := &f.job.Status
	if f.inherited == nil || f.mode() != rayv1.HTTPMode || status.JobStatus != "" || f.word.job != nil || f.word.knew || restarts(f.head) > 0 {
		return false
	}
	earliest := status.StartTime
	if f.ownedCluster {
		earliest = f.cluster.Status.StateTransitionTimes[rayv1.ClusterReady]
	}
	return earliest != nil && !f.head.CreationTimestamp.After(earliest.Time)
}

// headGoneForGood reports whether the cluster has lost a head that is never replaced.
func (f *facts) headGoneForGood() bool {
	ready := meta.FindStatusCondition(f.cluster.Status.Conditions, rayv1.ConditionReady)
	return ready != nil && ready.Reason == rayv1.ReasonHeadLost
}
