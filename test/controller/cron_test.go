package controller

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestCronMakesAJobAtItsTick(t *testing.T) {
	s := newCronScene(t, annotate(rayv1.AnnotationLogTail, "false"), set("/metadata/labels/team", "a"))
	s.waitNext(1)
	s.moveTo(s.tick(1).Add(-2 * time.Second))
	s.waitJobs(1)
	s.waitNext(2)
	s.cron.waitReady()

	job := s.job(1).get()
	s.equal("labels", job.GetLabels(), map[string]string{"ray.io/cronjob-name": "nightly", "team": "a"})
	s.equal("annotations", job.GetAnnotations(), map[string]string{
		"ray.io/cronjob-scheduled-timestamp": s.tick(1).Format(time.RFC3339), rayv1.AnnotationLogTail: "false",
	})
	s.equal("owners", job.GetOwnerReferences(), s.cron.ownerReference())
	s.equal("spec", job.Object["spec"], s.cron.get().Object["spec"].(map[string]any)["jobTemplate"])
	var status rayv1.RayCronJobStatus
	s.cron.read("status", &status)
	s.equal("lastScheduleTime", status.LastScheduleTime.Time, s.tick(1))

	s.wantCreates(1)
	s.api.forget()
	s.setState(1, rayv1.JobDeploymentComplete)
	s.reach(1)
	s.waitQuiet(time.Second)
	s.equal("requests between ticks", s.api.requests(notWatch).String(), "")
}

func TestCronRunsOnlyTheLatestMissedTick(t *testing.T) {
	s := newCronScene(t)
	s.waitNext(1)
	s.stopOperator()
	s.reach(900)
	s.startOperator()
	s.waitJobs(900)
	s.waitEvent("MissedSchedule", s.tick(1).Format(time.RFC3339), s.tick(900).Format(time.RFC3339))

	s.job(900).delete()
	s.stopOperator()
	s.reach(899)
	s.startOperator()
	s.reach(900)
	s.waitNext(901)
	s.wantCreates(1)
}

func TestCronMakesUpForNoPause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pause, resume edit
		reason, event string
		status        kstatus.Status
	}{
		"suspended": {
			set("/spec/suspend", true), remove("/spec/suspend"),
			rayv1.ReasonSuspended, "SuspendedRayCronJob", kstatus.InProgressStatus,
		},
		// An edit of an annotation does not raise the generation.
		"bad limit": {
			annotate(rayv1.AnnotationHistoryLimit, "few"), annotate(rayv1.AnnotationHistoryLimit, "5"),
			rayv1.ReasonInvalidSpec, "InvalidRayCronJobSpec", kstatus.FailedStatus,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCronScene(t, c.pause)
			s.cron.waitNotReady(c.reason)
			s.equal("kstatus", s.kstatus(s.cron.get()), c.status)
			s.waitEvent(c.event)
			s.restartOperator()
			s.reach(3)
			s.wantOneEvent(c.event)
			s.cron.edit(c.resume)
			s.waitNext(4)
			s.restartOperator()
			s.wantCreates(0)
			s.reach(4)
			s.waitJobs(4)
		})
	}
}

func TestCronSurvivesEachLostWrite(t *testing.T) {
	t.Parallel()
	releases := func(r request) bool { return r.method == http.MethodPatch && r.resource == "rayjobs" }
	for write, matches := range map[string]filter{"create": creates("rayjobs"), "status": patchesCronStatus, "release": releases} {
		for lost, f := range map[string]fault{"request": dropRequest, "reply": dropReply} {
			t.Run(write+" "+lost, func(t *testing.T) {
				s := newCronScene(t)
				s.waitNext(1)
				s.api.inject(1, matches, f)
				s.reach(1)
				s.job(1).delete()
				s.waitNext(2)
				s.waitJobs()
				s.wantCreates(1)
			})
		}
	}
}

func TestCronJobDeletedBeforeItsTickIsRecorded(t *testing.T) {
	t.Parallel()
	for _, gone := range []string{"job", "job and RayCronJob"} {
		t.Run(gone, func(t *testing.T) {
			s := newCronScene(t)
			s.waitNext(1)
			mend := s.breakWhile(patchesCronStatus)
			s.reach(1)
			s.waitEvent("CreatedRayJob")
			s.stopOperator()
			s.job(1).delete()
			if gone != "job" {
				s.cron.delete()
			}
			mend()
			s.startOperator()
			s.waitJobs()
			s.wantCreates(1)
		})
	}
}

func TestCronWithAStaleCache(t *testing.T) {
	t.Parallel()
	t.Run("of jobs", func(t *testing.T) {
		s := newCronScene(t)
		s.waitNext(1)
		resume := s.api.pauseWatch("rayjobs")
		s.api.inject(1, patchesCronStatus, dropRequest)
		s.reach(1)
		s.waitNext(2)
		resume()
		s.waitJobs(1)
		s.wantCreates(1)
	})
	t.Run("of the RayCronJob", func(t *testing.T) {
		s := newCronScene(t)
		s.reach(1)
		s.waitJobs(1)
		s.waitNext(2)
		s.waitQuiet(time.Second)
		resume := s.api.pauseWatch("raycronjobs")
		s.cron.edit(set("/spec/suspend", true))
		s.api.forget()
		s.clock.moveTo(s.tick(2))
		s.setState(1, rayv1.JobDeploymentComplete)
		s.eventually(func() error { return differ("has looked", len(s.api.requests(notWatch, notEvent)) > 0, true) })
		resume()
		s.cron.waitNotReady(rayv1.ReasonSuspended)
		s.wantCreates(0)
	})
}

func TestCronReportsABlockedCreate(t *testing.T) {
	s := newCronScene(t, annotate(rayv1.AnnotationHistoryLimit, "0"))
	s.create(`{apiVersion: ray.io/v1, kind: RayJob, spec: {managedBy: kueue.x-k8s.io/multikueue}}`,
		set("/metadata/name", s.job(1).name), set("/metadata/labels", map[string]string{rayv1.LabelCronJob: "nightly"}))
	s.setState(1, rayv1.JobDeploymentComplete)
	s.reach(1)
	s.cron.waitNotReady(rayv1.ReasonNameClash, s.job(1).name)
	s.waitEvent("FailedToCreateRayJob", "already exists")

	mend := s.breakWhile(creates("rayjobs"))
	s.job(1).delete()
	s.cron.waitNotReady(rayv1.ReasonAPIError, errInjected.Error())
	mend()
	s.waitNext(2)
	s.equal("owners", s.job(1).get().GetOwnerReferences(), s.cron.ownerReference())
	s.equal("deletes", s.api.requests(deletes("rayjobs")).String(), "")
}

func TestCronHistory(t *testing.T) {
	s := newCronScene(t)
	for i, state := range []rayv1.JobDeploymentStatus{
		rayv1.JobDeploymentRunning, rayv1.JobDeploymentFailed, rayv1.JobDeploymentValidationFailed, rayv1.JobDeploymentComplete,
	} {
		s.reach(i + 1)
		s.setState(i+1, state)
	}
	s.wantCreates(4)
	s.waitJobs(1, 2, 3, 4)
	s.cron.edit(annotate(rayv1.AnnotationHistoryLimit, "2"))
	s.waitJobs(1, 3, 4)
	s.waitQuiet(time.Second)

	// The cache takes a job for finished that has been corrected since.
	resume := s.api.pauseWatch("rayjobs")
	s.setState(3, rayv1.JobDeploymentInitializing)
	s.cron.edit(annotate(rayv1.AnnotationHistoryLimit, "0"))
	s.waitJobs(1, 3)
	resume()
	s.restartOperator()
	s.setState(1, rayv1.JobDeploymentComplete)
	s.waitJobs(3)
	s.wantCreates(4)
}

func TestCronWithItsConditionsPruned(t *testing.T) {
	s := newCronScene(t, set("/spec/suspend", true))
	s.cron.waitNotReady(rayv1.ReasonSuspended)
	s.wantOneEvent("SuspendedRayCronJob")
	s.waitQuiet(time.Second)
	s.api.forget()
	s.cron.writeStatus(remove("/conditions"))
	s.reach(3)
	s.waitQuiet(time.Second)
	s.equal("requests", s.api.requests(notWatch).String(), "")
	s.cron.edit(remove("/spec/suspend"))
	s.cron.waitCondition(rayv1.ConditionScheduleActive, metav1.ConditionTrue, rayv1.ReasonScheduled, `"@daily" in UTC`)
	s.wantCreates(0)
}

func TestCronWithItsActiveSchedulePruned(t *testing.T) {
	s := newCronScene(t)
	s.waitNext(1)
	s.stopOperator()
	s.cron.writeStatus(remove("/activeSchedule"))
	s.api.forget()
	s.startOperator()
	s.waitCaughtUp()
	s.equal("writes of its status", s.api.requests(patchesCronStatus).String(), "")
	s.reach(1)
	s.waitJobs(1)
}
