package raycronjob

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// migrateStatus fills in status.activeSchedule from the condition ScheduleActive. The field is missing
// if release 0.1.0 stored the status, or if that release's CRD is still installed and prunes it.
//
// It changes only the copy in memory. The status then counts as stored, so no write follows, let alone a loop.
func migrateStatus(cronJob *rayv1.RayCronJob) {
	condition := meta.FindStatusCondition(cronJob.Status.Conditions, rayv1.ConditionScheduleActive)
	if cronJob.Status.ActiveSchedule != nil || condition == nil || condition.Status != metav1.ConditionTrue {
		return
	}
	schedule := scheduleOf(&cronJob.Spec)
	// After an edit of the spec, only the message tells whether the schedule was part of it.
	if condition.ObservedGeneration == cronJob.Generation || condition.Message == releasedMessage(schedule) {
		schedule.Since = condition.LastTransitionTime
		cronJob.Status.ActiveSchedule = schedule
	}
}

// releasedMessage is release 0.1.0's message for ScheduleActive.
func releasedMessage(active *rayv1.ActiveSchedule) string {
	zone := cmp.Or(active.TimeZone, "the operator's time zone")
	return diagnose.Clip(fmt.Sprintf("%q in %s", active.Schedule, zone), diagnose.MaxMessage)
}
