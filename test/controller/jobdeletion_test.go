package controller

import (
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestJobFreesItsWorkersAndThenItsCluster(t *testing.T) {
	s := newScene(t)
	j := s.runningJob(set("/spec/deletionStrategy", inline(`{deletionRules: [
  {policy: DeleteWorkers, condition: {jobStatus: SUCCEEDED}},
  {policy: DeleteCluster, condition: {jobStatus: SUCCEEDED, ttlSeconds: 3600}}]}`)))
	c := j.cluster()
	j.succeed()
	c.waitGroup("pool", 0)
	s.waitQuiet(time.Second)
	s.equal("clusters", s.countClusters(), 1)
	j.edit(set("/spec/deletionStrategy/deletionRules/1/condition/ttlSeconds", 3))
	c.waitGone()
	s.equal("RayJobs deleted", len(s.api.requests(deletes("rayjobs"))), 0)
}

func TestJobOnASharedClusterIsStoppedWhenDeleted(t *testing.T) {
	s := newScene(t)
	j, start := s.createSharedJob(inMode(rayv1.K8sJobMode), set("/spec/shutdownAfterJobFinishes", true))
	j.waitNotReady(rayv1.ReasonClusterNotFound, `"demo"`, "clusterSelector")
	start()
	j.waitState(rayv1.JobDeploymentRunning)
	j.raySays(rayv1.JobRunning)
	j.waitRunning()
	id := j.status().JobID
	s.stopOperator()
	j.delete()
	s.startOperator()
	j.waitGone()
	j.submitter().waitGone()
	s.equal("jobs stopped", j.dashboard.Stops(), []string{id})
	s.equal("clusters", s.countClusters(), 1)
}
