package raycronjob

import (
	"fmt"
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestTickThatMeetsAnEarlierJobOrIsLate(t *testing.T) {
	const none rayv1.JobDeploymentStatus = "none"
	for _, c := range []struct {
		policy, deadline string
		earlier          rayv1.JobDeploymentStatus
		want             string
	}{
		{"", "", rayv1.JobDeploymentRunning, "runs"},
		{"allow", "", rayv1.JobDeploymentRunning, "runs"},
		{"forbid", "", none, "runs"},
		{"forbid", "", rayv1.JobDeploymentFailed, "runs"},
		{"forbid", "", rayv1.JobDeploymentValidationFailed, "runs"},
		{"forbid", "", rayv1.JobDeploymentRunning, "JobAlreadyActive"},
		{"forbid", "", rayv1.JobDeploymentQueued, "JobAlreadyActive"},
		{"forbid", "", rayv1.JobDeploymentSuspended, "JobAlreadyActive"},
		{"forbid", "", "", "JobAlreadyActive"},
		{"forbid", "30m", rayv1.JobDeploymentRunning, "JobAlreadyActive until 03:30"},
		{"forbid", "10m", rayv1.JobDeploymentComplete, "MissedSchedule"},
		{"replace", "", rayv1.JobDeploymentRunning, "replaces 1"},
		{"replace", "", rayv1.JobDeploymentComplete, "runs"},
		{"replace", "10m", rayv1.JobDeploymentRunning, "MissedSchedule"},
		{"", "1201", none, "runs"},
		{"", "1200", none, "MissedSchedule"},
		{"Forbid", "", none, rayv1.ReasonInvalidSpec},
		{"", "soon", none, rayv1.ReasonInvalidSpec},
	} {
		cron := newCron("@hourly", "UTC", at(0, 30))
		cron.Status.LastScheduleTime = &metav1.Time{Time: at(2, 0)}
		cron.Annotations = map[string]string{rayv1.AnnotationConcurrency: c.policy, rayv1.AnnotationStartingDeadline: c.deadline}
		maps.DeleteFunc(cron.Annotations, func(_, value string) bool { return value == "" })
		var seen observation
		if c.earlier != none {
			seen.jobs = append(seen.jobs, jobFor(cron, at(2, 0)))
			seen.jobs[0].Status.JobDeploymentStatus = c.earlier
		}
		if got := startOf(makePlan(cron, seen, gates, at(3, 20))); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func startOf(p plan) string {
	switch {
	case p.halt != nil:
		return p.halt.Reason
	case len(p.replace) > 0:
		return fmt.Sprint("replaces ", len(p.replace))
	case !p.due.IsZero():
		return "runs"
	case !p.lapses.IsZero():
		return p.held.reason + " until " + p.lapses.Format("15:04")
	}
	return p.held.reason
}

func TestHistoryPlacesAJobThatAPersonRanByItsAge(t *testing.T) {
	cron := newCron("@hourly", "UTC", midnight)
	cron.Annotations[rayv1.AnnotationHistoryLimit] = "1"
	cron.Status.LastScheduleTime = &metav1.Time{Time: at(1, 0)}
	scheduled, manual := jobFor(cron, at(1, 0)), &apiclient.RayJob{RayJob: *desired.UnscheduledJob(&cron.RayCronJob)}
	manual.Name, manual.CreationTimestamp = manual.GenerateName+"abcde", metav1.NewTime(at(1, 10))
	jobs := []*apiclient.RayJob{manual, scheduled}
	for _, job := range jobs {
		job.Finalizers, job.Status.JobDeploymentStatus = nil, rayv1.JobDeploymentComplete
	}
	if removed := makePlan(cron, observation{jobs: jobs}, gates, at(1, 30)).remove; len(removed) != 1 || removed[0] != scheduled {
		t.Errorf("got %v, want only the scheduled job to go", removed)
	}
}
