package rayjob

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

func (p *pass) newCluster() *rayv1.RayCluster {
	cluster := desired.JobCluster(p.job, p.job.Status.RayClusterName, p.options)
	gang.MarkJobCluster(cluster, p.job, p.options)
	return cluster
}

func (p *pass) newSubmitter() *batchv1.Job {
	submitter := desired.SubmitterJob(p.job, p.cluster, p.attempt.Session, p.options)
	gang.MarkSubmitter(submitter, p.job, p.cluster, p.options)
	return submitter
}

// keepGang keeps the job's own PodGroup, and reports whether its cluster and submitter may be created.
func (p *pass) keepGang(ctx context.Context, plan plan) (mayStart bool) {
	if gang.Scheduler(p.options) != gang.Volcano || p.job.DeletionTimestamp != nil || plan.removeSelf {
		return true
	}
	parts := p.gangParts(plan)
	group, _ := gang.JobGroup(p.job, parts, p.options)
	if parts.Cluster == nil && !parts.Submitter {
		have := children.Blank(group.Object)
		if p.client.Fresh(ctx, client.ObjectKeyFromObject(group.Object), have) != nil || !metav1.IsControlledBy(have, p.job) {
			return true
		}
		// A finished job's stays, empty. Another attempt takes its turn in the queue with a new one.
		if !finished(p.job.Status.JobDeploymentStatus) {
			p.remove(ctx, "PodGroup", have)
			return true
		}
	} else if p.invalid != nil {
		return true // The PodGroup stays as the last valid manifest had it.
	}
	before := len(p.blocked)
	p.try(ctx, "FailedToCreatePodGroup", "cannot keep PodGroup "+group.Object.GetName()+" ("+group.Object.GetAPIVersion()+")", func() error {
		_, err := children.EnsurePartial(ctx, p.client, group)
		return err
	})
	return len(p.blocked) == before
}

func (p *pass) gangParts(plan plan) (parts gang.Parts) {
	if plan.createCluster {
		parts.Cluster = p.newCluster()
	} else if p.ownedCluster && p.cluster != nil {
		parts.Cluster, parts.Outside = p.cluster, p.head != nil && gang.Outside(p.head, p.options)
	}
	state := p.job.Status.JobDeploymentStatus
	underWay := state == rayv1.JobDeploymentInitializing || state == rayv1.JobDeploymentRunning
	parts.Submitter = underWay && p.mode() == rayv1.K8sJobMode && (parts.Cluster != nil || p.attempt != nil)
	return parts
}

// holdsGang reports whether a finished job's PodGroup has yet to be emptied. It reads only the cache.
func (r *reconciler) holdsGang(ctx context.Context, job *rayv1.RayJob) bool {
	if gang.Scheduler(r.options) != gang.Volcano {
		return false
	}
	want, _ := gang.JobGroup(job, gang.Parts{}, r.options)
	have := children.Blank(want.Object).(*unstructured.Unstructured)
	if r.client.Get(ctx, client.ObjectKeyFromObject(want.Object), have, cache.NoWait) != nil || !metav1.IsControlledBy(have, job) {
		return false
	}
	members, _, _ := unstructured.NestedInt64(have.Object, "spec", "minMember")
	return members > 0
}
