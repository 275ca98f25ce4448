package controller

import (
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var (
	withResize = annotate(rayv1.AnnotationResize, `{"groups": {"pool": {"max-cpu": 4, "max-memory": "8Gi", "resize-timeout": 60}}}`)
	resizePods = []act{patchPods, {"patch", "", "pods", "resize", ""}}
)

func TestSidecarMayResizePodsOnlyWhileItsClusterAsks(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(withSidecar, withResize)
	s.waitAllowed("demo", true, append(resizePods, sidecarNeeds...)...)
	c.edit(remove(annotation(rayv1.AnnotationResize)))
	s.waitAllowed("demo", false, resizePods...)
	s.waitAllowed("demo", true, sidecarNeeds...)
	c.edit(withResize)
	s.waitAllowed("demo", true, resizePods...)
}

func TestAnOperatorThatMayNotResizePodsStopsNoCluster(t *testing.T) {
	s := newIdleScene(t)
	s.ownRoles("--set", "singleNamespaceInstall=true", "--set", "rbac.unusedFeatures={RoleRepair}")
	s.startOperator()
	s.readyCluster(withSidecar, nameIs("plain"))
	s.waitAllowed("plain", true, act{"list", "", "pods", "", ""})

	c := s.readyCluster(withSidecar, withResize)
	c.waitDenied(rayv1.ConditionAutoscalerReady, rayv1.AnnotationResize, "RoleRepair")
	s.waitAllowed("demo", true, sidecarNeeds...)
	s.waitAllowed("demo", false, resizePods...)

	s.role(s.namespace).edit(set("/rules/-", inline(`{apiGroups: [""], resources: [pods/resize], verbs: [patch]}`)))
	s.waitAllowed("demo", true, resizePods...)
}
