package collect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	jobsAtOnce = 4
	// lateEvents is how long after a job's end its record is written once more, for the events of its clean-up.
	lateEvents     = 10 * time.Second
	submitterLines = 1000
	submitterBytes = 128 << 10
)

// jobRecorder writes a RayJob's record when an attempt begins, when the job ends, and when it is deleted.
type jobRecorder struct {
	*Collector
	queue workqueue.TypedRateLimitingInterface[identity]

	mu sync.Mutex
	// deleted holds the last state of the jobs that have gone, until their records have it.
	deleted map[types.UID]*snapshot
	// written holds the stage at which each job's record was last written, if the job had not ended.
	written map[types.UID]stage
}

// stage is the part of a job's status whose change is worth a write.
type stage struct {
	attempt record.Attempt
	status  rayv1.JobDeploymentStatus
}

func newJobRecorder(c *Collector) *jobRecorder {
	backOff := workqueue.NewTypedItemExponentialFailureRateLimiter[identity](time.Second, time.Minute)
	return &jobRecorder{
		Collector: c, queue: workqueue.NewTypedRateLimitingQueue(backOff),
		deleted: map[types.UID]*snapshot{}, written: map[types.UID]stage{},
	}
}

func (j *jobRecorder) changed(job *snapshot, gone bool) {
	if gone {
		j.mu.Lock()
		j.deleted[job.UID] = job
		j.mu.Unlock()
	}
	j.queue.Add(identity{job.Namespace, job.Name, job.UID})
}

func (j *jobRecorder) run(ctx context.Context) {
	var workers sync.WaitGroup
	for range jobsAtOnce {
		workers.Go(func() {
			for id, stop := j.queue.Get(); !stop && ctx.Err() == nil; id, stop = j.queue.Get() {
				j.work(ctx, id)
			}
		})
	}
	<-ctx.Done()
	j.queue.ShutDown()
	workers.Wait()
}

func (j *jobRecorder) work(ctx context.Context, id identity) {
	defer j.queue.Done(id)
	j.mu.Lock()
	last := j.deleted[id.uid]
	j.mu.Unlock()
	job := cmp.Or(append(j.jobs.identified(id), last)...)
	if job == nil {
		return // Its deletion is about to be reported.
	}
	err := client.IgnoreNotFound(j.record(ctx, job, last != nil))
	if err != nil && !errors.Is(err, errEarlierNamespace) {
		if j.queue.NumRequeues(id) == 0 && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot record a job", "namespace", job.Namespace, "job", job.Name)
		}
		j.queue.AddRateLimited(id)
		return
	}
	j.queue.Forget(id)
	if last != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.deleted, id.uid)
		delete(j.written, id.uid)
	}
}

func (j *jobRecorder) record(ctx context.Context, manifest *snapshot, gone bool) (err error) {
	defer survive(&err)
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	job, earlier := decode[rayv1.RayJob](manifest), j.Archive.Of(manifest.UID)
	archived := manifest.archived && !j.clusterOptsOut(job)
	if !j.due(job, earlier, archived, gone) {
		return nil
	}
	var r *record.Record
	if len(earlier) > 0 {
		r, err = j.Archive.Record(ctx, earlier[0].ID)
	} else {
		r, err = j.newRecord(ctx, record.KindJob, job)
	}
	if err != nil {
		return err
	}
	cluster := j.clusters.named(job.Namespace, job.Status.RayClusterName)
	if cluster != nil && r.Open() && rayspec.JobOver(job.Status.JobDeploymentStatus) {
		j.tell(cluster.UID, func(in *inbox) { in.jobEnded = true })
	}
	if archived {
		j.fill(ctx, r, manifest, job, gone)
	} else {
		r.Result, r.Reason, r.End = record.Ended, rayv1.ReasonHistoryOff, time.Now().UTC()
	}
	if err := j.Archive.Save(ctx, r); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.written[job.UID] = stageOf(job)
	if !r.Open() {
		delete(j.written, job.UID)
	}
	if settled := time.Until(r.End.Add(lateEvents)); settled > 0 && !gone {
		j.queue.AddAfter(identity{job.Namespace, job.Name, job.UID}, settled)
	}
	return nil
}

// due reports whether the job's record is to be written. One that retention has deleted is not made again.
func (j *jobRecorder) due(job *rayv1.RayJob, earlier []record.Summary, archived, gone bool) bool {
	result, end := resultOf(job, gone, time.Now())
	j.mu.Lock()
	written, known := j.written[job.UID]
	j.mu.Unlock()
	switch {
	case !archived:
		return len(earlier) > 0 && earlier[0].Open()
	case result == record.Running:
		return (len(earlier) > 0 || attemptOf(job) != nil) && (!known || written != stageOf(job))
	case len(earlier) == 0:
		return time.Since(end) < j.Archive.MaxAge() && (!gone || time.Since(end) < time.Hour)
	}
	stored, settled := earlier[0], end.Add(lateEvents)
	return stored.Open() || stored.Result != result || (stored.Updated.Before(settled) && (gone || !time.Now().Before(settled)))
}

func (j *jobRecorder) clusterOptsOut(job *rayv1.RayJob) bool {
	cluster := j.clusters.named(job.Namespace, job.Spec.ClusterSelector[rayv1.LabelCluster])
	return cluster != nil && !cluster.archived
}

func (j *jobRecorder) fill(ctx context.Context, r *record.Record, manifest *snapshot, job *rayv1.RayJob, gone bool) {
	secrets := redact.Of(*decode[map[string]any](manifest))
	noteJob(r, job, gone, time.Now().UTC(), secrets)
	r.Manifests = []json.RawMessage{redacted(manifest, secrets)}
	if addEvents(r, j.events.about(job.UID), secrets) {
		r.Shortfalls = []string{tooManyEvents}
	}
	if job.Spec.RayClusterSpec != nil {
		r.RayVersion = job.Spec.RayClusterSpec.RayVersion
	}
	if r.Result == record.Failed && job.Status.JobStatus == "" && rayspec.JobMode(job) == rayv1.K8sJobMode && r.SubmitterLog == "" {
		r.SubmitterLog = secrets.Text(j.submitterLog(ctx, job))
	}
}

// submitterLog returns the end of the newest submitter's output, or "" if there is none to be had.
func (j *jobRecorder) submitterLog(ctx context.Context, job *rayv1.RayJob) string {
	ctx, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	pods, err := j.Core.Pods(job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + job.Name})
	if err != nil || len(pods.Items) == 0 {
		return ""
	}
	pod := slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	options := &corev1.PodLogOptions{Container: desired.RayContainer(&pod).Name, TailLines: new(int64(submitterLines))}
	stream, err := j.Core.Pods(job.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return ""
	}
	defer stream.Close()
	output, _ := io.ReadAll(io.LimitReader(stream, submitterBytes)) // A part is better than none.
	return string(output)
}
