package rayjob

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func (r *reconciler) observe(ctx context.Context, pass *reconcile.Pass, job *apiclient.RayJob) (seen observation, err error) {
	seen = newObservation(job, r.Options)
	seen.clusterSuffix = rand.String(desired.SuffixLength)
	seen.jobIDSuffix = rand.String(desired.SuffixLength)
	if err := r.observeCluster(ctx, &seen); err != nil {
		return seen, fmt.Errorf("reading the job's cluster: %w", err)
	}
	seen.standing, err = r.observeQueue(ctx, &seen)
	if err != nil {
		return seen, fmt.Errorf("reading the cluster that the job selects: %w", err)
	}
	seen.submitter, err = r.observeSubmitter(ctx, pass, &seen)
	if err != nil {
		return seen, fmt.Errorf("reading the job's submitter: %w", err)
	}
	switch job.Status.JobDeploymentStatus {
	case rayv1.JobDeploymentRetrying, rayv1.JobDeploymentSuspending:
		seen.oldHead = r.oldHead(ctx, &seen)
	default:
		seen.service = r.headService(ctx, &seen)
	}
	seen.strayClusters = r.strayClusters(ctx, pass, job)
	seen.reply, err = r.askRay(&seen, pass.Now)
	return seen, err
}

// observeCluster fills in the cluster and its head.
func (r *reconciler) observeCluster(ctx context.Context, seen *observation) error {
	job := seen.job
	key := children.Key(job, job.Status.RayClusterName)
	if job.Status.JobDeploymentStatus == rayv1.JobDeploymentQueued {
		key.Name = "" // Only its turn wakes a job that waits, and no change of the cluster's status.
	}
	r.users.set(client.ObjectKeyFromObject(job), key.Name)
	if key.Name == "" {
		return nil
	}
	cluster := &apiclient.RayCluster{}
	err := r.read(ctx, key, cluster, seen.absenceEndsAttempt())
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	shared := key.Name == sharedCluster(job)
	seen.storedCluster = cluster
	seen.ownedCluster = metav1.IsControlledBy(cluster, job)
	seen.orphanCluster = seen.restored && !shared && orphanOf(job, cluster)
	// An attempt keeps its cluster through an edit of clusterSelector.
	mayUse := seen.ownedCluster || shared || seen.attempt != nil
	if !mayUse || cluster.DeletionTimestamp != nil {
		return nil
	}
	seen.cluster = &cluster.RayCluster
	seen.head, err = r.head(ctx, seen)
	if seen.head != nil {
		seen.cluster = desired.AsStarted(seen.cluster, seen.head)
	}
	seen.dashboardURL = desired.DashboardURL(seen.cluster, r.Options)
	return err
}

// read gets a child. With confirm, only the API server can say that it is absent.
func (r *reconciler) read(ctx context.Context, key client.ObjectKey, child client.Object, confirm bool) error {
	if confirm {
		return r.Client.Find(ctx, key, child)
	}
	return r.Client.Fresh(ctx, key, child)
}

// head returns the attempt's head Pod, or before that the cluster's, or nil.
func (r *reconciler) head(ctx context.Context, seen *observation) (*corev1.Pod, error) {
	key := children.Key(seen.job, seen.cluster.Status.Head.PodName)
	if seen.attempt != nil {
		key.Name = seen.attempt.Head
	}
	head := &corev1.Pod{}
	err := r.Client.Get(ctx, key, head)
	seemsGone := client.IgnoreNotFound(err) == nil && seen.attempt != nil && head.UID != seen.attempt.HeadUID
	if seemsGone && seen.absenceEndsAttempt() {
		head = &corev1.Pod{}
		err = r.Client.Live.Get(ctx, key, head)
	}
	if err != nil || !metav1.IsControlledBy(head, seen.cluster) {
		return nil, client.IgnoreNotFound(err)
	}
	return head, nil
}

// oldHead returns the last attempt's head, if it still runs and the next would share its storage.
func (r *reconciler) oldHead(ctx context.Context, seen *observation) *corev1.Pod {
	key := children.Key(seen.job, seen.job.Status.RayClusterStatus.Head.PodName)
	head := &corev1.Pod{}
	if sharedCluster(seen.job) != "" {
		return nil
	}
	if r.Client.Get(ctx, key, head) != nil || diagnose.PodDead(head) || !desired.MayShareStorage(seen.newCluster(r.Options)) {
		return nil
	}
	return head
}

// headService returns the job's own head Service, or one that a restore left for it, or nil.
func (r *reconciler) headService(ctx context.Context, seen *observation) *corev1.Service {
	key := children.Key(seen.job, desired.JobHeadServiceName(seen.job))
	service := &corev1.Service{}
	if r.Client.Get(ctx, key, service) != nil {
		return nil
	}
	if metav1.IsControlledBy(service, seen.job) || (seen.restored && orphanOf(seen.job, service)) {
		return service
	}
	return nil
}

// strayClusters returns the clusters that the job controls, but its status does not name.
func (r *reconciler) strayClusters(ctx context.Context, pass *reconcile.Pass, job *apiclient.RayJob) (strays []*apiclient.RayCluster) {
	var clusters []apiclient.RayCluster
	pass.Request(ctx, "cannot list the job's clusters", "FailedToListRayClusters", func() (err error) {
		clusters, err = r.controlledClusters(ctx, job)
		return err
	})
	for i := range clusters {
		if clusters[i].Name != job.Status.RayClusterName {
			strays = append(strays, &clusters[i])
		}
	}
	if len(strays) == 0 || job.Status.JobDeploymentStatus == "" {
		return nil
	}
	// To a stale copy of the job, the next attempt's cluster would look like a stray.
	var live apiclient.RayJob
	err := r.Client.Live.Get(ctx, client.ObjectKeyFromObject(job), &live)
	if err != nil || live.Status.RayClusterName != job.Status.RayClusterName {
		return nil
	}
	return strays
}

// controlledClusters returns clusters that share memory with the cache, and so must not be changed.
func (r *reconciler) controlledClusters(ctx context.Context, job client.Object, more ...client.ListOption) ([]apiclient.RayCluster, error) {
	var list apiclient.RayClusterList
	err := r.Client.List(ctx, &list, append(more, cache.ChildrenOf(job), client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// askRay never waits: it passes the query to the job's follower, and returns its latest reply, or nil.
func (r *reconciler) askRay(seen *observation, now time.Time) (_ *reply, err error) {
	key := client.ObjectKeyFromObject(seen.job)
	if !seen.asksRay() {
		r.followers.Stop(key)
		return nil, nil
	}
	q := seen.query(now)
	var submission []byte
	if seen.submitsOverHTTP(q) {
		submission, err = desired.JobRequest(seen.job, q.jobID)
		if err != nil {
			return nil, fmt.Errorf("writing the request to Ray: %w", err)
		}
	}
	start := func() raywatch.Task[[]byte, reply] {
		head := r.Heads.Head(seen.cluster, seen.head)
		return &follower{query: q, head: head, jobs: head.Jobs(q.address, ray.Polled()), clock: r.Clock}
	}
	latest, replied := r.followers.Watch(key, fmt.Sprint(seen.job.UID, q), submission, start)
	if !replied {
		return nil, nil
	}
	return &latest, nil
}
