package rayjob

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/rayjob/slots"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const kindRayJob = "RayJob"

// Settings are the operator's settings for jobs.
type Settings struct {
	// StatusTimeout is how long a dashboard may fail before its job does.
	StatusTimeout time.Duration
	// SubmitterGrace is how long a submitter may outlast its job.
	SubmitterGrace time.Duration
	// DeleteJobs makes shutdownAfterJobFinishes delete the RayJob, not just its cluster.
	DeleteJobs bool
}

// DefaultSettings are KubeRay's.
func DefaultSettings() Settings {
	return Settings{StatusTimeout: 5 * time.Minute, SubmitterGrace: 5 * time.Minute}
}

type reconciler struct {
	reconcile.Shared
	settings  Settings
	followers raywatch.Pool[[]byte, reply]
	users     clusterUsers
	slots     slots.Book
}

// Setup adds the controller.
func Setup(s reconcile.Shared, settings Settings) error {
	s.Clock = cmp.Or[clock.PassiveClock](s.Clock, clock.RealClock{})
	r := &reconciler{Shared: s, settings: settings, users: newClusterUsers()}
	wakeUsers := handler.EnqueueRequestsFromMapFunc(r.users.requests)
	return reconcile.Add(s, r,
		s.Watches.Children(kindRayJob, &corev1.Pod{}),
		s.Watches.Kind(&apiclient.RayCluster{}, wakeUsers),
		s.Watches.Kind(&corev1.Pod{}, wakeUsers),
		s.Watches.Kind(&apiclient.RayJob{}, r.slots.JobEvents(s.Watches)),
		s.Watches.Kind(&apiclient.RayCluster{}, r.slots.ClusterEvents()),
		&r.followers,
	)
}

// Manages implements reconcile.Controller.
func (*reconciler) Manages(job *apiclient.RayJob) bool { return rayv1.ManagedHere(job.Spec.ManagedBy) }

// Release implements reconcile.Controller.
func (r *reconciler) Release(_ context.Context, key client.ObjectKey, _ *apiclient.RayJob) error {
	r.users.set(key, "")
	r.followers.Stop(key)
	return nil
}

// Reconcile implements reconcile.Controller.
func (r *reconciler) Reconcile(ctx context.Context, pass *reconcile.Pass, job *apiclient.RayJob) error {
	seen, err := r.observe(ctx, pass, job)
	if err != nil {
		return err
	}
	w := writer{pass: pass, job: job, options: r.Options}
	for {
		plan := makePlan(seen, r.settings, r.Options, pass.Now)
		var stored *rayv1.RayJobStatus
		proceed, err := w.apply(ctx, seen, plan)
		if proceed {
			stored, err = report(ctx, pass, seen, plan)
		}
		if stored == nil || !finishes(&job.Status, stored) {
			pass.WakeAt(plan.due)
			return err
		}
		// The result is stored, so a second round cleans up without waiting for the watch to show it.
		job.Status, seen.reply = *stored, nil
	}
}

// finishes reports whether a new status gives a job its result. That of a restored job does not
// count, since its children have not been observed yet.
func finishes(old, status *rayv1.RayJobStatus) bool {
	return old.JobDeploymentStatus != "" && !rayspec.JobFinished(old.JobDeploymentStatus) && rayspec.JobFinished(status.JobDeploymentStatus)
}
