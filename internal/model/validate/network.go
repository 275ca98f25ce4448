package validate

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

func checkServiceType(kind corev1.ServiceType, at place) {
	if kind != "" {
		checkChoice(at, kind, corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer)
	}
}

func (c clusterCheck) checkNetwork() {
	head := &c.Spec.HeadGroupSpec
	checkServiceType(head.ServiceType, c.head.field("serviceType"))
	checkAnnotations(c.Spec.HeadServiceAnnotations, c.field("headServiceAnnotations"))
	checkCustomService(head.HeadService, c.head.field("headService"))
	checkIngress(head, c.head.field("ingressOptions"))
	if rayspec.WantsServeService(c.Annotations) && len(desired.ServePorts(c.RayCluster)) == 0 {
		c.head.ports().require("the annotation " + rayv1.AnnotationServeService +
			` needs a port named "serve"; add {name: serve, containerPort: 8000}`)
	}
}

func checkCustomService(service *corev1.Service, path place) {
	if service == nil {
		return
	}
	checkServiceType(service.Spec.Type, path.field("spec", "type"))
	checkMetadata(&service.ObjectMeta, path)
	checkPorts(desired.CustomPorts(service), path.field("spec", "ports"))
	if service.Name != "" && len(validation.IsDNS1035Label(service.Name)) > 0 {
		path.field("metadata", "name").invalid(service.Name, "must have at most 63 characters, "+dnsLabelRule)
	}
}

func checkPorts(ports []corev1.ServicePort, path place) {
	names, numbers := map[string]bool{}, map[string]bool{}
	for i, p := range ports {
		number := fmt.Sprint(p.Port, p.Protocol)
		switch at := path.index(i); {
		case len(validation.IsValidPortNum(int(p.Port))) > 0:
			at.field("port").invalid(p.Port, "must be from 1 to 65535")
		case numbers[number]:
			at.field("port").invalid(p.Port, "is listed twice; remove one entry")
		case names[p.Name]:
			at.field("name").invalid(p.Name, "names two ports; rename one")
		case len(validation.IsDNS1123Label(p.Name)) > 0:
			at.field("name").invalid(p.Name, "must be at most 63 lower-case letters, digits and '-'")
		}
		names[p.Name], numbers[number] = true, true
	}
}

func checkIngress(head *rayv1.HeadGroupSpec, path place) {
	options := head.IngressOptions
	if options == nil || !ptr.Deref(head.EnableIngress, false) {
		return
	}
	if host := options.Host; host != "" && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 {
		path.field("host").invalid(host,
			"must be a lower-case DNS name with no scheme or port, such as ray.example.com")
	}
	if options.Path != "" && options.Path[0] != '/' {
		path.field("path").invalid(options.Path, "must start with /")
	}
}
