package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// ServiceWarnings returns what is accepted, but surely not what the user meant. It includes the
// warnings on the service's cluster.
func ServiceWarnings(svc *rayv1.RayService) []Note {
	spec := newSpec()
	const neverReplaced = "has no effect, since unhealthy applications never cause a new cluster; remove it"
	if svc.Spec.ServiceUnhealthySecondThreshold != nil {
		spec.field("serviceUnhealthySecondThreshold").warn(neverReplaced)
	}
	if svc.Spec.DeploymentUnhealthySecondThreshold != nil {
		spec.field("deploymentUnhealthySecondThreshold").warn(neverReplaced)
	}
	if strategy := svc.Spec.UpgradeStrategy; strategy != nil && strategy.ClusterUpgradeOptions != nil && !rayspec.Incremental(svc) {
		spec.field("upgradeStrategy", "clusterUpgradeOptions").warn(
			"has no effect unless type is " + string(rayv1.ServiceUpgradeIncremental) + "; set that, or remove it")
	}
	if svc.Spec.ExcludeHeadPodFromServeSvc && len(svc.Spec.RayClusterConfig.WorkerGroupSpecs) == 0 {
		spec.field("excludeHeadPodFromServeSvc").warn("leaves no Pod to take requests; add a worker group, or remove it")
	}
	for i := range svc.Spec.RayClusterConfig.WorkerGroupSpecs {
		if len(svc.Spec.RayClusterConfig.WorkerGroupSpecs[i].ScaleStrategy.WorkersToDelete) > 0 {
			spec.field("rayClusterConfig", "workerGroupSpecs").index(i).field("scaleStrategy", "workersToDelete").warn(
				"has no effect in a RayService; name the Pods in its RayCluster instead")
		}
	}
	warnServing(svc, spec)
	warnCanary(svc, spec.top("metadata").field("annotations"))
	warnServeService(svc, spec.field("serveService"))
	warnFixedAddress(svc, spec.field("rayClusterConfig", "headGroupSpec", "headService", "spec"))
	spec.notes = append(spec.notes, moved(clusterSpecWarnings(embeddedCluster(svc)), "rayClusterConfig")...)
	warnAnnotations(annotation.RayService, svc.Annotations, spec.top("metadata"))
	return spec.notes[:min(len(spec.notes), MaxNotes)]
}

// ServiceUnsupported returns Unsupported's notes on the service's cluster.
func ServiceUnsupported(svc *rayv1.RayService) []Note {
	return moved(Unsupported(embeddedCluster(svc)), "rayClusterConfig")
}

// warnCanary notes the annotations of upgrades on a service that has none, or has no requests to judge them by.
func warnCanary(svc *rayv1.RayService, annotations place) {
	neverUpgrades := svc.Spec.UpgradeStrategy != nil && svc.Spec.UpgradeStrategy.Type == rayv1.ServiceUpgradeNone
	for _, key := range []string{rayv1.AnnotationHoldAt, rayv1.AnnotationMaxErrorRate} {
		if _, set := svc.Annotations[key]; set && neverUpgrades {
			annotations.key(key).warn("has no effect while upgradeStrategy.type is None; choose another type, or remove it")
		}
	}
	_, judged := canary.Limit(svc)
	if judged && !neverUpgrades && (serveconfig.Absent(svc.Spec.ServeConfigV2) || desired.Proxyless(newCluster(svc))) {
		annotations.key(rayv1.AnnotationMaxErrorRate).warn(
			"goes by the requests to Serve's proxies, and there are none, so each upgrade waits to be promoted; remove it")
	}
}

// warnServing notes what keeps requests from Serve, or sends them to a port that the manifest does not name.
func warnServing(svc *rayv1.RayService, spec place) {
	cluster := newCluster(svc)
	proxy := desired.ServeProxy(cluster.Annotations)
	ownPorts := !rayspec.Incremental(svc) && len(desired.CustomPorts(svc.Spec.ServeService)) > 0
	switch {
	case serveconfig.Absent(svc.Spec.ServeConfigV2):
		spec.field("serveConfigV2").warn(
			"has no application, so only the cluster runs, with no Serve port and no serve Service; " +
				"add applications, or bring your own server and Service")
	case proxy.Location == serveconfig.Disabled:
	case proxy.Location == serveconfig.HeadOnly && svc.Spec.ExcludeHeadPodFromServeSvc:
		spec.field("excludeHeadPodFromServeSvc").warn(
			"leaves no Pod to take requests, since proxy_location is HeadOnly; remove one of the two")
	case !desired.DeclaresServePort(cluster) && !ownPorts:
		newClusterCheck(cluster, spec.field("rayClusterConfig")).head.ports().warnf(
			`has no port named "serve", so requests go to Serve's port %d; add {name: serve, containerPort: %[1]d}`,
			desired.ProxyPort(cluster))
	}
}

func warnServeService(svc *rayv1.RayService, path place) {
	custom := svc.Spec.ServeService
	if custom == nil {
		return
	}
	if rayspec.Incremental(svc) {
		path.warn("has no effect in an incremental upgrade's service, whose requests come through the Gateway; remove it")
		return
	}
	cluster := newCluster(svc)
	service := desired.ServiceServeService(svc, cluster)
	warnNamespace(cluster.Namespace, custom.Namespace, path.field("metadata"))
	for _, key := range keys(custom.Labels) {
		if service.Labels[key] != custom.Labels[key] {
			path.field("metadata", "labels").key(key).warn("the operator decides this label; remove it")
		}
	}
	if len(custom.Spec.Selector) > 0 {
		path.field("spec", "selector").warn("the operator selects the serving Pods itself; remove it")
	}
	if custom.Spec.PublishNotReadyAddresses {
		path.field("spec", "publishNotReadyAddresses").warn(
			"sends requests to workers that have no Serve proxy; remove it")
	}
	for i, port := range desired.CustomPorts(custom) {
		if !slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name }) {
			path.field("spec", "ports").index(i).warn(
				`is left out; give it the name of one of the head's ports "serve" or "serve-*"`)
		}
	}
}

// warnFixedAddress is about the head Service of each cluster: an upgrade needs two at once.
func warnFixedAddress(svc *rayv1.RayService, path place) {
	custom, strategy := svc.Spec.RayClusterConfig.HeadGroupSpec.HeadService, svc.Spec.UpgradeStrategy
	if custom == nil || strategy != nil && strategy.Type == rayv1.ServiceUpgradeNone {
		return
	}
	const message = "only one cluster can hold it, so the new cluster of an upgrade cannot start; remove it"
	if ip := custom.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		path.field("clusterIP").warn(message)
	}
	for i, p := range custom.Spec.Ports {
		if p.NodePort != 0 {
			path.item("ports", i).field("nodePort").warn(message)
		}
	}
}
