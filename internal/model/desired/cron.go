package desired

import (
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
)

// ScheduledJobName returns the name of the RayJob for a tick.
func ScheduledJobName(cronName string, tick time.Time) string {
	return cronName + "-" + strconv.FormatInt(tick.Unix()/60, 10)
}

// ScheduledJob returns the RayJob for a tick. Its finalizer holds it until the tick is in the RayCronJob's status,
// since until then the job is the only record that the tick has run.
func ScheduledJob(cron *rayv1.RayCronJob, tick time.Time) *rayv1.RayJob {
	job := cronJobsJob(cron, ScheduledJobName(cron.Name, tick))
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, rayv1.AnnotationScheduledAt, tick.UTC().Format(time.RFC3339))
	job.Finalizers = []string{rayv1.FinalizerTick}
	return job
}

// UnscheduledJob returns a RayJob that a person runs between the ticks. The API server completes its name.
// It counts for the RayCronJob's history limit and concurrency, like any other of its jobs.
func UnscheduledJob(cron *rayv1.RayCronJob) *rayv1.RayJob {
	job := cronJobsJob(cron, "")
	job.GenerateName = cron.Name + "-run-"
	job.OwnerReferences[0].BlockOwnerDeletion = nil // Setting that can need a right that people seldom have.
	return job
}

func cronJobsJob(cron *rayv1.RayCronJob, name string) *rayv1.RayJob {
	meta := ownedMeta(cron, "RayCronJob", name, WithoutPruneLabels(cron.Labels), map[string]string{rayv1.LabelCronJob: cron.Name})
	meta.Annotations = InheritedFromCron(cron)
	return &rayv1.RayJob{ObjectMeta: meta, Spec: *cron.Spec.JobTemplate.DeepCopy()}
}

// InheritedFromCron returns the annotations that a RayCronJob passes on to its jobs.
func InheritedFromCron(cron *rayv1.RayCronJob) map[string]string {
	return only(cron.Annotations, func(key string) bool { return slices.Contains(annotation.Of(key).Via, annotation.RayCronJob) })
}

// TickOf returns the tick that a RayJob was made for, or the zero time if its name is not a tick's.
// The name, which cannot be edited, gives the minute; the annotation adds the seconds of @every.
func TickOf(cronName string, job *rayv1.RayJob) time.Time {
	if tick, agrees := annotatedTick(cronName, job); agrees {
		return tick.Truncate(time.Second)
	}
	digits, found := strings.CutPrefix(job.Name, cronName+"-")
	minute, err := strconv.ParseUint(digits, 10, 31)
	if !found || err != nil {
		return time.Time{}
	}
	return time.Unix(int64(minute)*60, 0)
}

// ScheduledBy reports whether a job's name and annotation say that a RayCronJob of this name made it.
func ScheduledBy(cronName string, job *rayv1.RayJob) bool {
	_, agrees := annotatedTick(cronName, job)
	return agrees
}

func annotatedTick(cronName string, job *rayv1.RayJob) (tick time.Time, agreesWithName bool) {
	tick, err := time.Parse(time.RFC3339, job.Annotations[rayv1.AnnotationScheduledAt])
	return tick, err == nil && ScheduledJobName(cronName, tick) == job.Name
}
