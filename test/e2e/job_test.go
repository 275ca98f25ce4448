package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// job is a handle on a RayJob.
type job struct {
	s    *scene
	name string
}

// headOnly is the example's cluster, made quick and cheap.
func (s *scene) headOnly(version string) *rayv1.RayClusterSpec {
	s.Helper()
	var object rayv1.RayCluster
	s.must(yaml.Unmarshal([]byte(s.read(example)), &object))
	object.Spec.RayVersion, object.Spec.WorkerGroupSpecs = version, nil
	pod := &object.Spec.HeadGroupSpec.Template.Spec
	pod.Containers[0].Image, pod.TerminationGracePeriodSeconds = "rayproject/ray:"+version, new(int64(1))
	return &object.Spec
}

func (s *scene) applySpec(kind, name string, spec any) {
	s.Helper()
	s.applyObject(kind, metav1.ObjectMeta{Name: name}, spec)
}

func (s *scene) applyObject(kind string, object metav1.ObjectMeta, spec any) {
	s.Helper()
	s.feed(s.manifest(kind, object, spec), "apply", "-f", "-")
}

func (s *scene) manifest(kind string, object metav1.ObjectMeta, spec any) string {
	s.Helper()
	text, err := json.Marshal(map[string]any{"apiVersion": "ray.io/v1", "kind": kind, "metadata": object, "spec": spec})
	s.must(err)
	return string(text)
}

func (s *scene) applyShared() cluster {
	s.Helper()
	spec := s.headOnly(oldRay)
	spec.HeadGroupSpec.RayStartParams["num-cpus"] = "1"
	s.applySpec("RayCluster", "shared", spec)
	return cluster{s, "shared"}
}

// applyJob gives the job a cluster of its own.
func (s *scene) applyJob(name, version string, spec rayv1.RayJobSpec) job {
	s.Helper()
	spec.RayClusterSpec = s.headOnly(version)
	s.applySpec("RayJob", name, spec)
	return job{s, name}
}

// applyJob runs the job on this cluster.
func (c cluster) applyJob(name string, spec rayv1.RayJobSpec) job {
	c.s.Helper()
	spec.ClusterSelector = c.selector()
	c.s.applySpec("RayJob", name, spec)
	return job{c.s, name}
}

func (c cluster) selector() map[string]string { return map[string]string{rayv1.LabelCluster: c.name} }

// inPlaceOfOwn moves the RayJob spec at this path to the cluster.
func (c cluster) inPlaceOfOwn(spec string) []edit {
	own := spec + "/rayClusterSpec"
	return []edit{set(own, inline("{}")), {Op: "remove", Path: own}, set(spec+"/clusterSelector", c.selector())}
}

func (j job) status() rayv1.RayJobStatus {
	j.s.Helper()
	var object rayv1.RayJob
	j.s.get(&object, "rayjob", j.name)
	return object.Status
}

// cluster returns the cluster of the present attempt.
func (j job) cluster() cluster {
	j.s.Helper()
	j.waitFor("jsonpath={.status.rayClusterName}")
	return cluster{j.s, j.status().RayClusterName}
}

func (j job) waitFor(condition string) {
	j.s.Helper()
	j.s.wait(condition, "rayjob/"+j.name)
}

// waitEnd waits for either end, so that the wrong one fails the test at once.
func (j job) waitEnd(condition string) rayv1.RayJobStatus {
	j.s.Helper()
	j.waitFor("jsonpath={.status.endTime}")
	status := j.status()
	if string(status.JobDeploymentStatus) != condition {
		j.s.Fatalf("%s is %s, not %s: %s: %s", j.name, status.JobDeploymentStatus, condition, status.Reason, status.Message)
	}
	j.waitFor("condition=" + condition)
	return status
}

func (j job) waitSucceeded() {
	j.s.Helper()
	j.s.equal("the status of "+j.name+" in Ray", j.waitEnd(rayv1.ConditionComplete).JobStatus, rayv1.JobSucceeded)
}

func (j job) waitFailed(reason string) rayv1.RayJobStatus {
	j.s.Helper()
	status := j.waitEnd(rayv1.ConditionFailed)
	j.s.Logf("%s: %s: %s", j.name, status.Reason, status.Message)
	j.s.equal("the reason of "+j.name, status.Reason, reason)
	return status
}

// waitNotReady waits for a cause to show in the Ready condition.
func (j job) waitNotReady(reason, phrase string) {
	j.s.Helper()
	j.s.eventually(func() error {
		ready := meta.FindStatusCondition(j.status().Conditions, rayv1.ConditionReady)
		if ready == nil || ready.Status != metav1.ConditionFalse || ready.Reason != reason || !strings.Contains(ready.Message, phrase) {
			return fmt.Errorf("%s: want the reason %s and %q, got %+v", j.name, reason, phrase, ready)
		}
		j.s.Logf("%s: %s: %s", j.name, reason, ready.Message)
		return nil
	})
}

// submitterLog returns the log of a Kubernetes Job that succeeds.
func (j job) submitterLog() string {
	j.s.Helper()
	j.s.wait("condition=Complete", "job/"+j.name)
	return j.s.kubectl("logs", "job/"+j.name)
}

// rayRecord is what Ray's Jobs API holds of a job.
type rayRecord struct {
	Status     rayv1.JobStatus
	Entrypoint string
	Metadata   map[string]string
	RuntimeEnv struct {
		EnvVars map[string]string `json:"env_vars"`
	} `json:"runtime_env"`
	StartMillis int64 `json:"start_time"`
	EndMillis   int64 `json:"end_time"`
}

// askDashboard takes a path and, for a POST, a body.
func (c cluster) askDashboard(into any, arguments ...string) {
	c.s.Helper()
	python := []string{"exec", "-i", c.head(), "-c", "ray", "--", "python", "-"}
	answer := c.s.feed(c.s.read("testdata/dashboard.py"), append(python, arguments...)...)
	c.s.must(json.Unmarshal([]byte(answer), into))
}

func (j job) inRay() (record rayRecord) {
	j.s.Helper()
	j.cluster().askDashboard(&record, "/api/jobs/"+j.status().JobID)
	return record
}

func (s *scene) holds(what, text, phrase string) {
	s.Helper()
	if !strings.Contains(text, phrase) {
		s.Errorf("%s lacks %q:\n%s", what, phrase, text)
	}
}

func countLines(text, line string) (count int) {
	for got := range strings.SplitSeq(text, "\n") {
		if got == line {
			count++
		}
	}
	return count
}
