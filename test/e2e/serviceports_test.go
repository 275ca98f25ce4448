package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// applyServiceCase applies one of the cases that run hello.py, and waits until its spec is served.
func (s *scene) applyServiceCase(file string, edits ...edit) rayService {
	s.Helper()
	s.kubectl("create", "configmap", "hello", "--from-file="+cases+"hello.py")
	r := rayService{s: s, name: s.apply(cases+file, edits...)}
	r.waitSettled()
	return r
}

// saysHello waits for a first answer at the serve Service's port, and demands that twenty more follow.
func (r rayService) saysHello(port int) {
	r.s.Helper()
	hello := func() error {
		response, err := oneShot.Get(fmt.Sprintf("http://%s-serve-svc.%s.svc.cluster.local:%d/", r.name, r.s.namespace, port))
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return failIf(string(body) != "hello", "got %s: %q", response.Status, body)
	}
	r.s.eventually(hello)
	for range 20 {
		r.s.must(hello())
	}
}

func (r rayService) waitAllPodsReady(endpoints int32) {
	r.s.Helper()
	r.s.wait("condition=Ready", "pods", "--all")
	r.waitSettled()
	r.s.equal("endpoints", r.get().Status.NumServeEndpoints, endpoints)
}

func (s *scene) caseAnswers(file string, endpoints int32, port int) {
	s.Helper()
	s.needLab()
	r := s.applyServiceCase(file)
	r.waitAllPodsReady(endpoints)
	r.saysHello(port)
}

func TestCaseServicePort(t *testing.T) { full(t).caseAnswers("service-port.yaml", 2, 9000) }

func TestCaseServiceHeadOnly(t *testing.T) { full(t).caseAnswers("service-head-only.yaml", 1, 8000) }

func TestServiceWithProxiesDisabled(t *testing.T) {
	s := full(t)
	r := s.applyServiceCase("service-head-only.yaml",
		set("/spec/serveConfigV2", "{proxy_location: Disabled, applications: [{name: a, import_path: 'hello:app'}]}"))
	r.waitAllPodsReady(0)
	status := r.waitCondition(rayv1.ConditionReady, rayv1.ReasonNoProxy, "")
	s.equal("the application", status.ActiveServiceStatus.ApplicationStatuses["a"].Status, "RUNNING")
}

// replicasOfHello returns the IDs of the running replicas, and the target_capacity that Serve has.
func (c cluster) replicasOfHello() (ids []string, capacity *float64) {
	c.s.Helper()
	var reply struct {
		Capacity     *float64 `json:"target_capacity"`
		Applications map[string]struct {
			Deployments map[string]struct {
				Replicas []struct {
					ID string `json:"replica_id"`
				}
			}
		}
	}
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8265/proxy/api/serve/applications/", c.s.namespace, c.head())
	c.s.must(json.Unmarshal([]byte(c.s.kubectl("get", "--raw", path)), &reply))
	for _, replica := range reply.Applications["a"].Deployments["Hello"].Replicas {
		ids = append(ids, replica.ID)
	}
	return ids, reply.Capacity
}

// The service starts with target_capacity: 100 in its config, which is what version 0.1.0 sent.
func TestCaseServiceToZero(t *testing.T) {
	s := full(t)
	s.kubectl("create", "configmap", "hello", "--from-file="+cases+"hello.py")
	config := s.kubectl("create", "--dry-run=client", "-f", cases+"service-to-zero.yaml", "-o", "jsonpath={.spec.serveConfigV2}")
	held := strings.Replace(config, "downscale_delay_s: 5", "downscale_delay_s: 20", 1)
	r := rayService{s: s, name: s.apply(cases+"service-to-zero.yaml", set("/spec/serveConfigV2", held+"target_capacity: 100\n"))}
	s.wait("jsonpath={.status.activeServiceStatus.rayClusterName}", "rayservice/"+r.name)
	c := r.active()
	before, _ := c.replicasOfHello()
	s.equal("replicas at first", len(before), 1)

	r.edit(set("/spec/serveConfigV2", held))
	s.eventually(func() error {
		ids, capacity := c.replicasOfHello()
		if len(ids) > 0 {
			s.equal("the replica", ids, before)
		}
		if len(ids) > 0 || capacity != nil {
			return fmt.Errorf("the replicas are %v, and target_capacity is set: %t", ids, capacity != nil)
		}
		return nil
	})
}

func TestJobRunsOnPortsThatItsTemplateDoesNotHave(t *testing.T) {
	s := full(t)
	spec := s.headOnly(oldRay)
	head := &spec.HeadGroupSpec
	head.HeadService = &corev1.Service{} // Not headless, so that only its ports lead to the head.
	head.Template.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "dashboard", ContainerPort: 8265}}
	head.RayStartParams["dashboard-port"], head.RayStartParams["port"] = "9265", "6380"
	head.RayStartParams["dashboard-agent-listen-port"] = "52366"
	s.applySpec("RayJob", "moved", rayv1.RayJobSpec{Entrypoint: "echo hello", RayClusterSpec: spec})
	job{s, "moved"}.waitSucceeded()
}
