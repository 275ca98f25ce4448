package controller

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	batchv1 "k8s.io/api/batch/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func deletionRules(rules ...string) edit {
	return set("/spec/deletionStrategy/deletionRules", inline("["+strings.Join(rules, ",")+"]"))
}

func deletionRule(policy rayv1.DeletionPolicy, condition string) string {
	return fmt.Sprintf("{policy: %s, condition: {%s}}", policy, condition)
}

func onOutcome(success, failure rayv1.DeletionPolicy) edit {
	return set("/spec/deletionStrategy", inline(fmt.Sprintf("{onSuccess: {policy: %s}, onFailure: {policy: %s}}", success, failure)))
}

type cleanupCase struct {
	edits []edit
	fails bool
	want  rayv1.DeletionPolicy
}

func cleanupCases() map[string]cleanupCase {
	const success, failure = "jobStatus: SUCCEEDED", "jobStatus: FAILED"
	list := map[string]cleanupCase{
		"by default":             {nil, false, rayv1.DeleteNone},
		"shutdown after success": {[]edit{withShutdown}, false, rayv1.DeleteCluster},
		"shutdown after failure": {[]edit{withShutdown}, true, rayv1.DeleteCluster},
		"shutdown not yet due":   {[]edit{withShutdown, set("/spec/ttlSecondsAfterFinished", 3600)}, false, rayv1.DeleteNone},
		"onFailure":              {[]edit{onOutcome(rayv1.DeleteSelf, rayv1.DeleteWorkers)}, true, rayv1.DeleteWorkers},
		"rule for FAILED": {[]edit{deletionRules(deletionRule(rayv1.DeleteSelf, success), deletionRule(rayv1.DeleteCluster, failure))},
			true, rayv1.DeleteCluster},
		"rule for Failed": {[]edit{deletionRules(deletionRule(rayv1.DeleteCluster, "jobDeploymentStatus: Failed"))}, true, rayv1.DeleteCluster},
		"rule not yet due": {[]edit{deletionRules(deletionRule(rayv1.DeleteWorkers, success), deletionRule(rayv1.DeleteCluster, success+", ttlSeconds: 3600"))},
			false, rayv1.DeleteWorkers},
		"rules in stages": {[]edit{deletionRules(deletionRule(rayv1.DeleteWorkers, success), deletionRule(rayv1.DeleteCluster, success+", ttlSeconds: 1"),
			deletionRule(rayv1.DeleteSelf, success+", ttlSeconds: 2"))}, false, rayv1.DeleteSelf},
	}
	for _, policy := range []rayv1.DeletionPolicy{rayv1.DeleteNone, rayv1.DeleteWorkers, rayv1.DeleteCluster, rayv1.DeleteSelf} {
		list["onSuccess "+string(policy)] = cleanupCase{[]edit{onOutcome(policy, rayv1.DeleteSelf)}, false, policy}
		list["rule "+string(policy)] = cleanupCase{[]edit{deletionRules(deletionRule(policy, success), deletionRule(rayv1.DeleteSelf, failure))}, false, policy}
	}
	return list
}

func TestJobIsCleanedUpAsAsked(t *testing.T) {
	together(newScene(t), cleanupCases(), func(s *scene, tc cleanupCase) {
		j := s.runningJob(append(tc.edits, withWorker)...)
		c, id := j.cluster(), j.status().JobID
		if tc.fails {
			j.crash()
		} else {
			j.ray.report(id, rayv1.JobSucceeded)
		}
		if tc.want == rayv1.DeleteSelf {
			j.waitCollected()
			return
		}
		j.waitStatus("an end", func(status rayv1.RayJobStatus) bool { return status.EndTime != nil })
		workers := map[rayv1.DeletionPolicy]int{rayv1.DeleteNone: 1}[tc.want]
		if tc.want == rayv1.DeleteCluster {
			c.waitCollected()
		} else {
			c.waitGroup("pool", workers)
			s.waitQuiet(time.Second)
			c.stays()
			s.equal("Pods", len(c.pods()), 1+workers)
		}
		j.stays()
	})
}

func TestJobTTLCountsFromItsEndAcrossARestart(t *testing.T) {
	const ttl = 3
	s := newScene(t)
	j := s.runningJob(withShutdown, set("/spec/ttlSecondsAfterFinished", ttl))
	c, end := j.cluster(), j.succeed().EndTime
	s.restartOperator()
	c.waitCollected()
	if waited := time.Since(end.Time); waited < ttl*time.Second {
		t.Errorf("the cluster went %s after the end", waited)
	}
}

func TestJobCleanupSparesASharedCluster(t *testing.T) {
	s := newScene(t)
	d := s.startDashboard()
	c := s.sharedCluster(d)
	shutdown := s.createJobAt(d, append(onCluster(c.name), withShutdown)...)
	self := s.createJobAt(d, append(onCluster(c.name), onOutcome(rayv1.DeleteSelf, rayv1.DeleteNone))...)
	shutdown.start()
	self.start()
	d.report(self.status().JobID, rayv1.JobSucceeded)
	shutdown.succeed()
	self.waitCollected()
	s.waitQuiet(time.Second)
	c.stays()
}

func TestJobKeepsItsClusterUntilTheSubmitterHasTheWholeLog(t *testing.T) {
	s := newScene(t)
	j := s.runningJob(inMode(rayv1.K8sJobMode), withShutdown)
	c, end := j.cluster(), j.succeed().EndTime
	s.waitQuiet(time.Second)
	if deleted := s.api.requests(deletes("rayclusters")); len(deleted) > 0 && time.Since(end.Time) < 25*time.Second {
		t.Errorf("the cluster went before its submitter had ended:\n%s", deleted)
	}
	j.endSubmitter(batchv1.JobComplete)
	c.waitCollected()
	j.submitter().stays()
}

func TestJobFailureIsStoredBeforeItsClusterGoes(t *testing.T) {
	t.Parallel()
	for name, teardown := range map[string]edit{"shutdown": withShutdown, "retry": set("/spec/backoffLimit", 1)} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob(teardown)
			c, id := j.cluster(), j.status().JobID
			var stored rayv1.RayJobStatus
			read := make(chan error, 1)
			s.api.inject(2, func(r request) bool { return isWrite(r) && mentions("lastFailure")(r) }, dropRequest)
			s.api.inject(1, deletes("rayclusters"), func(send func() (*http.Response, error)) (*http.Response, error) {
				u, err := j.find()
				if err == nil {
					err = decodeField(u, "status", &stored)
				}
				read <- err
				return send()
			})
			j.ray.crash(id, strings.Repeat("époque 1 of many\n", 100_000)+"ValueError: no data\n")
			c.waitCollected()
			s.must(<-read)
			failure := stored.LastFailure
			if failure == nil {
				t.Fatalf("the cluster was deleted at %+v", stored)
			}
			s.equal("id, reason and exit code", []any{failure.JobID, failure.Reason, failure.ExitCode}, []any{id, rayv1.ReasonAppFailed, new(int32(crashCode))})
			if tail := failure.LogTail; !strings.HasSuffix(strings.TrimSpace(tail), "ValueError: no data") || !utf8.ValidString(tail) {
				t.Errorf("the tail is not the end of the log: %q", tail)
			}
			if text, _ := json.Marshal(stored); len(text) > 32<<10 {
				t.Errorf("the status has %d bytes", len(text))
			}
		})
	}
}

func TestJobLogStaysOutOfStatusOnRequest(t *testing.T) {
	const secret = "patient 4711"
	s := newScene(t)
	j := s.runningJob(annotate(rayv1.AnnotationLogTail, "false"))
	j.ray.crash(j.status().JobID, "KeyError: "+secret+"\n")
	s.equal("exit code", j.waitFailed(rayv1.ReasonAppFailed).LastFailure.ExitCode, new(int32(crashCode)))
	s.waitEvent(rayv1.ReasonAppFailed)
	s.waitQuiet(time.Second)
	s.equal("requests that hold log text", s.api.requests(mentions(secret)).String(), "")
}

func TestJobDeletion(t *testing.T) {
	type deletion struct {
		mode   rayv1.SubmissionMode
		before func(rayJob)
		want   rayv1.JobStatus
	}
	together(newScene(t), map[string]deletion{
		"stops the job":           {rayv1.HTTPMode, func(rayJob) {}, rayv1.JobStopped},
		"stops a submitter's job": {rayv1.K8sJobMode, func(rayJob) {}, rayv1.JobStopped},
		"stops a user's job":      {rayv1.InteractiveMode, func(rayJob) {}, rayv1.JobStopped},
		"with the cluster gone":   {rayv1.HTTPMode, func(j rayJob) { j.ray.refuse(); j.cluster().delete() }, rayv1.JobRunning},
		"with the head gone":      {rayv1.HTTPMode, func(j rayJob) { j.ray.refuse(); j.s.deletePod(j.cluster().head()) }, rayv1.JobRunning},
		"with a head that hangs":  {rayv1.HTTPMode, func(j rayJob) { j.ray.hang() }, rayv1.JobRunning},
	}, func(s *scene, tc deletion) {
		d := s.startDashboard()
		c := s.sharedCluster(d)
		d.add("neighbour")
		j := s.createJobAt(d, append(onCluster(c.name), inMode(tc.mode))...)
		j.start()
		id := j.status().JobID
		tc.before(j)
		j.delete()
		j.submitter().waitCollected()
		j.waitGone()
		s.equal("the job and its neighbour", []rayv1.JobStatus{d.statusOf(id), d.statusOf("neighbour")}, []rayv1.JobStatus{tc.want, rayv1.JobPending})
		s.equal("deletions of the cluster", s.api.requests(deletes("rayclusters")).String(), "")
	})
}
