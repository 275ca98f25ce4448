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
	spec := field.NewPath("spec")
	errs := parentName(cronJob.Name, MaxCronNameLength, "RayJobs", MaxJobNameLength)
	if _, err := cron.Parse(cronJob.Spec.Schedule, time.UTC, time.Time{}); err != nil {
		errs.invalid(spec.Child("schedule"), cronJob.Spec.Schedule, err.Error())
	}
	if _, err := cron.Zone(cronJob.Spec.TimeZone); err != nil {
		errs.invalid(spec.Child("timeZone"), *cronJob.Spec.TimeZone, err.Error())
	}
	return bounded(errs, annotation.Errors(annotation.RayCronJob, cronJob.Annotations),
		JobSpec(&cronJob.Spec.JobTemplate, desired.InheritedFromCron(cronJob), spec.Child("jobTemplate")))
}

// CronJobWarnings returns the notes that each RayJob of a RayCronJob would get, and those on its own annotations.
func CronJobWarnings(cronJob *rayv1.RayCronJob) []Note {
	job := &rayv1.RayJob{ObjectMeta: cronJob.ObjectMeta, Spec: cronJob.Spec.JobTemplate}
	job.Annotations = desired.InheritedFromCron(cronJob)
	n := notes(moved(slices.Concat(JobUnsupported(job), JobWarnings(job)), "jobTemplate"))
	n.onAnnotations(annotation.RayCronJob, cronJob.Annotations, field.NewPath("metadata"))
	return n
}

// HistoryLimit returns how many finished jobs stay, if the RayCronJob has a valid limit.
func HistoryLimit(cronJob *rayv1.RayCronJob) (limit int, limited bool) {
	return annotation.ParseCount(cronJob.Annotations[rayv1.AnnotationHistoryLimit])
}
