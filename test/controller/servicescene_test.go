package controller

import (
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const serviceManifest inline = `
apiVersion: ray.io/v1
kind: RayService
metadata: {name: shop}
spec:
  rayClusterDeletionDelaySeconds: 0
  rayClusterConfig:
    headGroupSpec:
      template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.54.0"}]}}
    workerGroupSpecs:
    - groupName: pool
      replicas: 1
      minReplicas: 1
      maxReplicas: 10
      template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.54.0"}]}}
`

// Places in serviceManifest.
const (
	serveConfig   = "/spec/serveConfigV2"
	clusterConfig = "/spec/rayClusterConfig"
	serviceHead   = clusterConfig + "/headGroupSpec"
	servicePool   = clusterConfig + "/workerGroupSpecs/0"
)

var autoscaledService = set(clusterConfig+"/enableInTreeAutoscaling", true)

// serving gives the application "web" this import path, by which tests tell configs apart.
func serving(importPath string) edit {
	return set(serveConfig, fmt.Sprintf(`
applications:
- name: web
  import_path: %s
  deployments:
  - {name: Model, autoscaling_config: {min_replicas: 1, max_replicas: 9}}
`, importPath))
}

// rayService is a handle on a RayService, and on the stand-in of its first cluster.
type rayService struct {
	object
	first standIn
}

// leadsHere returns the edits that make a head use this stand-in. They call for a new cluster.
func (d standIn) leadsHere(more ...edit) []edit {
	port, err := strconv.Atoi(d.params["dashboard-port"])
	d.s.must(err)
	return append([]edit{
		set(serviceHead+"/rayStartParams", d.params),
		set(serviceHead+"/template/spec/containers/0/ports", []map[string]any{{"name": "serve", "containerPort": port}}),
	}, more...)
}

func (s *scene) createService(first standIn, edits ...edit) rayService {
	s.Helper()
	return rayService{s.create(serviceManifest, append(first.leadsHere(serving("v1:app")), edits...)...), first}
}

func (s *scene) readyService(edits ...edit) rayService {
	s.Helper()
	v := s.createService(s.listenServe(), edits...)
	v.waitReady()
	return v
}

func (v rayService) status() (status rayv1.RayServiceStatus) {
	v.s.Helper()
	v.read("status", &status)
	return status
}

func (v rayService) active() cluster {
	v.s.Helper()
	return cluster{v.s.object("ray.io/v1", "RayCluster", v.status().ActiveServiceStatus.RayClusterName)}
}

// pending waits for the status to name a pending cluster, and for that to exist.
func (v rayService) pending() (c cluster) {
	v.s.Helper()
	v.s.eventually(func() (err error) {
		c = cluster{v.s.object("ray.io/v1", "RayCluster", v.status().PendingServiceStatus.RayClusterName)}
		if c.name == "" {
			return fmt.Errorf("there is no pending cluster: %v", v.status().Conditions)
		}
		_, err = c.find()
		return err
	})
	return c
}

// waitBusy waits for the cause of unfinished work.
func (v rayService) waitBusy(reason string, phrases ...string) {
	v.s.Helper()
	u := v.waitCondition(rayv1.ConditionReconciling, metav1.ConditionTrue, reason, phrases...)
	v.s.equal("kstatus", v.s.kstatus(u), kstatus.InProgressStatus)
}

func (v rayService) waitStalled(reason string, phrases ...string) {
	v.s.Helper()
	u := v.waitCondition(rayv1.ConditionStalled, metav1.ConditionTrue, reason, phrases...)
	v.s.equal("kstatus", v.s.kstatus(u), kstatus.FailedStatus)
}

// waitReady waits for the whole spec to be served. The Ready condition alone is true before that.
func (v rayService) waitReady() {
	v.s.Helper()
	v.s.eventually(func() error {
		if u := v.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonServing); v.s.kstatus(u) != kstatus.CurrentStatus {
			return fmt.Errorf("kstatus is not Current: %v", v.status().Conditions)
		}
		return nil
	})
}

// waitServedBy waits for status and both Services to name the cluster.
func (v rayService) waitServedBy(c cluster) {
	v.s.Helper()
	v.s.eventually(func() error {
		return differ(fmt.Sprint("clusters in status and in the selectors, with ", v.status().Conditions), []string{
			v.active().name,
			v.s.serviceSpec(v.name + "-head-svc").Selector[rayv1.LabelCluster],
			v.s.serviceSpec(v.name + "-serve-svc").Selector[rayv1.LabelCluster],
		}, []string{c.name, c.name, c.name})
	})
	v.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonServing)
}

func (v rayService) waitEndpoints(n int32) {
	v.s.Helper()
	v.s.eventually(func() error { return differ("numServeEndpoints", v.status().NumServeEndpoints, n) })
}

func (s *scene) wantClustersCreated(n int) {
	s.Helper()
	s.equal("clusters created", len(s.api.requests(creates("rayclusters"), succeeded)), n)
}

// waitSize waits for the minReplicas, replicas and maxReplicas of the first group.
func (c cluster) waitSize(least, now, most int32) {
	c.s.Helper()
	c.s.eventually(func() error {
		var spec rayv1.RayClusterSpec
		c.read("spec", &spec)
		g := spec.WorkerGroupSpecs[0]
		return differ("min, replicas, max", []*int32{g.MinReplicas, g.Replicas, g.MaxReplicas}, []*int32{&least, &now, &most})
	})
}

func (c cluster) waitHeadServes(want string) {
	c.s.Helper()
	c.s.eventually(func() error { return differ("the head's serve label", c.head().Labels["ray.io/serve"], want) })
}
