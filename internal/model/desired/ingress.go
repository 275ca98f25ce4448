package desired

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const annotationIngressClass = "kubernetes.io/ingress.class"

// Ingress returns the route to the cluster's dashboard, or nil without enableIngress.
func Ingress(c *rayv1.RayCluster) *networkingv1.Ingress {
	head := &c.Spec.HeadGroupSpec
	if !ptr.Deref(head.EnableIngress, false) {
		return nil
	}
	options := cmp.Or(head.IngressOptions.DeepCopy(), &rayv1.IngressOptions{})
	port, _ := DashboardPort(c)
	path := networkingv1.HTTPIngressPath{
		Path:     cmp.Or(options.Path, "/"),
		PathType: new(cmp.Or(options.PathType, networkingv1.PathTypePrefix)),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
			Name: HeadServiceName(c),
			Port: networkingv1.ServiceBackendPort{Number: port},
		}},
	}
	rule := networkingv1.IngressRule{Host: options.Host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{path}}
	ingress := &networkingv1.Ingress{
		ObjectMeta: exposureMeta(c, IngressName(c)),
		Spec:       networkingv1.IngressSpec{TLS: options.TLS, Rules: []networkingv1.IngressRule{rule}},
	}
	if class := c.Annotations[annotationIngressClass]; class != "" {
		ingress.Spec.IngressClassName = &class
	}
	ingress.Annotations = PassedOn(c.Annotations)
	delete(ingress.Annotations, annotationIngressClass)
	return ingress
}

func exposureMeta(c *rayv1.RayCluster, name string) metav1.ObjectMeta {
	return childMeta(c, name, map[string]string{rayv1.LabelAppName: rayv1.AppName, rayv1.LabelIdentifier: identifier(c, rayv1.NodeTypeHead)})
}

// DashboardPort returns the head Service's port named dashboard, or else the one that the dashboard
// listens on, and whether the Service has that port.
func DashboardPort(c *rayv1.RayCluster) (port int32, exposed bool) {
	port = DashboardListenPort(c)
	for _, p := range HeadService(c, Options{}).Spec.Ports {
		if p.Name == portDashboard {
			return p.Port, true
		}
		exposed = exposed || p.Port == port
	}
	return port, exposed
}
