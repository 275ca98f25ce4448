package validate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

var serviceTypes = []corev1.ServiceType{corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer}

func networkErrors(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) errorList {
	head, at := &spec.HeadGroupSpec, path.Child("headGroupSpec")
	errs := slices.Concat(
		serviceTypeErrors(head.ServiceType, at.Child("serviceType")),
		annotationErrors(spec.HeadServiceAnnotations, path.Child("headServiceAnnotations")),
		customServiceErrors(head.HeadService, desired.CustomPorts(head), at.Child("headService")),
		ingressErrors(head, at.Child("ingressOptions")),
	)
	cluster := &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Spec: *spec}
	if rayspec.WantsServeService(annotations) && len(desired.ServePorts(cluster)) == 0 {
		errs.require(headPortsPath(at), "the annotation "+rayv1.AnnotationServeService+
			` needs a port named "serve"; add {name: serve, containerPort: 8000}`)
	}
	return errs
}

func serviceTypeErrors(kind corev1.ServiceType, path *field.Path) errorList {
	if kind == "" || slices.Contains(serviceTypes, kind) {
		return nil
	}
	return errorList{field.NotSupported(path, string(kind), serviceTypes)}
}

func customServiceErrors(service *corev1.Service, ports []corev1.ServicePort, path *field.Path) errorList {
	if service == nil {
		return nil
	}
	errs := slices.Concat(
		serviceTypeErrors(service.Spec.Type, path.Child("spec", "type")),
		labelErrors(service.Labels, path.Child("metadata", "labels")),
		annotationErrors(service.Annotations, path.Child("metadata", "annotations")),
		portErrors(ports, path.Child("spec", "ports")),
	)
	if service.Name != "" && len(validation.IsDNS1035Label(service.Name)) > 0 {
		errs.invalid(path.Child("metadata", "name"), service.Name, "must have at most 63 characters, "+dnsLabelRule)
	}
	return errs
}

func portErrors(ports []corev1.ServicePort, path *field.Path) (errs errorList) {
	names, numbers := map[string]bool{}, map[string]bool{}
	for i, p := range ports {
		number := fmt.Sprint(p.Port, p.Protocol)
		switch at := path.Index(i); {
		case len(validation.IsValidPortNum(int(p.Port))) > 0:
			errs.invalid(at.Child("port"), p.Port, "must be from 1 to 65535")
		case numbers[number]:
			errs.invalid(at.Child("port"), p.Port, "is listed twice; remove one entry")
		case names[p.Name]:
			errs.invalid(at.Child("name"), p.Name, "names two ports; rename one")
		case len(validation.IsDNS1123Label(p.Name)) > 0:
			errs.invalid(at.Child("name"), p.Name, "must be at most 63 lower-case letters, digits and '-'")
		}
		names[p.Name], numbers[number] = true, true
	}
	return errs
}

func ingressErrors(head *rayv1.HeadGroupSpec, path *field.Path) errorList {
	options := head.IngressOptions
	if options == nil || !ptr.Deref(head.EnableIngress, false) {
		return nil
	}
	var errs errorList
	if host := options.Host; host != "" && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 {
		errs.invalid(path.Child("host"), host,
			"must be a lower-case DNS name with no scheme or port, such as ray.example.com")
	}
	if options.Path != "" && options.Path[0] != '/' {
		errs.invalid(path.Child("path"), options.Path, "must start with /")
	}
	return errs
}
