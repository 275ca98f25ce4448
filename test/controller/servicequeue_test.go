package controller

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// kueueAdmits is the patch with which Kueue 0.17 starts a service.
func kueueAdmits(flavor string) []edit {
	edits := []edit{set(clusterConfig+"/suspend", false)}
	for group, name := range map[string]string{serviceHead: "head", servicePool: "pool"} {
		template := group + "/template"
		edits = append(edits,
			set(template+"/metadata/labels", map[string]string{"kueue.x-k8s.io/podset": name}),
			set(template+"/spec/nodeSelector", map[string]string{flavor: "true"}),
			set(template+"/spec/tolerations", []corev1.Toleration{{Key: flavor, Operator: corev1.TolerationOpExists}}))
	}
	return edits
}

// kueuePreempts undoes that patch.
func kueuePreempts() []edit {
	edits := []edit{set(clusterConfig+"/suspend", true)}
	for _, group := range []string{serviceHead, servicePool} {
		template := group + "/template"
		edits = append(edits, remove(template+"/metadata"), remove(template+"/spec/nodeSelector"), remove(template+"/spec/tolerations"))
	}
	return edits
}

func (s *scene) wantAllPodsOn(flavor string) {
	s.Helper()
	for _, pod := range s.pods() {
		s.equal("the node selector of "+pod.Name, pod.Spec.NodeSelector, map[string]string{flavor: "true"})
	}
}

func TestServiceAsKueueDrivesIt(t *testing.T) {
	s := newScene(t)
	v := s.createService(s.listenServe(), set(clusterConfig+"/suspend", true), annotate(rayv1.AnnotationInitializingTimeout, "1h"))
	c := v.pending()
	v.waitBusy(rayv1.ReasonSuspended)
	v.edit(kueueAdmits("spot")...)
	v.waitServedBy(c)
	s.wantAllPodsOn("spot")

	v.edit(kueuePreempts()...)
	v.waitNotReady(rayv1.ReasonNoEndpoints, "rayClusterConfig.suspend")
	s.eventually(func() error { return differ("Pods", len(s.pods()), 0) })
	v.edit(kueueAdmits("reserved")...)
	v.waitReady()
	v.waitServedBy(c)
	s.wantAllPodsOn("reserved")
	s.wantClustersCreated(1)
}
