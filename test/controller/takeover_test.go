package controller

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var takeoverStories = map[string]func(*takeoverScene){
	"clusters":               (*takeoverScene).clustersGoOn,
	"clusters with quirks":   (*takeoverScene).clusterMendsWait,
	"running jobs":           (*takeoverScene).jobsGoOn,
	"jobs between two steps": (*takeoverScene).jobsMoveOn,
	"jobs at rest":           (*takeoverScene).jobsRest,
	"services":               (*takeoverScene).servicesGoOn,
	"upgrades":               (*takeoverScene).upgradesGoOn,
	"cron jobs":              (*takeoverScene).cronJobsGoOn,
}

func TestTakeOver(t *testing.T) {
	t.Parallel()
	for name, story := range takeoverStories {
		t.Run(name, func(t *testing.T) { story(&takeoverScene{newIdleScene(t), false}) })
	}
}

// This test is not parallel, since it changes the CRDs of the shared API server.
func TestTakeOverUnderOtherCRDs(t *testing.T) {
	lendGatewayAPI(t)
	t.Run("the Gateway API", func(t *testing.T) { (&takeoverScene{newNamespace(t), false}).incrementalUpgradeGoesOn() })
	t.Run("pruned", func(t *testing.T) {
		pruneCRDs(t)
		t.Run("secrets", secretsStartNoWriteLoop)
		t.Run("incremental upgrade", func(t *testing.T) { (&takeoverScene{newIdleScene(t), true}).incrementalUpgradeGoesOn() })
		for name, story := range takeoverStories {
			t.Run(name, func(t *testing.T) { story(&takeoverScene{newIdleScene(t), true}) })
		}
	})
}

// unstartable adds a group that KubeRay accepts and we refuse. It has no Pod to show the fault.
func unstartable(spec string) edit {
	return set(spec+"/workerGroupSpecs/-", inline(`{groupName: spare, replicas: 0, rayStartParams: {num-cpus: 500m},
		template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.54.0"}]}}}`))
}

func (s *takeoverScene) clustersGoOn() {
	s.config.DefaultAutoscaler = rayv1.AutoscalerNative
	plain, recreated := s.cluster("plain"), s.cluster("recreated", recreate)
	scaled, hosts := s.cluster("scaled", withSidecar, slowRounds), s.cluster("hosts", set(pool+"/numOfHosts", 2))
	workersOfHosts := map[string]string{"ray.io/cluster": "hosts", "ray.io/node-type": "worker"}
	s.child(plainService, hosts.object, "hosts-headless", map[string]string{"ray.io/headless-worker-svc": "hosts"},
		set("/spec/publishNotReadyAddresses", true), set("/spec/selector", workersOfHosts))
	s.worker(scaled, "pool", "older") // Beyond replicas, and from a release without index labels.
	// An operator that lacked a permission has been here first.
	denied := s.cluster("denied", unstartable("/spec"))
	denied.writeStatus(set("/conditions/-", kubeRayCondition(rayv1.ConditionReady, "False", rayv1.ReasonPermissionDenied)))
	all := []cluster{plain, recreated, scaled, hosts}
	provisioned := plain.condition(rayv1.ConditionProvisioned).LastTransitionTime

	before := s.takeOver(func() {
		for _, c := range all {
			c.waitReady()
		}
		denied.waitReady()
	})
	s.wantChanges()
	s.equal("Pods", identities(s.pods()), identities(before))
	s.equal("provisioned since", plain.condition(rayv1.ConditionProvisioned).LastTransitionTime, provisioned)
	s.equal("the choice of autoscaler", scaled.get().GetAnnotations()[rayv1.AnnotationAutoscaler], "")
	for _, c := range all {
		s.equal("state", c.status().State, rayv1.ClusterReady)
		s.equal("Deferred of "+c.name, c.condition(rayv1.ConditionDeferred), (*metav1.Condition)(nil))
		marks := c.head().Annotations
		s.equal("KubeRay's hash", marks[kubeRayRecreateKey], kubeRayHash)
		s.equal("KubeRay's version", marks[rayv1.AnnotationKubeRayVersion], "v1.7.0")
	}
	s.wantNoStatusWrites(plain.object, recreated.object, scaled.object)

	plain.edit(set(replicas, 3))
	s.equal("indices", labelValues(plain.waitGroup("pool", 3), rayv1.LabelReplicaIndex), []string{"0", "1", "2"})
	old := recreated.pods()
	recreated.edit(set(headRay+"/image", "rayproject/ray:2.55.0"))
	made := recreated.waitGroup(rayv1.HeadGroupName, 1, old...)[0]
	recreated.waitGroup("pool", 2, old...)
	// What KubeRay needs of a head of ours, should it come back.
	s.equal("the version on a new head", made.Annotations[rayv1.AnnotationKubeRayVersion], "raykeeper")
	s.equal("KubeRay's Service selects it", isKubeRaysHead(recreated, made.Labels), true)
}

// isKubeRaysHead reports whether the labels include those that KubeRay gives the cluster's head.
func isKubeRaysHead(c cluster, have labels.Set) bool {
	return labels.SelectorFromSet(kubeRayLabels(c, "head")).Matches(have)
}

func (s *takeoverScene) clusterMendsWait() {
	c := s.cluster("demo", withSidecar, slowRounds, unstartable("/spec"))
	stray := s.worker(c, "renamed", "kkkkk")
	exposed := s.service("demo-head-svc")
	exposed.delete()
	s.child(plainService, c.object, exposed.name, kubeRayLabels(c, "head"),
		set("/spec", map[string]any{"type": "NodePort", "selector": kubeRayLabels(c, "head"), "ports": c.kubeRayPorts()}))
	unwanted := s.child(plainIngress, c.object, "demo-head-ingress", kubeRayLabels(c, "head"))
	s.binding("demo").edit(set("/subjects/-", inline(`{kind: User, name: tools}`)))
	spec := s.serviceSpec(exposed.name)

	long := s.cluster(strings.Repeat("a", 45), set(head+"/enableIngress", true))
	s.child(plainIngress, long.object, (long.name + "-head-ingress")[8:], kubeRayLabels(long, "head"))
	ownRole := s.cluster("own-role", withSidecar, slowRounds)
	s.role(ownRole.name).edit(remove("/metadata/ownerReferences"), remove("/metadata/labels"))
	asleep, dozing := s.cluster("asleep"), s.cluster("dozing")
	for _, pod := range asleep.pods() {
		s.deletePod(pod)
	}
	suspended := kubeRayCondition("RayClusterSuspended", "True", "RayClusterSuspended")
	asleep.writeStatus(set("/state", "suspended"), set("/conditions", []any{suspended}))
	dozing.writeStatus(set("/conditions", []any{kubeRayCondition("RayClusterSuspending", "True", "RayClusterSuspending")}))

	s.takeOver(func() {
		s.waitDeferred(c.object, `group "renamed"`, "Service demo-head-svc", "Ingress demo-head-ingress", "User tools", "num-cpus")
		s.waitDeferred(long.object, "Ingress")
		s.waitDeferred(ownRole.object, "Role own-role")
		s.waitDeferred(asleep.object, "resuming")
		dozing.waitCondition(rayv1.ConditionSuspended, metav1.ConditionTrue, "")
		for _, c := range []cluster{c, long, ownRole} {
			c.waitReady()
		}
	})
	s.wantChanges("DELETE pods/dozing-head-k0000", "DELETE pods/dozing-pool-worker-kkk00", "DELETE pods/dozing-pool-worker-kkk10")
	s.equal("the edited Service", s.serviceSpec(exposed.name), spec)
	s.wantNoStatusWrites(c.object, long.object, ownRole.object, asleep.object)

	// The autoscaler's edit is obeyed, and is not the user's. Neither is a restart.
	s.restartOperator()
	c.edit(set(replicas, 1), set(toDelete, []string{"demo-pool-worker-kkk10"}))
	c.waitGroup("pool", 1)
	s.waitDeferred(c.object, `group "renamed"`, "num-cpus")
	lost := ownRole.head()
	s.deletePod(lost)
	ownRole.waitGroup(rayv1.HeadGroupName, 1, lost)

	c.edit(set(headRay+"/image", "rayproject/ray:2.55.0"))
	c.waitNotReady(rayv1.ReasonInvalidSpec, "num-cpus")
	c.edit(remove(groups + "/1"))
	stray.waitGone()
	unwanted.waitGone()
	c.waitReady()
	s.equal("the Service's type", s.serviceSpec(exposed.name).Type, corev1.ServiceTypeClusterIP)
	s.equal("Deferred", c.condition(rayv1.ConditionDeferred), (*metav1.Condition)(nil))
	asleep.edit(set("/spec/suspend", false))
	asleep.waitReady()
}

func (s *takeoverScene) cronJobsGoOn() {
	clock := &shiftedClock{}
	day := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1)
	clock.moveTo(day.Add(time.Hour))
	s.config.Clock = clock
	jobOf := func(cron object, days int) string {
		return fmt.Sprint(cron.name, "-", day.AddDate(0, 0, days).Unix()/60)
	}
	cron := func(name string, recorded int, edits ...edit) object {
		o := s.create(cronManifest, append(edits, nameIs(name))...)
		o.writeStatus(set("", map[string]any{"lastScheduleTime": day.AddDate(0, 0, recorded)}))
		return o
	}
	_, params := s.listenDashboard()
	refusedJob := s.edited(jobManifest, []edit{set(jobHeadSpec+"/rayStartParams", params), unstartable("/spec/rayClusterSpec")})
	template := refusedJob.Object["spec"]
	recorded, unrecorded, strict := cron("recorded", 0), cron("unrecorded", -1), cron("strict", 0, set("/spec/jobTemplate", template))
	s.child(jobManifest, unrecorded, jobOf(unrecorded, 0), map[string]string{"ray.io/cronjob-name": "unrecorded"},
		annotate("ray.io/cronjob-scheduled-timestamp", day.Format(time.RFC3339)), set("/spec/managedBy", rayv1.ManagedByMultiKueue))

	s.takeOver(func() {
		s.waitDeferred(strict, "num-cpus")
		s.eventually(func() error {
			var status rayv1.RayCronJobStatus
			unrecorded.read("status", &status)
			return differ("lastScheduleTime", status.LastScheduleTime.Unix(), day.Unix())
		})
	})
	s.wantChanges()
	s.wantNoStatusWrites(recorded, unrecorded, strict)

	clock.moveTo(day.Add(25 * time.Hour))
	s.restartOperator()
	// The template that we would refuse gives a job, and that a cluster, as it did under KubeRay.
	rayJob{object: s.object("ray.io/v1", "RayJob", jobOf(strict, 1))}.waitRay(rayv1.JobRunning)
	s.object("ray.io/v1", "RayJob", jobOf(recorded, 1)).get()
	s.object("ray.io/v1", "RayJob", jobOf(unrecorded, 1)).get()
	s.restartOperator()
	s.waitCaughtUp()
	s.equal("RayJobs created", len(s.api.requests(creates("rayjobs"), succeeded)), 3)
}
