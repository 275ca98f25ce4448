package controller

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// KubeRay itself does not run here. This follows the steps of docs/migration.md that come before it
// starts, and checks what it is known to look for.
func TestWayBackToKubeRay(t *testing.T) {
	s := newScene(t)
	toSidecar := annotate(rayv1.AnnotationAutoscaler, rayv1.AutoscalerSidecar)
	c, v := s.createNative(), s.readyService(autoscaledService, withNative)
	j := s.createJob(inMode(rayv1.K8sJobMode))
	j.waitState(rayv1.JobDeploymentRunning)

	c.edit(toSidecar)
	c.waitAutoscaling("next head Pod")
	native := c.head()
	s.deletePod(native)
	c.waitGroup(rayv1.HeadGroupName, 1, native)

	old := v.active()
	v.edit(toSidecar, set(serviceHead+"/template/metadata/labels", map[string]string{"autoscaler": "sidecar"}))
	old.waitGone()
	v.waitReady()
	s.stopOperator()

	for _, c := range []cluster{c.cluster, v.active()} {
		head := c.head()
		s.equal(c.name+" has a sidecar", rayspec.HasSidecar(&head.Spec), true)
		s.waitAllowed(head.Spec.ServiceAccountName, true, act{"patch", "ray.io", "rayclusters", "", c.name})
		s.equal("the head's version", head.Annotations["ray.io/kuberay-version"], "raykeeper")
		s.equal("heads by KubeRay's labels", len(s.pods(client.MatchingLabels(kubeRayLabels(c, "head")))), 1)
		labels := s.service(c.name + "-head-svc").get().GetLabels()
		s.equal("the head Service has KubeRay's labels", isKubeRaysHead(c, labels), true)
	}
	s.equal("the cluster's version", v.active().get().GetAnnotations()["ray.io/kuberay-version"], "raykeeper")
	s.equal("the submitter's label", j.submitter().get().GetLabels()["app.kubernetes.io/created-by"], "kuberay-operator")
	s.equal("the job's finalizers", j.get().GetFinalizers(), []string{"ray.io/rayjob-finalizer"})
	for _, o := range []object{c.object, v.object, v.active().object, j.object, j.cluster().object} {
		s.equal(o.name+" is taken for KubeRay's", o.get().GetAnnotations()[rayv1.AnnotationInherited], "")
	}
}
