package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const deletionDelay = "/spec/rayClusterDeletionDelaySeconds"

// rayService is a handle on a RayService.
type rayService struct {
	s    *scene
	name string
	// url is where its clients send their requests.
	url string
}

// inCluster turns edits of a RayCluster into edits of a RayService.
func inCluster(edits ...edit) []edit { return under("/spec/rayClusterConfig", edits...) }

// under turns edits of a RayCluster into edits of the cluster's spec at this path.
func under(path string, edits ...edit) (moved []edit) {
	for _, e := range edits {
		e.Path, e.From = strings.Replace(e.Path, "/spec", path, 1), strings.Replace(e.From, "/spec", path, 1)
		moved = append(moved, e)
	}
	return moved
}

// greeter replaces the Serve config. The fields are the deployment's, in YAML's flow style.
func greeter(fields string) edit {
	const application = `name: greeter, import_path: "greeter:app", route_prefix: /`
	return set("/spec/serveConfigV2", "applications: [{"+application+", deployments: [{name: Greeter, "+fields+"}]}]")
}

// pythonPath is a change of both Pod templates. The application is found only if it includes /code.
func pythonPath(path string) []edit {
	return inCluster(set(headRay+"/env/0/value", path), set(workerRay+"/env/0/value", path))
}

// applyService applies the example, made quick, and waits until it serves.
func (s *scene) applyService(version string, edits ...edit) rayService {
	s.Helper()
	r := s.createService(version, edits...)
	s.step("start", func() { r.waitSettled() })
	return r
}

func (s *scene) createService(version string, edits ...edit) rayService {
	s.Helper()
	all := append(inCluster(append(onRay(version), stopQuickly...)...), set(deletionDelay, 5))
	s.kubectl("create", "configmap", "greeter", "--from-file=../../examples/greeter.py")
	r := rayService{s: s, name: s.apply("../../examples/rayservice.yaml", append(all, edits...)...)}
	r.url = fmt.Sprintf("http://%s-serve-svc.%s.svc.cluster.local:8000/", r.name, s.namespace)
	return r
}

func (r rayService) get() (object rayv1.RayService) {
	r.s.Helper()
	r.s.get(&object, "rayservice", r.name)
	return object
}

func (r rayService) edit(edits ...edit) {
	r.s.Helper()
	r.s.kubectl("patch", "rayservice", r.name, "--type=json", "-p", r.s.patch(edits))
}

func (r rayService) active() cluster {
	r.s.Helper()
	return cluster{r.s, r.get().Status.ActiveServiceStatus.RayClusterName}
}

// waitStatus waits for a status of the present spec that passes the check.
func (r rayService) waitStatus(check func(rayv1.RayServiceStatus) error) (status rayv1.RayServiceStatus) {
	r.s.Helper()
	r.s.eventually(func() error {
		object := r.get()
		status = object.Status
		if status.ObservedGeneration != object.Generation {
			return fmt.Errorf("the status is of generation %d, not %d", status.ObservedGeneration, object.Generation)
		}
		return check(status)
	})
	return status
}

// waitSettled waits until the spec is fully served, and returns the cluster that serves it.
func (r rayService) waitSettled() cluster {
	r.s.Helper()
	status := r.waitStatus(func(status rayv1.RayServiceStatus) error {
		is := func(condition string) bool { return meta.IsStatusConditionTrue(status.Conditions, condition) }
		upgrading := status.PendingServiceStatus.RayClusterName != ""
		if !is(rayv1.ConditionReady) || is(rayv1.ConditionReconciling) || is(rayv1.ConditionStalled) || upgrading {
			return fmt.Errorf("not settled: %+v", status.Conditions)
		}
		return nil
	})
	return cluster{r.s, status.ActiveServiceStatus.RayClusterName}
}

// waitCondition waits for a condition to be true, for this reason and with this phrase in its message.
func (r rayService) waitCondition(condition, reason, phrase string) rayv1.RayServiceStatus {
	r.s.Helper()
	return r.waitStatus(func(status rayv1.RayServiceStatus) error {
		got := meta.FindStatusCondition(status.Conditions, condition)
		if got == nil || got.Status != metav1.ConditionTrue || got.Reason != reason || !strings.Contains(got.Message, phrase) {
			return fmt.Errorf("want %s for the reason %s and with %q, got %+v", condition, reason, phrase, status.Conditions)
		}
		r.s.Logf("%s, %s: %s", condition, reason, got.Message)
		return nil
	})
}

// waitPending returns the cluster of an upgrade as soon as it exists.
func (r rayService) waitPending() cluster {
	r.s.Helper()
	const field = "jsonpath={.status.pendingServiceStatus.rayClusterName}"
	name := r.s.wait(field, "rayservice/"+r.name, "-o", field)
	// kubectl 1.29 cannot wait for an object's creation.
	r.s.eventually(func() error {
		_, err := r.s.try("", "get", "raycluster/"+name)
		return err
	})
	return cluster{r.s, name}
}

// waitSwitch returns as soon as the cluster is the active one.
func (r rayService) waitSwitch(to cluster) {
	r.s.Helper()
	r.s.wait("jsonpath={.status.activeServiceStatus.rayClusterName}="+to.name, "rayservice/"+r.name)
}

// waitOnly waits until the service has settled on this cluster, and no Pod of another is left.
func (r rayService) waitOnly(c cluster) {
	r.s.Helper()
	r.s.equal("the active cluster", r.waitSettled().name, c.name)
	r.s.eventually(func() error {
		clusters := r.s.kubectl("get", "rayclusters", "-o", "jsonpath={.items[*].metadata.name}")
		ofOthers := fmt.Sprintf("%s,%[1]s!=%s", rayv1.LabelCluster, c.name)
		if others := r.s.kubectl("get", "pods", "-l", ofOthers, "-o", "name"); clusters != c.name || others != "" {
			return fmt.Errorf("want only %s, got the clusters %q and the other Pods %q", c.name, clusters, others)
		}
		return nil
	})
}

// watchPods returns a check that the cluster has since kept its Pods, with no restart.
func (c cluster) watchPods() (check func()) {
	c.s.Helper()
	list := func() string {
		return c.s.kubectl("get", "pods", "-l", rayv1.LabelCluster+"="+c.name,
			"-o", `jsonpath={range .items[*]}{.metadata.name} {.metadata.uid} {.status.containerStatuses[*].restartCount}{"\n"}{end}`)
	}
	before := list()
	return func() { c.s.Helper(); c.s.equal("the Pods of "+c.name, list(), before) }
}

func TestServiceExample(t *testing.T)               { quick(t).changeServeConfig() }
func TestServiceExampleUnderHeavyLoad(t *testing.T) { full(t).changeServeConfig() }

func (s *scene) changeServeConfig() {
	r := s.applyService(newRay)
	c := r.active()
	s.equal("the application", r.get().Status.ActiveServiceStatus.ApplicationStatuses["greeter"].Status, "RUNNING")
	s.needLab()
	checkPods := c.watchPods()
	seen := r.underLoad("a config change", func(l *load) {
		r.edit(greeter("num_replicas: 1, user_config: {greeting: welcome}"))
		l.waitAnswer("welcome", c)
		r.waitOnly(c)
	})
	s.equal("who answered", seen.sources(), from("hello", c).and("welcome", c))
	s.equal("replicas that answered", len(seen.replicas(c)), 1)
	checkPods()
}
