package controller

import (
	"net/http"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

var volcanoMarks = []string{"scheduling.k8s.io/group-name", "volcano.sh/task-spec", gang.LabelVolcanoQueue}

func TestGangsOfVolcano(t *testing.T) {
	s := newIdleScene(t)
	s.useScheduler(gang.Volcano)
	s.startOperator()
	c, j := s.createCluster(), s.createJob()
	c.waitNotReady(rayv1.ReasonAPIMissing, "scheduling.volcano.sh")
	j.waitNotReady(rayv1.ReasonAPIMissing, "scheduling.volcano.sh")
	s.equal("Pods, and clusters, without the CRD", []int{len(s.pods()), s.countClusters()}, []int{0, 1})
	s.serveSmallKind(gang.VolcanoKind, volcanoSchema)
	c.waitReady()
	j.waitRunning()
	s.stopOperator()

	for name, run := range map[string]func(*scene){
		"cluster": volcanoFollowsCluster, "job": volcanoFollowsJob, "shared cluster": volcanoHoldsLoneSubmitter,
		"service": volcanoFollowsService, "found": volcanoKeepsWhatItFinds, "older Pods": volcanoSkipsOlderPods,
	} {
		t.Run(name, func(t *testing.T) {
			own := newIdleScene(t)
			own.useScheduler(gang.Volcano)
			run(own)
		})
	}
}

func volcanoFollowsCluster(s *scene) {
	s.startOperator()
	c := s.readyCluster(gangCPUs("/spec", annotate("team", "a"), withGangLabels(`volcano.sh/queue-name: q, ray.io/priority-class-name: high,
  volcano.sh/network-topology-mode: hard, volcano.sh/network-topology-highest-tier-allowed: "2"`))...)
	group := s.volcanoGroup("demo")
	group.waitWholeSpec(`{minMember: 3, minResources: {cpu: "5", memory: 2Gi}, queue: q, priorityClassName: high,
  networkTopology: {mode: hard, highestTierAllowed: 2}}`)
	s.equal("owner", group.get().GetOwnerReferences(), c.ownerReference())
	s.equal("annotation", group.get().GetAnnotations()["team"], "a")
	s.equal("head", gangMarks(c.head(), volcanoMarks...), "volcano|ray-demo-pg|headgroup|q")
	s.equal("worker", gangMarks(c.group("pool")[0], volcanoMarks...), "volcano|ray-demo-pg|pool|q")

	c.edit(set(replicas, 3), withGangLabels("volcano.sh/queue-name: q"))
	const grown = `{minMember: 4, minResources: {cpu: "7", memory: 3Gi}, queue: q}`
	group.waitWholeSpec(grown)
	group.edit(set("/spec/minMember", 9))
	group.waitWholeSpec(grown)
	group.delete()
	group.waitWholeSpec(grown)

	c.edit(set("/spec/suspend", true))
	group.waitGone()
	s.equal("Pods that outlast their PodGroup", len(c.pods()), 0)
	c.edit(set("/spec/suspend", false), set(pool+"/suspend", true))
	group.waitWholeSpec(`{minMember: 1, minResources: {cpu: "1"}, queue: q}`)
	c.waitReady()

	c.edit(withGangLabels("volcano.sh/network-topology-mode: firm"))
	c.waitNotReady(rayv1.ReasonInvalidSpec, gang.LabelTopologyMode, "hard")
}

func volcanoFollowsJob(s *scene) {
	s.startOperator()
	j := s.createJob(gangCPUs("/spec/rayClusterSpec", inMode(rayv1.K8sJobMode), withGangLabels("volcano.sh/queue-name: q"))...)
	j.waitState(rayv1.JobDeploymentRunning)
	group, c := s.volcanoGroup("work"), j.cluster()
	group.waitWholeSpec(`{minMember: 2, minResources: {cpu: 3500m, memory: 1224Mi}, queue: q}`)
	s.equal("owner", group.get().GetOwnerReferences(), j.ownerReference())
	s.equal("PodGroups made", len(s.api.requests(creates("podgroups"))), 1)
	s.equal("head", gangMarks(c.head(), volcanoMarks...), "volcano|ray-work-pg|headgroup|q")
	s.equal("submitter", gangMarks(j.submitterModel(), volcanoMarks...), "volcano|ray-work-pg|submittergroup|q")

	c.edit(set(replicas, 2))
	group.waitWholeSpec(`{minMember: 3, minResources: {cpu: 5500m, memory: 2248Mi}, queue: q}`)
	j.edit(set("/spec/suspend", true), set("/spec/shutdownAfterJobFinishes", true), set("/spec/ttlSecondsAfterFinished", 3600))
	j.waitState(rayv1.JobDeploymentSuspended)
	group.waitGone()

	j.edit(set("/spec/suspend", false))
	j.waitState(rayv1.JobDeploymentRunning)
	j.succeed()
	group.waitWholeSpec(`{minMember: 2, minResources: {cpu: "3", memory: 1Gi}, queue: q}`)
	j.cluster().delete()
	group.waitWholeSpec(`{minMember: 0, queue: q}`)
	s.waitQuiet(time.Second)
}

func volcanoHoldsLoneSubmitter(s *scene) {
	s.startOperator()
	j, start := s.createSharedJob(inMode(rayv1.K8sJobMode))
	start()
	s.equal("submitter", gangMarks(j.submitterModel(), volcanoMarks...), "volcano|ray-work-pg|submittergroup|")
	s.volcanoGroup("work").waitWholeSpec(`{minMember: 1, minResources: {cpu: 500m, memory: 200Mi}, queue: default}`)
}

func volcanoFollowsService(s *scene) {
	s.startOperator()
	v := s.readyService(gangCPUs(clusterConfig, withGangLabels("volcano.sh/queue-name: q"))...)
	next := s.listenServe()
	next.hold()
	v.edit(next.leadsHere()...)
	for _, c := range []cluster{v.active(), v.pending()} {
		s.volcanoGroup(c.name).waitWholeSpec(`{minMember: 2, minResources: {cpu: "3", memory: 1Gi}, queue: q}`)
		s.equal("head", gangMarks(c.head(), volcanoMarks...), "volcano|ray-"+c.name+"-pg|headgroup|q")
	}
}

// KubeRay's PodGroups have no label, so the cache does not hold them.
func volcanoKeepsWhatItFinds(s *scene) {
	c, j := s.createCluster(gangCPUs("/spec")...), s.createJob(gangCPUs("/spec/rayClusterSpec")...)
	other := s.createCluster(nameIs("other"))
	const found inline = `{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {minMember: 7, queue: chosen}}`
	ofCluster := s.create(found, nameIs("ray-demo-pg"), ownerIs(c.object))
	ofJob := s.create(found, nameIs("ray-work-pg"), ownerIs(j.object))
	stranger := s.create(found, nameIs("ray-other-pg"))
	s.startOperator()
	c.waitReady()
	j.waitRunning()
	other.waitNotReady(rayv1.ReasonNameClash, "ray-other-pg")
	ofCluster.waitWholeSpec(`{minMember: 3, minResources: {cpu: "5", memory: 2Gi}, queue: chosen}`)
	ofJob.waitWholeSpec(`{minMember: 2, minResources: {cpu: "3", memory: 1Gi}, queue: chosen}`)
	stranger.waitWholeSpec(`{minMember: 7, queue: chosen}`)
	s.equal("PodGroups deleted", len(s.api.requests(deletes("podgroups"))), 0)

	// What Volcano fills in is no difference to mend.
	other.delete()
	s.stopOperator()
	s.api.forget()
	s.startOperator()
	s.waitCaughtUp()
	s.equal("updates", len(s.api.requests(func(r request) bool { return r.method == http.MethodPut && r.resource == "podgroups" })), 0)
}

func volcanoSkipsOlderPods(s *scene) {
	s.config.Pods.BatchScheduler = ""
	s.startOperator()
	c := s.readyCluster(gangCPUs("/spec")...)
	pods := c.pods()
	s.config.Pods.BatchScheduler = gang.Volcano
	s.restartOperator()
	group := s.volcanoGroup("demo")
	group.waitWholeSpec(`{minMember: 1, queue: default}`)
	c.keeps(pods)
	c.edit(set(replicas, 4))
	c.waitGroup("pool", 4)
	group.waitWholeSpec(`{minMember: 2, minResources: {cpu: "4", memory: 2Gi}, queue: default}`)
}
