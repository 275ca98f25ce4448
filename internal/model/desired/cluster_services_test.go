package desired_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func portsOf(service *corev1.Service) string {
	var ports []string
	for _, p := range service.Spec.Ports {
		ports = append(ports, fmt.Sprintf("%s:%d", p.Name, p.Port))
	}
	return strings.Join(ports, " ")
}

func TestHeadService(t *testing.T) {
	const usual = "client:10001 dashboard:8265 gcs-server:6379 metrics:8080 serve:8000"
	declares := func(ports string) string {
		return `template: {spec: {containers: [{name: a, ports: [` + ports + `]}]}}`
	}
	for _, tt := range []struct{ head, kind, ports string }{
		{`{}`, "ClusterIP None", usual},
		{`serviceType: NodePort`, "NodePort ", usual},
		{`headService: {}`, "ClusterIP ", usual},
		{declares(`{containerPort: 7}, {containerPort: 7, protocol: UDP}`), "ClusterIP None", "7-port:7 7-port-udp:7 metrics:8080"},
		{declares(`{name: web, containerPort: 8080}`), "ClusterIP None", "web:8080"},
		{declares(`{name: metrics, containerPort: 9}`), "ClusterIP None", "metrics:9"},
		{
			`{serviceType: NodePort, headService: {spec: {type: LoadBalancer, ports: [{name: dashboard, port: 80}, {port: 6379}]}}}`,
			"LoadBalancer ", "dashboard:80 6379-port:6379 client:10001 metrics:8080 serve:8000",
		},
	} {
		c := newCluster()
		*head(c) = *decode[rayv1.HeadGroupSpec](t, tt.head)
		service := desired.HeadService(c, defaults)
		equal(t, tt.head, string(service.Spec.Type)+" "+service.Spec.ClusterIP, tt.kind)
		equal(t, tt.head, service.Spec.PublishNotReadyAddresses, service.Spec.ClusterIP == "None")
		equal(t, tt.head, portsOf(service), tt.ports)
		equal(t, tt.head, service.Labels, service.Spec.Selector)
	}
	equal(t, "HeadClusterIP", desired.HeadService(newCluster(), desired.Options{HeadClusterIP: true}).Spec.ClusterIP, "")
}

func TestSelectorFollowsEveryOverride(t *testing.T) {
	plain := desired.HeadService(newCluster(), defaults)
	for key := range desired.HeadPod(newCluster(), defaults).Labels {
		for _, inGroup := range []bool{false, true} {
			c := newCluster()
			head(c).Template.Labels = (texts{key: "template"})
			if inGroup {
				head(c).Labels = texts{key: "group"}
			}
			service := desired.HeadService(c, defaults)
			selector := labels.SelectorFromSet(service.Spec.Selector)
			equal(t, key+" selects the head", selector.Matches(labels.Set(desired.HeadPod(c, defaults).Labels)), true)
			equal(t, key+" selects a worker", selector.Matches(labels.Set(worker(c).Labels)), false)
			service.Labels[rayv1.LabelAppName] = rayv1.AppName
			equal(t, "the Service's other labels", service.Labels, plain.Labels)
		}
	}
}

func TestServeAndHeadlessServices(t *testing.T) {
	equal(t, "by default", len(desired.Services(newCluster(), defaults)), 1)
	c := everything(t)
	services := desired.Services(c, defaults)
	serve, headless := services[1], services[2]
	equal(t, "names", []string{serve.Name, headless.Name}, []string{"demo-serve-svc", "demo-headless"})
	equal(t, "serve ports", portsOf(serve), "serve-grpc:9000 serve:8000")
	equal(t, "serve node port", serve.Spec.Ports[0].NodePort, 0)
	equal(t, "serve selector", serve.Spec.Selector, texts{"ray.io/cluster": "demo"})
	equal(t, "headless", headless.Spec, corev1.ServiceSpec{
		Type: "ClusterIP", ClusterIP: "None", PublishNotReadyAddresses: true,
		Selector: texts{"ray.io/cluster": "demo", "ray.io/node-type": "worker"},
	})
}

func TestIngress(t *testing.T) {
	equal(t, "by default", desired.Ingress(newCluster()), nil)
	c := everything(t)
	c.Annotations = texts{
		"kubernetes.io/ingress.class": "nginx", "a": "b", corev1.LastAppliedConfigAnnotation: "{}", rayv1.AnnotationServe: "{}",
	}
	ingress := desired.Ingress(c)
	equal(t, "annotations", ingress.Annotations, texts{"a": "b"})
	equal(t, "spec", &ingress.Spec, decode[networkingv1.IngressSpec](t, `
ingressClassName: nginx
tls: [{hosts: [ray.example.com]}]
rules:
- host: ray.example.com
  http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: demo-head-svc, port: {number: 8265}}}}]}`))
}
