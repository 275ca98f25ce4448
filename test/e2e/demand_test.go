package e2e

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
)

// gpuActors starts actors that take a share of a GPU, and no CPU.
func (d driver) gpuActors(count int, share float64) (actors []work) {
	d.s.Helper()
	for range count {
		actors = append(actors, d.start(request{"verb": "actor", "options": map[string]float64{"num_cpus": 0, "num_gpus": share}}))
	}
	return actors
}

func TestCaseGPUFractions(t *testing.T) {
	s := full(t)
	s.needLab()
	c := s.applyCluster(cases+"gpu-fractions.yaml", set(options, inline("{idleTimeoutSeconds: 3600}")))
	d := c.drive()
	s.step("three actors of 0.6", func() {
		actors := d.gpuActors(3, 0.6)
		c.waitAutoscaler(rayv1.ReasonDemandStuck, "0.6 GPU", "such as 0.5")
		s.doctorFinds(doctor.Fault, rayv1.ReasonDemandStuck, "0.6 GPU")
		placed := 0
		for _, actor := range actors {
			placed += len(actor.do("hosts"))
		}
		s.equal("actors that run, and workers", []int{placed, len(c.workers())}, []int{2, 1})
		for _, actor := range actors {
			actor.release()
		}
		c.waitAutoscaler(rayv1.ReasonAutoscaling)
	})
	s.step("five actors of 0.5", func() {
		var hosts []string
		for _, actor := range d.gpuActors(5, 0.5) {
			hosts = append(hosts, actor.waitHosts()...)
		}
		c.waitWorkers(hosts...)
		c.waitWorkerCount(2)
		c.waitAutoscaler(rayv1.ReasonAutoscaling)
	})
}

func TestNativeTellsAHangFromAQueue(t *testing.T) {
	s := full(t)
	c := s.applyAutoscaled(native, oldRay, neverIdle, set(maxReplicas, 2))
	d := c.drive()
	s.step("an actor whose scheduling strategy suits no node", func() {
		actor := d.start(request{"verb": "choosy"})
		c.waitAutoscaler(rayv1.ReasonDemandStuck, "1 CPU", "scheduling strategy")
		actor.release()
		c.waitAutoscaler(rayv1.ReasonAutoscaling)
	})
	s.step("a queue that moves", func() {
		d.start(request{"verb": "churn", "count": 50})
		c.waitAutoscaler(rayv1.ReasonAtMaxReplicas, "1 CPU", "group cpu")
		before := c.get().ResourceVersion
		time.Sleep(time.Minute)
		s.equal("the cluster's version after a minute of the same load", c.get().ResourceVersion, before)
	})
}

// The slice is made of ordinary Pods, with the variables that GKE's webhook gives to TPU hosts.
func TestNativeAddsATPUSliceForItsReservation(t *testing.T) {
	s := full(t)
	s.needLab()
	s.kubectl("label", "nodes", "--all", "--overwrite",
		"cloud.google.com/gke-tpu-accelerator=tpu7x", "cloud.google.com/gke-tpu-topology=2x2x2")
	c := s.applyAutoscaled(native, newRay, neverIdle, set(firstGroup+"/numOfHosts", 2), set(firstGroup+"/resources", inline(`{TPU: "4"}`)),
		set(workerPod+"/nodeSelector", inline("{cloud.google.com/gke-tpu-accelerator: tpu7x, cloud.google.com/gke-tpu-topology: 2x2x2}")),
		set(workerRay+"/env", inline(fmt.Sprintf(`
- {name: TPU_ACCELERATOR_TYPE, value: tpu7x-16}
- {name: TPU_TOPOLOGY, value: 2x2x2}
- {name: TPU_NAME, valueFrom: {fieldRef: {fieldPath: "metadata.labels['%s']"}}}
- {name: TPU_WORKER_ID, valueFrom: {fieldRef: {fieldPath: "metadata.labels['%s']"}}}`, rayv1.LabelReplicaName, rayv1.LabelHostIndex))))
	hosts := c.drive().start(request{"verb": "slice", "topology": "2x2x2", "generation": "v7x"}).waitHosts()
	s.equal("hosts", len(distinct(hosts)), 2)
	c.waitWorkers(hosts...)
	c.waitAutoscaler(rayv1.ReasonAutoscaling)
	warnings := s.kubectl("get", "events", "--field-selector", "reason="+rayv1.ReasonDemandInfeasible, "-o", "name")
	s.equal("warnings of infeasible work", warnings, "")
}

func TestAJobNamesATaskThatNoGroupCanHold(t *testing.T) {
	const entrypoint = `python -c "import ray; ray.get(ray.remote(num_gpus=1)(lambda: 1).remote())"`
	for _, tc := range []struct {
		by      scaler
		version string
	}{{sidecarV1, oldRay}, {sidecarV2, oldRay}, {sidecarV1, newRay}, {sidecarV2, newRay}, {native, oldRay}, {"none", oldRay}} {
		t.Run(fmt.Sprint(tc.by, "-", tc.version), func(t *testing.T) {
			s := full(t)
			spec := s.headOnly(tc.version)
			spec.EnableInTreeAutoscaling = new(tc.by != "none")
			object := metav1.ObjectMeta{Name: "waits"}
			if tc.by == native {
				metav1.SetMetaDataAnnotation(&object, rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative)
			} else if tc.by != "none" {
				spec.AutoscalerOptions = &rayv1.AutoscalerOptions{Version: rayv1.AutoscalerVersion(tc.by)}
			}
			spec.HeadGroupSpec.RayStartParams["num-cpus"] = "0"
			spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{{
				GroupName: "cpu", MaxReplicas: new(int32(2)), RayStartParams: map[string]string{"num-cpus": "1"},
				Template: spec.HeadGroupSpec.Template,
			}}
			s.applyObject("RayJob", object, rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: entrypoint, RayClusterSpec: spec})
			j := job{s, object.Name}
			j.waitNotReady(rayv1.ReasonDemandInfeasible, "1 CPU and 1 GPU")
			s.doctorFinds(doctor.Fault, rayv1.ReasonDemandInfeasible, "1 CPU and 1 GPU")
			status := j.status()
			s.equal("the job's state", status.JobDeploymentStatus, rayv1.JobDeploymentRunning)
			s.equal("Stalled", meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionStalled), false)
		})
	}
}
