package validate

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/text/cron"
)

// MaxCronNameLength leaves room for a dash and ten digits in a RayJob's 47 characters.
const MaxCronNameLength = 36

// CronJob returns the reasons to refuse a RayCronJob.
func CronJob(cronJob *rayv1.RayCronJob) field.ErrorList {
	spec := newSpec()
	checkParentName(cronJob.Name, MaxCronNameLength, "RayJobs", MaxJobNameLength, spec)
	if _, err := cron.Parse(cronJob.Spec.Schedule, time.UTC, time.Time{}); err != nil {
		spec.field("schedule").invalid(cronJob.Spec.Schedule, err.Error())
	}
	if _, err := cron.Zone(cronJob.Spec.TimeZone); err != nil {
		spec.field("timeZone").invalid(*cronJob.Spec.TimeZone, err.Error())
	}
	spec.refuse(annotation.Errors(annotation.RayCronJob, cronJob.Annotations)...)
	newJobCheck(templateJob(cronJob), spec.field("jobTemplate")).check()
	return spec.errors()
}

// CronJobWarnings returns the notes that each RayJob of a RayCronJob would get, and those on its own annotations.
func CronJobWarnings(cronJob *rayv1.RayCronJob) []Note {
	job := templateJob(cronJob)
	ofJobs := moved(slices.Concat(JobUnsupported(job), JobWarnings(job)), "jobTemplate")
	return append(ofJobs, CronJobOwnWarnings(cronJob)...)
}

// templateJob views a RayCronJob as one of its RayJobs.
func templateJob(cronJob *rayv1.RayCronJob) *rayv1.RayJob {
	job := &rayv1.RayJob{ObjectMeta: cronJob.ObjectMeta, Spec: cronJob.Spec.JobTemplate}
	job.Annotations = desired.InheritedFromCron(cronJob)
	return job
}

// CronJobOwnWarnings returns the notes that none of its RayJobs would show.
func CronJobOwnWarnings(cronJob *rayv1.RayCronJob) []Note {
	spec := newSpec()
	warnAnnotations(annotation.RayCronJob, cronJob.Annotations, spec.top("metadata"))
	return spec.notes
}

// HistoryLimit returns how many finished jobs stay, if the RayCronJob has a valid limit.
func HistoryLimit(cronJob *rayv1.RayCronJob) (limit int, limited bool) {
	return annotation.ParseCount(cronJob.Annotations[rayv1.AnnotationHistoryLimit])
}
