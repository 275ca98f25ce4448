package rayjob

import (
	"context"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

func (p *pass) observe(ctx context.Context) error {
	job := &p.object.RayJob
	p.facts = facts{
		Settings: p.settings, job: job, now: p.clock.Now(), attempt: attemptOf(job), restored: restored(job), inherited: takeover.Of(job, kindRayJob),
		suffixes: [2]string{rand.String(desired.SuffixLength), rand.String(desired.SuffixLength)},
	}
	p.judge(p.object, p.options)
	if err := p.observeCluster(ctx); err != nil {
		return fmt.Errorf("reading the job's cluster: %w", err)
	}
	if err := p.observeSubmitter(ctx); err != nil {
		return fmt.Errorf("reading the job's submitter: %w", err)
	}
	p.observeRemains(ctx)
	return p.askRay()
}

func (f *facts) judge(job *apiclient.RayJob, o desired.Options) {
	errs := job.Unreadable
	if len(errs) == 0 {
		errs, f.deferred = takeover.Tolerate(job, validate.JobUnder(f.job, o))
	}
	if len(errs) > 0 {
		f.invalid = new(diagnose.Invalid(errs))
	}
}

func (p *pass) observeCluster(ctx context.Context) error {
	key := client.ObjectKey{Namespace: p.job.Namespace, Name: p.job.Status.RayClusterName}
	p.users.set(client.ObjectKeyFromObject(p.job), key.Name)
	if key.Name == "" {
		return nil
	}
	cluster := &apiclient.RayCluster{}
	err := p.client.Fresh(ctx, key, cluster)
	if apierrors.IsNotFound(err) && p.atStake() {
		err = p.client.Live.Get(ctx, key, cluster)
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	p.clusterObject, p.ownedCluster = cluster, metav1.IsControlledBy(cluster, p.job)
	p.orphanCluster = p.restored && key.Name != sharedCluster(p.job) && orphanOf(p.job, cluster)
	if cluster.DeletionTimestamp != nil || (!p.ownedCluster && key.Name != sharedCluster(p.job) && p.attempt == nil) {
		return nil
	}
	p.cluster, p.dashboardURL = &cluster.RayCluster, desired.DashboardURL(&cluster.RayCluster, p.options)
	return p.observeHead(ctx)
}

func (p *pass) observeHead(ctx context.Context) error {
	key := client.ObjectKey{Namespace: p.job.Namespace, Name: p.cluster.Status.Head.PodName}
	if p.attempt != nil {
		key.Name = p.attempt.Head
	}
	head := &corev1.Pod{}
	err := p.client.Get(ctx, key, head)
	if client.IgnoreNotFound(err) == nil && p.attempt != nil && head.UID != p.attempt.HeadUID && p.atStake() {
		head = &corev1.Pod{}
		err = p.client.Live.Get(ctx, key, head)
	}
	if err == nil && metav1.IsControlledBy(head, p.cluster) {
		p.head, p.cluster = head, desired.AsStarted(p.cluster, head)
		p.dashboardURL = desired.DashboardURL(p.cluster, p.options)
	}
	return client.IgnoreNotFound(err)
}

// atStake reports whether the absence of its cluster or head would end an attempt. The cache's word
// is not enough for that.
func (f *facts) atStake() bool {
	switch status := &f.job.Status; status.JobDeploymentStatus {
	case rayv1.JobDeploymentRunning, rayv1.JobDeploymentWaiting:
		return status.Reason == "" || overdueInRay(status)
	case rayv1.JobDeploymentInitializing:
		return f.attempt != nil
	default:
		return false
	}
}

// observeRemains finds what may be left of an attempt that is over. It reads only the cache.
func (p *pass) observeRemains(ctx context.Context) {
	key := client.ObjectKey{Namespace: p.job.Namespace}
	switch status := &p.job.Status; status.JobDeploymentStatus {
	case rayv1.JobDeploymentRetrying, rayv1.JobDeploymentSuspending:
		head := &corev1.Pod{}
		key.Name = status.RayClusterStatus.Head.PodName
		if p.client.Get(ctx, key, head) == nil && !diagnose.PodDead(head) && desired.MayShareStorage(p.newCluster()) {
			p.oldHead = head
		}
	default:
		service := &corev1.Service{}
		key.Name = desired.JobHeadServiceName(p.job)
		if p.client.Get(ctx, key, service) == nil && (metav1.IsControlledBy(service, p.job) || (p.restored && orphanOf(p.job, service))) {
			p.service = service
		}
	}
}

// asksRay reports whether the job has a question for a head that could answer it.
func (f *facts) asksRay() bool {
	if f.cluster == nil || f.head == nil || f.head.Status.PodIP == "" || (f.attempt != nil && f.attempt.lostHead(f.head) != "") {
		return false
	}
	switch status := &f.job.Status; {
	case f.job.DeletionTimestamp != nil:
		return (f.attempt != nil || status.JobDeploymentStatus == rayv1.JobDeploymentRunning) && !endedInRay(status)
	case finished(status.JobDeploymentStatus):
		return f.attempt != nil && overdueInRay(status)
	case status.JobDeploymentStatus == rayv1.JobDeploymentInitializing:
		return f.attempt == nil && f.usable() && f.mode() != rayv1.InteractiveMode
	default:
		return status.JobDeploymentStatus == rayv1.JobDeploymentRunning
	}
}

// askRay never waits: it passes the question to the job's follower, and takes any answer so far.
func (p *pass) askRay() (err error) {
	key := client.ObjectKeyFromObject(p.job)
	if !p.asksRay() {
		p.followers.Stop(key)
		return nil
	}
	deadline := p.deadline(p.job.Spec.ActiveDeadlineSeconds)
	q := question{
		address: net.JoinHostPort(p.head.Status.PodIP, strconv.Itoa(int(desired.DashboardListenPort(p.cluster)))),
		head:    fmt.Sprint(p.head.UID, restarts(p.head)), jobID: p.job.Status.JobID,
		submitterEnded: p.submitter.ended, last: p.suspendWanted() || (!deadline.IsZero() && !p.now.Before(deadline)),
		tail: p.keepsTail() && !p.suspendWanted() && p.job.Status.Reason == "",
		stop: p.job.DeletionTimestamp != nil || overdueInRay(&p.job.Status), final: finished(p.job.Status.JobDeploymentStatus),
	}
	var request []byte
	if p.attempt != nil {
		q.bound, q.session = true, p.attempt.Session
		if p.attempt.Mode == rayv1.HTTPMode && !p.attempt.Adopted && p.job.Status.JobStatus == "" && p.invalid == nil && !q.last && !q.stop {
			request, err = desired.JobRequest(p.job, q.jobID)
			if err != nil {
				return fmt.Errorf("writing the request to Ray: %w", err)
			}
		}
	}
	if answer, answered := p.followers.Watch(key, fmt.Sprint(p.job.UID, q), request, func() raywatch.Task[[]byte, word] {
		head := p.heads.Head(p.cluster, p.head)
		return &follower{question: q, access: head, jobs: head.Jobs(q.address), clock: p.clock}
	}); answered {
		p.word = &answer
	}
	return nil
}
