package controller

import (
	"slices"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

var asksForGang = withGangLabels(`ray.io/gang-scheduling-enabled: "true"`)

func TestGangLabelsWithoutASchedulerGiveAWarning(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(asksForGang)
	for _, o := range []object{c.object, s.createJob(asksForGang).object, s.createService(s.listenServe(), asksForGang).object} {
		o.waitCondition(rayv1.ConditionSpecWarning, metav1.ConditionTrue, "", rayv1.LabelGangScheduling, "--batch-scheduler")
	}
	s.equal("head", gangMarks(c.head()), "default-scheduler")
}

func TestGangsOfYuniKorn(t *testing.T) {
	s := newIdleScene(t)
	s.config.Pods.BatchScheduler = gang.YuniKorn
	s.startOperator()
	oneWorker := set("/spec/rayClusterSpec/workerGroupSpecs/0/minReplicas", 1)
	labels := withGangLabels(`ray.io/gang-scheduling-enabled: "true", yunikorn.apache.org/app-id: app, yunikorn.apache.org/queue: root.q`)
	j := s.createJob(gangCPUs("/spec/rayClusterSpec", inMode(rayv1.K8sJobMode), oneWorker, labels)...)
	j.waitState(rayv1.JobDeploymentRunning)
	const all = `|[{"name":"headgroup","minMember":1,"minResource":{"cpu":"1"}},` +
		`{"name":"pool","minMember":1,"minResource":{"cpu":"2","memory":"1Gi"}},` +
		`{"name":"submittergroup","minMember":1,"minResource":{"cpu":"500m","memory":"200Mi"}}]`
	keys := []string{"applicationId", "queue", "yunikorn.apache.org/task-group-name", gang.AnnotationTaskGroups}
	s.equal("head", gangMarks(j.cluster().head(), keys...), "yunikorn|app|root.q|headgroup"+all)
	s.equal("worker", gangMarks(j.cluster().group("pool")[0], keys...), "yunikorn|app|root.q|pool"+all)
	s.equal("submitter", gangMarks(j.submitterModel(), keys...), "yunikorn|app|root.q|submittergroup"+all)
}

func TestGangsOfKAI(t *testing.T) {
	s := newIdleScene(t)
	s.config.Pods.BatchScheduler = gang.KAI
	s.startOperator()
	j := s.createJob(inMode(rayv1.K8sJobMode), withGangLabels("kai.scheduler/queue: q"))
	j.waitState(rayv1.JobDeploymentRunning)
	s.equal("head", gangMarks(j.cluster().head(), gang.LabelKAIQueue), "kai-scheduler|q")
	s.equal("worker", gangMarks(j.cluster().group("pool")[0], gang.LabelKAIQueue), "kai-scheduler|q")
	s.equal("submitter", gangMarks(j.submitterModel(), gang.LabelKAIQueue), "default-scheduler|")
}

func TestGangsOfSchedulerPlugins(t *testing.T) {
	const member = "scheduling.x-k8s.io/pod-group"
	s := newIdleScene(t)
	s.useScheduler(gang.Plugins)
	s.startOperator()
	plain := s.readyCluster(nameIs("plain"))
	s.equal("the head of no gang", gangMarks(plain.head(), member), "scheduler-plugins-scheduler|")
	c := s.createCluster(gangCPUs("/spec", asksForGang)...)
	c.waitNotReady(rayv1.ReasonAPIMissing, "scheduling.x-k8s.io")

	// KubeRay's PodGroup has an owner, but no controller.
	s.stopOperator()
	s.serveSmallKind(gang.PluginsKind, pluginsSchema)
	owner := c.ownerReference()
	owner[0].Controller, owner[0].BlockOwnerDeletion = nil, nil
	const kubeRays = `{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, spec: {minMember: 2, scheduleTimeoutSeconds: 9}}`
	group := s.create(kubeRays, nameIs("demo"), set("/metadata/ownerReferences", owner))
	uid := group.get().GetUID()
	s.startOperator()
	c.waitReady()
	group.waitWholeSpec(`{minMember: 3, minResources: {cpu: "5", memory: 2Gi}, scheduleTimeoutSeconds: 9}`)
	s.equal("UID and owner", []any{group.get().GetUID(), group.get().GetOwnerReferences()}, []any{uid, c.ownerReference()})
	s.equal("worker", gangMarks(c.group("pool")[0], member), "scheduler-plugins-scheduler|demo")
	c.edit(set(replicas, 1))
	group.waitWholeSpec(`{minMember: 2, minResources: {cpu: "3", memory: 1Gi}, scheduleTimeoutSeconds: 9}`)
	c.edit(remove("/metadata/labels"))
	group.waitGone()

	j := s.createJob(gangCPUs("/spec/rayClusterSpec", inMode(rayv1.K8sJobMode), asksForGang)...)
	s.equal("submitter", gangMarks(j.submitterModel(), member), "scheduler-plugins-scheduler|")
	object{s, gang.PluginsKind, j.cluster().name}.waitWholeSpec(`{minMember: 2, minResources: {cpu: "3", memory: 1Gi}}`)
}

// This API server is older than these kinds, and serves no CRD in a group of its own, so they move to
// another group. It also drops a Pod's schedulingGroup, which the tests of package gang cover.
func TestGangsOfKubernetes(t *testing.T) {
	const standIn = "scheduling.example.com"
	actual := gang.WorkloadKind.Group
	gang.WorkloadKind.Group, gang.PodGroupKind.Group = standIn, standIn
	t.Cleanup(func() { gang.WorkloadKind.Group, gang.PodGroupKind.Group = actual, actual })
	s := newIdleScene(t)
	s.useScheduler(gang.Kubernetes)
	var roles rbacv1.RoleList
	s.must(s.client.List(t.Context(), &roles))
	for _, role := range roles.Items {
		for i, rule := range role.Rules {
			if slices.Contains(rule.APIGroups, actual) {
				role.Rules[i].APIGroups = append(rule.APIGroups, standIn)
			}
		}
		s.must(s.client.Update(t.Context(), &role))
	}
	s.startOperator()
	c := s.createCluster(asksForGang)
	c.waitNotReady(rayv1.ReasonAPIMissing, "Workload", "v1alpha2")
	s.serveSmallKind(gang.WorkloadKind, workloadSchema)
	s.serveSmallKind(gang.PodGroupKind, podGroupSchema)
	c.waitReady()
	workload, group := object{s, gang.WorkloadKind, "demo"}, object{s, gang.PodGroupKind, "demo-cluster"}
	waitCount := func(n inline) {
		s.Helper()
		policy := "priority: 0, schedulingPolicy: {gang: {minCount: " + n + "}}"
		const controller = "controllerRef: {apiGroup: ray.io, kind: RayCluster, name: demo}"
		workload.waitWholeSpec(`{` + controller + `, podGroupTemplates: [{name: cluster, ` + policy + `}]}`)
		group.waitWholeSpec(`{podGroupTemplateRef: {workload: {workloadName: demo, podGroupTemplateName: cluster}}, ` + policy + `}`)
	}
	waitCount("3")
	s.waitQuiet(time.Second)
	s.equal("replacements for a default", len(s.api.requests(deletes("workloads"))), 0)

	pods := c.pods()
	group.edit(set("/metadata/finalizers", []string{"scheduling.k8s.io/podgroup-protection"}))
	c.edit(set(replicas, 3))
	waitCount("4")
	c.waitReady()
	s.equal("Pods kept", shared(c.pods(), pods), 3)

	group.edit(set("/metadata/finalizers", []string{"example.com/hold"}))
	c.edit(set(replicas, 4))
	c.waitNotReady(rayv1.ReasonAPIError, "example.com/hold")
	group.edit(remove("/metadata/finalizers"))
	waitCount("5")

	c.edit(set("/spec/suspend", true))
	group.waitGone()
	workload.waitGone()
}
