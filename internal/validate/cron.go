package validate

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/desired"
	"github.com/raykeeper/raykeeper/internal/schedule"
)

// MaxCronNameLength leaves room for a dash and ten digits in a RayJob's 47 characters.
const MaxCronNameLength = 36

// CronJob returns the reasons to refuse a RayCronJob.
func CronJob(cron *rayv1.RayCronJob) field.ErrorList {
	spec := field.NewPath("spec")
	errs := cronName(cron.Name)
	if _, err := schedule.Parse(cron.Spec.Schedule, time.UTC, time.Time{}); err != nil {
		errs = append(errs, field.Invalid(spec.Child("schedule"), cron.Spec.Schedule, err.Error()))
	}
	if _, err := schedule.Zone(cron.Spec.TimeZone); err != nil {
		errs = append(errs, field.Invalid(spec.Child("timeZone"), *cron.Spec.TimeZone, err.Error()))
	}
	if text, set := cron.Annotations[rayv1.AnnotationHistoryLimit]; set {
		if _, limited := HistoryLimit(cron); !limited {
			errs = append(errs, field.Invalid(field.NewPath("metadata", "annotations").Key(rayv1.AnnotationHistoryLimit), text,
				"is how many finished jobs stay; give a whole number from 0 to 2147483647, or remove it to keep all"))
		}
	}
	return bounded(append(errs, JobSpec(&cron.Spec.JobTemplate, desired.InheritedFromCron(cron), spec.Child("jobTemplate"))...))
}

// HistoryLimit returns how many finished jobs stay, if the RayCronJob has a valid limit.
func HistoryLimit(cron *rayv1.RayCronJob) (limit int, limited bool) {
	n, err := strconv.ParseUint(cron.Annotations[rayv1.AnnotationHistoryLimit], 10, 31)
	return int(n), err == nil
}

func cronName(name string) field.ErrorList {
	path := field.NewPath("metadata", "name")
	if len(name) > MaxCronNameLength {
		return field.ErrorList{field.Invalid(path, name, fmt.Sprintf(
			"has %d characters; use at most %d, so that the names of its RayJobs fit in 47", len(name), MaxCronNameLength))}
	}
	if len(validation.IsDNS1035Label(name)) > 0 {
		return field.ErrorList{field.Invalid(path, name,
			"starts the names of RayJobs, so it must "+dnsLabelRule+"; choose a name without dots or a leading digit")}
	}
	return nil
}
