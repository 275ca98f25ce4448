package desired

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Services returns the head Service, then the serve and the headless Service if the cluster has them.
func Services(c *rayv1.RayCluster, o Options) []*corev1.Service {
	services := []*corev1.Service{HeadService(c, o)}
	if rayspec.WantsServeService(c.Annotations) {
		services = append(services, serveService(c))
	}
	if slices.ContainsFunc(c.Spec.WorkerGroupSpecs, func(g rayv1.WorkerGroupSpec) bool { return g.NumOfHosts > 1 }) {
		services = append(services, headlessService(c))
	}
	return services
}

// HeadService returns the Service through which workers and clients reach the head.
func HeadService(c *rayv1.RayCluster, o Options) *corev1.Service {
	head := &c.Spec.HeadGroupSpec
	custom := orEmpty(head.HeadService.DeepCopy())
	selector := HeadSelector(headOf(c).podLabels(c))
	// Tools find the Service by this label, whatever the Pod's says.
	identity := map[string]string{rayv1.LabelIdentifier: identifier(c, rayv1.NodeTypeHead)}

	service := &corev1.Service{
		ObjectMeta: ChildMeta(c, HeadServiceName(c), custom.Labels, selector, identity),
		Spec:       custom.Spec,
	}
	service.Annotations = merged(custom.Annotations, c.Spec.HeadServiceAnnotations)
	service.Finalizers = custom.Finalizers
	service.Spec.Selector = selector
	service.Spec.Ports = distinct(headPorts(c))
	service.Spec.Type = serviceType(custom, head)
	if head.HeadService == nil && service.Spec.Type == corev1.ServiceTypeClusterIP && !o.HeadClusterIP {
		service.Spec.ClusterIP = corev1.ClusterIPNone
		service.Spec.PublishNotReadyAddresses = true
	}
	addChosenPorts(&service.Spec, c)
	return service
}

// stableHeadService returns a second Service for the cluster's head, which outlives the cluster:
// meta is that of a child of the RayJob or RayService named owner.
func stableHeadService(meta metav1.ObjectMeta, owner string, cluster *rayv1.RayCluster, o Options) *corev1.Service {
	custom := orEmpty(cluster.Spec.HeadGroupSpec.HeadService)
	meta.Labels = merged(custom.Labels, meta.Labels, map[string]string{
		rayv1.LabelNodeType:   rayv1.NodeTypeHead,
		rayv1.LabelIdentifier: owner + "-" + rayv1.NodeTypeHead,
	})
	// With the cluster's label, tools would take it for the cluster's own head Service.
	delete(meta.Labels, rayv1.LabelCluster)
	meta.Annotations = merged(custom.Annotations)

	// The cluster's Service holds any fixed address or node port.
	spec := HeadService(cluster, o).Spec
	if spec.ClusterIP != corev1.ClusterIPNone {
		spec.ClusterIP, spec.ClusterIPs = "", nil
	}
	spec.LoadBalancerIP, spec.ExternalIPs, spec.HealthCheckNodePort = "", nil, 0
	for i := range spec.Ports {
		spec.Ports[i].NodePort = 0
	}
	return &corev1.Service{ObjectMeta: meta, Spec: spec}
}

// HeadSelector returns the selector for a head Pod with the given labels. A running head keeps its
// labels when the template changes, so its Service must follow the Pod.
func HeadSelector(podLabels map[string]string) map[string]string {
	keys := []string{rayv1.LabelCluster, rayv1.LabelNodeType, rayv1.LabelIdentifier, rayv1.LabelAppName, rayv1.LabelCreatedBy}
	return only(podLabels, func(key string) bool { return slices.Contains(keys, key) })
}

func serveService(c *rayv1.RayCluster) *corev1.Service {
	spec := corev1.ServiceSpec{
		Type:     serviceType(nil, &c.Spec.HeadGroupSpec),
		Selector: map[string]string{rayv1.LabelCluster: c.Name},
		Ports:    ServePorts(c),
	}
	addGRPCPort(&spec, c)
	if ofRayService(c) {
		spec.Selector[rayv1.LabelServe] = "true"
		// This Service is an HTTPRoute's backend, which a gateway (Traefik, for one) refuses if it says "tcp".
		for i := range spec.Ports {
			if protocol := spec.Ports[i].AppProtocol; protocol != nil && *protocol == "tcp" {
				spec.Ports[i].AppProtocol = nil
			}
		}
	}
	meta := ChildMeta(c, ServeServiceName(c), origin("RayCluster", c.Name), map[string]string{rayv1.LabelServe: c.Name + "-serve"})
	return &corev1.Service{ObjectMeta: meta, Spec: spec}
}

// headlessService gives the hosts of a replica DNS names, which they need before they are ready.
func headlessService(c *rayv1.RayCluster) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: ChildMeta(c, HeadlessServiceName(c), map[string]string{rayv1.LabelHeadlessService: c.Name}),
		Spec: corev1.ServiceSpec{
			Type:                     corev1.ServiceTypeClusterIP,
			ClusterIP:                corev1.ClusterIPNone,
			PublishNotReadyAddresses: true,
			Selector:                 map[string]string{rayv1.LabelCluster: c.Name, rayv1.LabelNodeType: rayv1.NodeTypeWorker},
		},
	}
}
