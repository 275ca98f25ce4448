package validate

import (
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// checkChanges refuses annotations on updates that are valid one by one, but cannot hold together.
func (c clusterCheck) checkChanges() {
	if strategy := c.Spec.UpgradeStrategy; rayspec.Rolling(c.Annotations) && strategy != nil && strategy.Type == rayv1.UpgradeRecreate {
		c.annotation(rayv1.AnnotationUpdate).forbid(
			"cannot be rolling while upgradeStrategy.type is Recreate, which deletes every Pod at once; remove one of them")
	}
	isZero := func(share string) bool { return strings.Trim(share, "0%") == "" }
	surge, set := c.Annotations[rayv1.AnnotationMaxSurge]
	if set && isZero(surge) && isZero(c.Annotations[rayv1.AnnotationMaxUnavailable]) {
		c.annotation(rayv1.AnnotationMaxSurge).invalid(surge,
			"leaves no way to replace a worker while "+rayv1.AnnotationMaxUnavailable+" is 0; raise one of them")
	}
}

// warnChanges notes what keeps a change from sparing the cluster's work.
func (c clusterCheck) warnChanges() {
	asksDashboard := rayspec.Rolling(c.Annotations) || rayspec.Protected(c.Annotations) || rayspec.IdleTimeout(c.RayCluster) > 0
	if asksDashboard && c.lacksDashboard() {
		c.head.param("include-dashboard").warn("keeps the operator from seeing jobs and idleness, " +
			"and from saving the result of a draining worker's last task; remove it")
	}
	if rayspec.Rolling(c.Annotations) && rayspec.FixedByKueue(c.RayCluster) {
		c.annotation(rayv1.AnnotationUpdate).warnf(
			"cannot keep Kueue from deleting all Pods when a container or a group's size is edited; "+
				"create the cluster with the annotation %s", rayspec.KueueElasticAnnotation)
	}
	if c.Annotations[rayv1.AnnotationGracefulExit] == "false" {
		return
	}
	for _, g := range c.groups[1:] {
		hooks := g.Container.Lifecycle
		if hooks == nil || hooks.PreStop == nil || hooks.PreStop.Exec == nil {
			continue
		}
		command := hooks.PreStop.Exec.Command
		if strings.Contains(strings.Join(command, " "), "ray stop") && !desired.OnlyStopsRay(command) {
			g.container().field("lifecycle", "preStop").warn(
				"runs before the worker is drained, so its `ray stop` ends running tasks; remove that command from it")
		}
	}
}
