package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// ServiceWarnings returns what is accepted, but surely not what the user meant. It includes the
// warnings on the service's cluster.
func ServiceWarnings(svc *rayv1.RayService) []Note {
	var n notes
	spec := field.NewPath("spec")
	const neverReplaced = "has no effect, since unhealthy applications never cause a new cluster; remove it"
	if svc.Spec.ServiceUnhealthySecondThreshold != nil {
		n.add(spec.Child("serviceUnhealthySecondThreshold"), neverReplaced)
	}
	if svc.Spec.DeploymentUnhealthySecondThreshold != nil {
		n.add(spec.Child("deploymentUnhealthySecondThreshold"), neverReplaced)
	}
	if strategy := svc.Spec.UpgradeStrategy; strategy != nil && strategy.ClusterUpgradeOptions != nil && !rayspec.Incremental(svc) {
		n.add(spec.Child("upgradeStrategy", "clusterUpgradeOptions"),
			"has no effect unless type is "+string(rayv1.ServiceUpgradeIncremental)+"; set that, or remove it")
	}
	if svc.Spec.ExcludeHeadPodFromServeSvc && len(svc.Spec.RayClusterConfig.WorkerGroupSpecs) == 0 {
		n.add(spec.Child("excludeHeadPodFromServeSvc"), "leaves no Pod to take requests; add a worker group, or remove it")
	}
	for i := range svc.Spec.RayClusterConfig.WorkerGroupSpecs {
		if len(svc.Spec.RayClusterConfig.WorkerGroupSpecs[i].ScaleStrategy.WorkersToDelete) > 0 {
			n.add(spec.Child("rayClusterConfig", "workerGroupSpecs").Index(i).Child("scaleStrategy", "workersToDelete"),
				"has no effect in a RayService; name the Pods in its RayCluster instead")
		}
	}
	n.onServing(svc, spec)
	n.onServeService(svc, spec.Child("serveService"))
	n.onFixedAddress(svc, spec.Child("rayClusterConfig", "headGroupSpec", "headService", "spec"))
	n = append(n, moved(clusterSpecWarnings(embeddedCluster(svc)), "rayClusterConfig")...)
	n.onAnnotations(annotation.RayService, svc.Annotations, field.NewPath("metadata"))
	return n[:min(len(n), MaxNotes)]
}

// ServiceUnsupported returns Unsupported's notes on the service's cluster.
func ServiceUnsupported(svc *rayv1.RayService) []Note {
	return moved(Unsupported(embeddedCluster(svc)), "rayClusterConfig")
}

// onServing notes what keeps requests from Serve, or sends them to a port that the manifest does not name.
func (n *notes) onServing(svc *rayv1.RayService, spec *field.Path) {
	cluster := newCluster(svc)
	proxy := desired.ServeProxy(cluster.Annotations)
	ownPorts := !rayspec.Incremental(svc) && len(desired.CustomServePorts(svc)) > 0
	switch {
	case serveconfig.Absent(svc.Spec.ServeConfigV2):
		n.add(spec.Child("serveConfigV2"),
			"has no application, so only the cluster runs, with no Serve port and no serve Service; "+
				"add applications, or bring your own server and Service")
	case proxy.Location == serveconfig.Disabled:
	case proxy.Location == serveconfig.HeadOnly && svc.Spec.ExcludeHeadPodFromServeSvc:
		n.add(spec.Child("excludeHeadPodFromServeSvc"),
			"leaves no Pod to take requests, since proxy_location is HeadOnly; remove one of the two")
	case !desired.DeclaresServePort(cluster) && !ownPorts:
		n.addf(headPortsPath(spec.Child("rayClusterConfig", "headGroupSpec")),
			`has no port named "serve", so requests go to Serve's port %d; add {name: serve, containerPort: %[1]d}`,
			desired.ProxyPort(cluster))
	}
}

func (n *notes) onServeService(svc *rayv1.RayService, path *field.Path) {
	custom := svc.Spec.ServeService
	if custom == nil {
		return
	}
	if rayspec.Incremental(svc) {
		n.add(path, "has no effect in an incremental upgrade's service, whose requests come through the Gateway; remove it")
		return
	}
	cluster := newCluster(svc)
	service := desired.ServiceServeService(svc, cluster, desired.Options{})
	n.onNamespace(cluster, custom.Namespace, path.Child("metadata"))
	for _, key := range keys(custom.Labels) {
		if service.Labels[key] != custom.Labels[key] {
			n.add(path.Child("metadata", "labels").Key(key), "the operator decides this label; remove it")
		}
	}
	if len(custom.Spec.Selector) > 0 {
		n.add(path.Child("spec", "selector"), "the operator selects the serving Pods itself; remove it")
	}
	if custom.Spec.PublishNotReadyAddresses {
		n.add(path.Child("spec", "publishNotReadyAddresses"),
			"sends requests to workers that have no Serve proxy; remove it")
	}
	for i, port := range desired.CustomServePorts(svc) {
		if !slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name }) {
			n.add(path.Child("spec", "ports").Index(i),
				`is left out; give it the name of one of the head's ports "serve" or "serve-*"`)
		}
	}
}

// onFixedAddress is about the head Service of each cluster: an upgrade needs two at once.
func (n *notes) onFixedAddress(svc *rayv1.RayService, path *field.Path) {
	custom, strategy := svc.Spec.RayClusterConfig.HeadGroupSpec.HeadService, svc.Spec.UpgradeStrategy
	if custom == nil || strategy != nil && strategy.Type == rayv1.ServiceUpgradeNone {
		return
	}
	const message = "only one cluster can hold it, so the new cluster of an upgrade cannot start; remove it"
	if ip := custom.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		n.add(path.Child("clusterIP"), message)
	}
	for i, p := range custom.Spec.Ports {
		if p.NodePort != 0 {
			n.add(path.Child("ports").Index(i).Child("nodePort"), message)
		}
	}
}
