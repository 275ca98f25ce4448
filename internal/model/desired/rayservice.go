package desired

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// ServiceCluster returns a new cluster for the service's present spec.
func ServiceCluster(svc *rayv1.RayService, name string) *rayv1.RayCluster {
	c := &rayv1.RayCluster{ObjectMeta: serviceChildMeta(svc, name, svc.Labels), Spec: *svc.Spec.RayClusterConfig.DeepCopy()}
	inherited := without(svc.Annotations, corev1.LastAppliedConfigAnnotation,
		rayv1.AnnotationSource, rayv1.AnnotationServe, rayv1.AnnotationRetireAt, rayv1.AnnotationServeProxy,
		rayv1.AnnotationRollout, rayv1.AnnotationRolledBack)
	// If KubeRay takes over, a version that is not its own makes it keep the cluster.
	c.Annotations = merged(inherited, map[string]string{rayv1.AnnotationKubeRayVersion: "raykeeper"})
	if rayspec.Incremental(svc) {
		c.Annotations[rayv1.AnnotationServeService] = "true"
	}
	for i := range c.Spec.WorkerGroupSpecs {
		c.Spec.WorkerGroupSpecs[i].ScaleStrategy.WorkersToDelete = nil
	}
	return c
}

// WithServeProxy records on a result of ServiceCluster where the service's present config has Serve take
// requests, and returns the cluster. Ray keeps those settings for the life of a cluster, so only a new one
// gets the record.
func WithServeProxy(c *rayv1.RayCluster, svc *rayv1.RayService) *rayv1.RayCluster {
	config, _ := serveconfig.Parse(svc.Spec.ServeConfigV2) // An error leaves no config, and so no proxy.
	proxy := serveconfig.ProxyOf(config)
	if rayspec.Incremental(svc) && !DeclaresServePort(c) {
		proxy.HTTPPort = cmp.Or(proxy.HTTPPort, startcmd.ServePort) // The cluster's own serve Service needs a port.
	}
	if proxy != (serveconfig.Proxy{}) {
		text, _ := json.Marshal(proxy) // Numbers and strings always encode.
		c.Annotations[rayv1.AnnotationServeProxy] = string(text)
	}
	return c
}

// ServiceHeadService returns the Service that reaches the head under one name across upgrades.
func ServiceHeadService(svc *rayv1.RayService, cluster *rayv1.RayCluster, o Options) *corev1.Service {
	return stableHeadService(serviceChildMeta(svc, svc.Name+"-head-svc"), svc.Name, cluster, o)
}

// StableServeName returns the name of the Service that takes the service's requests.
func StableServeName(svc *rayv1.RayService) string {
	return cmp.Or(orEmpty(svc.Spec.ServeService).Name, svc.Name+"-serve-svc")
}

// ServiceServeService returns the Service that sends the service's requests to the cluster's proxies.
func ServiceServeService(svc *rayv1.RayService, cluster *rayv1.RayCluster) *corev1.Service {
	custom := orEmpty(svc.Spec.ServeService.DeepCopy())
	service := &corev1.Service{
		ObjectMeta: serviceChildMeta(svc, StableServeName(svc), custom.Labels, map[string]string{rayv1.LabelServe: svc.Name + "-serve"}),
		Spec:       custom.Spec,
	}
	delete(service.Labels, rayv1.LabelCluster)
	service.Annotations, service.Finalizers = merged(custom.Annotations), custom.Finalizers
	service.Spec.Selector = map[string]string{rayv1.LabelCluster: cluster.Name, rayv1.LabelServe: "true"}
	service.Spec.Type = serviceType(custom, &cluster.Spec.HeadGroupSpec)
	service.Spec.Ports = replacedPorts(declaredServePorts(cluster), retargeted(cluster, svc.Spec.ServeService))
	if len(service.Spec.Ports) == 0 {
		service.Spec.Ports = []corev1.ServicePort{tcpPort(portServe, ProxyPort(cluster))}
	}
	addGRPCPort(&service.Spec, cluster)
	return service
}

// PreviewServeName returns the name of the Service through which a held cluster can be tried.
func PreviewServeName(svc *rayv1.RayService) string { return svc.Name + "-preview-svc" }

// PreviewServeService returns that Service. It has the serve Service's ports, but is never open beyond the Kubernetes cluster.
func PreviewServeService(svc *rayv1.RayService, cluster *rayv1.RayCluster) *corev1.Service {
	stable := ServiceServeService(svc, cluster).Spec
	for i := range stable.Ports {
		stable.Ports[i].NodePort = 0
	}
	return &corev1.Service{
		ObjectMeta: serviceChildMeta(svc, PreviewServeName(svc), map[string]string{rayv1.LabelPreview: "true"}),
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Selector: stable.Selector, Ports: stable.Ports},
	}
}

// replacedPorts lets a custom port stand in for the generated one of its name. The other custom
// ports count only if none is generated.
func replacedPorts(generated, custom []corev1.ServicePort) []corev1.ServicePort {
	if len(generated) == 0 {
		return custom
	}
	for i := range generated {
		if own := lookup.Find(custom, func(p corev1.ServicePort) bool { return p.Name == generated[i].Name }); own != nil {
			generated[i] = *own
		}
	}
	return generated
}

// DeclaresServePort reports whether the head has a port named serve or serve-*, as it does by default.
func DeclaresServePort(c *rayv1.RayCluster) bool { return len(declaredServePorts(c)) > 0 }

// Proxyless reports whether a service's cluster runs no Serve proxy, and so takes no requests.
func Proxyless(c *rayv1.RayCluster) bool {
	return ServeProxy(c.Annotations).Location == serveconfig.Disabled
}

// ProxyPort returns the port of Serve's HTTP proxy on the head Pod.
func ProxyPort(cluster *rayv1.RayCluster) int32 {
	return proxyPort(cluster, headContainer(cluster))
}

// proxyPort returns the port of Serve's HTTP proxy in a Ray container. The port is the same on every node, so
// a worker that declares none falls back on the head's.
func proxyPort(c *rayv1.RayCluster, ray *corev1.Container) int32 {
	own, ofHead := declaredPort(ray, portServe, 0), declaredPort(headContainer(c), portServe, 0)
	return cmp.Or(ServeProxy(c.Annotations).HTTPPort, own, ofHead, startcmd.ServePort)
}

// proxiesOnWorkers reports whether the cluster's workers take a RayService's requests.
func proxiesOnWorkers(c *rayv1.RayCluster) bool {
	return ofRayService(c) && ServeProxy(c.Annotations).Location == ""
}

// serviceChildMeta is the metadata of a RayService's child. The operator's cache finds children by the labels
// set here, so nothing overrides them.
func serviceChildMeta(svc *rayv1.RayService, name string, labels ...map[string]string) metav1.ObjectMeta {
	return ownedMeta(svc, "RayService", name, merged(labels...), origin("RayService", svc.Name), createdByUs)
}
