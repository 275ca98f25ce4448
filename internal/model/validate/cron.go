package validate

import (
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/text/cron"
)

// MaxCronNameLength leaves room for a dash and ten digits in a RayJob's 47 characters.
const MaxCronNameLength = 36

// CronJob returns the reasons to refuse a RayCronJob.
func CronJob(cronJob *rayv1.RayCronJob) field.ErrorList {
	spec := field.NewPath("spec")
	errs := parentName(cronJob.Name, MaxCronNameLength, "RayJobs", 47)
	if _, err := cron.Parse(cronJob.Spec.Schedule, time.UTC, time.Time{}); err != nil {
		errs = append(errs, field.Invalid(spec.Child("schedule"), cronJob.Spec.Schedule, err.Error()))
	}
	if _, err := cron.Zone(cronJob.Spec.TimeZone); err != nil {
		errs = append(errs, field.Invalid(spec.Child("timeZone"), *cronJob.Spec.TimeZone, err.Error()))
	}
	if text, set := cronJob.Annotations[rayv1.AnnotationHistoryLimit]; set {
		if _, limited := HistoryLimit(cronJob); !limited {
			errs = append(errs, field.Invalid(annotationPath(rayv1.AnnotationHistoryLimit), text,
				"is how many finished jobs stay; give a whole number from 0 to 2147483647, or remove it to keep all"))
		}
	}
	return bounded(append(errs, JobSpec(&cronJob.Spec.JobTemplate, desired.InheritedFromCron(cronJob), spec.Child("jobTemplate"))...))
}

// HistoryLimit returns how many finished jobs stay, if the RayCronJob has a valid limit.
func HistoryLimit(cronJob *rayv1.RayCronJob) (limit int, limited bool) {
	n, err := strconv.ParseUint(cronJob.Annotations[rayv1.AnnotationHistoryLimit], 10, 31)
	return int(n), err == nil
}
