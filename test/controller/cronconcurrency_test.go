package controller

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestForbiddenTickWaitsForTheLastJob(t *testing.T) {
	s := newCronScene(t, annotate(rayv1.AnnotationConcurrency, rayv1.ConcurrencyForbid), annotate(rayv1.AnnotationStartingDeadline, "2h"))
	s.waitNext(1)
	resume := s.api.pauseWatch("rayjobs")
	s.reach(1)
	s.waitNext(2)
	s.reach(2) // The cache has yet to show the first job.
	s.wantCreates(1)
	resume()
	s.cron.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonScheduled, "waits for RayJob "+s.job(1).name)
	s.wantOneEvent("JobAlreadyActive")
	s.setState(1, rayv1.JobDeploymentComplete)
	s.waitJobs(1, 2)

	s.reach(3)
	s.waitNext(4)
	s.job(2).delete()
	s.waitJobs(1, 3)

	s.moveTo(s.tick(4).Add(3 * time.Hour))
	s.waitEvent("MissedSchedule", "did not start within the 2h0m0s")
	s.setState(3, rayv1.JobDeploymentFailed)
	s.wantCreates(3)
}

func TestTickReplacesOnlyAJobThatHasNotEnded(t *testing.T) {
	s := newCronScene(t, annotate(rayv1.AnnotationConcurrency, rayv1.ConcurrencyReplace))
	s.reach(1)
	s.waitJobs(1)
	s.reach(2)
	s.waitJobs(2)
	s.waitEvent("ReplacedRayJob", s.job(1).name)

	s.waitQuiet(time.Second)
	resume := s.api.pauseWatch("rayjobs")
	s.setState(2, rayv1.JobDeploymentComplete)
	s.reach(3)
	s.waitNext(4)
	resume()
	s.waitJobs(2, 3)
}
