package desired_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func newService() *rayv1.RayService {
	svc := &rayv1.RayService{Spec: rayv1.RayServiceSpec{RayClusterConfig: newCluster().Spec}}
	svc.Name, svc.Namespace, svc.UID = "shop", "ns", "shop-uid"
	return svc
}

func incremental(svc *rayv1.RayService) *rayv1.RayService {
	svc.Spec.UpgradeStrategy = &rayv1.ServiceUpgradeStrategy{
		Type: rayv1.ServiceUpgradeIncremental, ClusterUpgradeOptions: &rayv1.ClusterUpgradeOptions{GatewayClassName: "traefik"},
	}
	return svc
}

// expectChild demands the owner and labels that every child of newService has, and no others but extra.
func expectChild(t *testing.T, child metav1.Object, name string, extra texts) {
	t.Helper()
	extra[rayv1.LabelOriginName], extra[rayv1.LabelOriginKind], extra[rayv1.LabelCreatedBy] = "shop", "RayService", rayv1.CreatedBy
	equal(t, "name", child.GetNamespace()+"/"+child.GetName(), "ns/"+name)
	equal(t, "labels", child.GetLabels(), extra)
	equal(t, "owners", child.GetOwnerReferences(), []metav1.OwnerReference{{
		APIVersion: "ray.io/v1", Kind: "RayService", Name: "shop", UID: "shop-uid", Controller: new(true), BlockOwnerDeletion: new(true),
	}})
}

func TestServiceCluster(t *testing.T) {
	svc := newService()
	svc.Labels = texts{"team": "a", rayv1.LabelOriginKind: "RayJob"}
	svc.Annotations = texts{
		"a": "b", corev1.LastAppliedConfigAnnotation: "{}",
		rayv1.AnnotationServe: "{}", rayv1.AnnotationSource: "{}", rayv1.AnnotationRetireAt: "now",
	}
	svc.Spec.RayClusterConfig.WorkerGroupSpecs[0].ScaleStrategy.WorkersToDelete = []string{"old"}
	before := svc.DeepCopy()
	c := desired.ServiceCluster(svc, "shop-1")
	expectChild(t, c, "shop-1", texts{"team": "a"})
	equal(t, "annotations", c.Annotations, texts{"a": "b", rayv1.AnnotationKubeRayVersion: "raykeeper"})
	equal(t, "spec", c.Spec, newCluster().Spec)
	equal(t, "argument", svc, before)
	equal(t, "Services", len(desired.Services(c, defaults)), 1)
	equal(t, "incremental", desired.Services(desired.ServiceCluster(incremental(svc), "shop-1"), defaults)[1].Name, "shop-1-serve-svc")
}

func TestServiceHeadService(t *testing.T) {
	svc := newService()
	svc.Spec.RayClusterConfig.HeadServiceAnnotations = texts{"only": "the cluster's"}
	c := desired.ServiceCluster(svc, "shop-1")
	service := desired.ServiceHeadService(svc, c, defaults)
	expectChild(t, service, "shop-head-svc", texts{rayv1.LabelNodeType: "head", rayv1.LabelIdentifier: "shop-head"})
	equal(t, "annotations", service.Annotations, nil)
	equal(t, "spec", service.Spec, desired.HeadService(c, defaults).Spec)

	head(c).HeadService = decode[corev1.Service](t, `spec: {type: NodePort, clusterIP: 10.0.0.9,
  ports: [{name: dashboard, port: 8265, nodePort: 30000}]}`)
	spec := desired.ServiceHeadService(svc, c, defaults).Spec
	equal(t, "what only one Service can hold", fmt.Sprint(spec.ClusterIP, spec.Ports[0].NodePort), "0")
}

func TestServiceServeService(t *testing.T) {
	svc := newService()
	c := desired.ServiceCluster(svc, "shop-1")
	service := desired.ServiceServeService(svc, c)
	expectChild(t, service, "shop-serve-svc", texts{rayv1.LabelServe: "shop-serve"})
	equal(t, "spec", &service.Spec, decode[corev1.ServiceSpec](t, `{type: ClusterIP,
  selector: {ray.io/cluster: shop-1, ray.io/serve: "true"},
  ports: [{name: serve, port: 8000, targetPort: 8000, protocol: TCP, appProtocol: tcp}]}`))

	head(c).ServiceType = corev1.ServiceTypeNodePort
	headRay(c).Ports = []corev1.ContainerPort{{Name: "serve", ContainerPort: 8000}, {Name: "serve-grpc", ContainerPort: 9000}}
	svc.Spec.ServeService = decode[corev1.Service](t, `{
  metadata: {name: front, namespace: other, labels: {a: b, ray.io/cluster: x}, annotations: {c: d}},
  spec: {selector: {e: f}, ports: [{name: other, port: 1}, {name: serve, port: 80, targetPort: 8000, nodePort: 30080}]}}`)
	before := svc.DeepCopy()
	service = desired.ServiceServeService(svc, c)
	expectChild(t, service, "front", texts{rayv1.LabelServe: "shop-serve", "a": "b"})
	equal(t, "annotations", service.Annotations, texts{"c": "d"})
	equal(t, "custom spec", &service.Spec, decode[corev1.ServiceSpec](t, `{type: NodePort,
  selector: {ray.io/cluster: shop-1, ray.io/serve: "true"}, ports: [
  {name: serve, port: 80, targetPort: 8000, nodePort: 30080, protocol: TCP},
  {name: serve-grpc, port: 9000, targetPort: 9000, protocol: TCP, appProtocol: tcp}]}`))
	equal(t, "argument", svc, before)

	headRay(c).Ports = []corev1.ContainerPort{{Name: "dashboard", ContainerPort: 8265}}
	equal(t, "with no generated port", desired.ServiceServeService(svc, c).Spec.Ports[0].Name, "other")
}

func TestProxyPort(t *testing.T) {
	c := newCluster()
	equal(t, "default", desired.ProxyPort(c), 8000)
	headRay(c).Ports = []corev1.ContainerPort{{Name: "serve-grpc", ContainerPort: 9000}, {Name: "serve", ContainerPort: 8001}}
	equal(t, "declared", desired.ProxyPort(c), 8001)
}

// expectSpec reads want as a client reads a stored object: with int64 numbers.
func expectSpec(t *testing.T, object *unstructured.Unstructured, want string) {
	t.Helper()
	var spec any
	text, err := yaml.YAMLToJSON([]byte(want))
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "spec", object.DeepCopy().Object["spec"], spec)
}

func TestGateway(t *testing.T) {
	gateway := desired.Gateway(incremental(newService()))
	expectChild(t, gateway, "shop-gateway", texts{})
	equal(t, "kind", gateway.GetAPIVersion()+" "+gateway.GetKind(), "gateway.networking.k8s.io/v1 Gateway")
	expectSpec(t, gateway, `{gatewayClassName: traefik,
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: Same}}}]}`)
}

func TestHTTPRoute(t *testing.T) {
	svc := incremental(newService())
	active, pending := desired.ServiceCluster(svc, "shop-1"), desired.ServiceCluster(svc, "shop-2")
	head(pending).HeadService = decode[corev1.Service](t, `spec: {ports: [
  {name: serve-grpc, port: 9000}, {name: serve, port: 80, targetPort: 8000}]}`)
	route := desired.HTTPRoute(svc, []desired.Backend{{Cluster: active, Weight: 100}, {Cluster: pending}})
	expectChild(t, route, "shop-httproute", texts{})
	equal(t, "kind", route.GetAPIVersion()+" "+route.GetKind(), "gateway.networking.k8s.io/v1 HTTPRoute")
	expectSpec(t, route, `
parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: ns, name: shop-gateway}]
rules:
- matches: [{path: {type: PathPrefix, value: /}}]
  backendRefs:
  - {group: "", kind: Service, namespace: ns, name: shop-1-serve-svc, port: 8000, weight: 100}
  - {group: "", kind: Service, namespace: ns, name: shop-2-serve-svc, port: 80, weight: 0}`)
}

func TestBackendsDoNotSayTCP(t *testing.T) {
	c := desired.ServiceCluster(incremental(newService()), "shop-1")
	protocols := map[string]*string{}
	for _, service := range desired.Services(c, defaults) {
		if service.Name == desired.ServeServiceName(c) {
			for _, port := range service.Spec.Ports {
				protocols[port.Name] = port.AppProtocol
			}
		}
	}
	equal(t, "appProtocol by port", protocols, map[string]*string{"serve": nil})
}
