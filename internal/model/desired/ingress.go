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
	options := orEmpty(head.IngressOptions.DeepCopy())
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
	// The name is never cut, since a cut name could be another cluster's.
	name := c.Name + "-head-ingress"
	ingress := &networkingv1.Ingress{
		ObjectMeta: exposureMeta(c, name),
		Spec:       networkingv1.IngressSpec{TLS: options.TLS, Rules: []networkingv1.IngressRule{rule}},
	}
	if class := c.Annotations[annotationIngressClass]; class != "" {
		ingress.Spec.IngressClassName = &class
	}
	ingress.Annotations = PassedOn(c.Annotations)
	delete(ingress.Annotations, annotationIngressClass)
	return ingress
}

// exposureMeta is the metadata of an Ingress or a Route to the dashboard.
func exposureMeta(c *rayv1.RayCluster, name string) metav1.ObjectMeta {
	return ChildMeta(c, name, appName, map[string]string{rayv1.LabelIdentifier: identifier(c, rayv1.NodeTypeHead)})
}
