// Package preview says what the operator would do with a manifest, before it is applied. It decides
// with the controllers' own functions.
package preview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/controller/rayjob"
	"github.com/raykeeper/raykeeper/internal/controller/rayservice"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// These stand in for values that are random in a real cluster.
const (
	Suffix            = "xxxxx"
	Session           = "SESSION"
	UID     types.UID = "00000000-0000-0000-0000-000000000000"
)

// Redacted stands in for a secret's value.
const Redacted = redact.Redacted

const (
	kindCluster = "RayCluster"
	kindJob     = "RayJob"
	kindService = "RayService"
	kindCronJob = "RayCronJob"
)

// Render returns the objects that the operator creates for a valid manifest, and for those objects
// in turn. It gives one Pod for each group, and a suspended object's as they are once it is resumed.
// No secret's value is among them.
func Render(manifest *unstructured.Unstructured, s Settings) ([]*unstructured.Unstructured, error) {
	// Secrets go before the objects are built, so that no quoted or encoded copy and no digest of one is in them.
	manifest = &unstructured.Unstructured{Object: redact.Manifest(manifest.Object)}
	manifest.SetUID(cmp.Or(manifest.GetUID(), UID))
	manifest.SetName(cmp.Or(manifest.GetName(), manifest.GetGenerateName()+Suffix))
	switch manifest.GetKind() {
	case kindCluster:
		return renderAs(manifest, s.ofCluster)
	case kindJob:
		return renderAs(manifest, s.ofJob)
	case kindService:
		return renderAs(manifest, s.ofService)
	}
	return renderAs(manifest, s.ofCronJob)
}

func renderAs[T any](manifest *unstructured.Unstructured, build func(*T) []client.Object) (all []*unstructured.Unstructured, _ error) {
	typed, err := decode[T](manifest.Object)
	if err != nil {
		return nil, err
	}
	for _, object := range build(typed) {
		u, err := document(object)
		if err != nil {
			return nil, err
		}
		all = append(all, u)
	}
	return all, nil
}

func (s Settings) ofCronJob(cron *rayv1.RayCronJob) []client.Object {
	scheduled := desired.ScheduledJob(cron, time.Unix(0, 0))
	run := scheduled.DeepCopy()
	run.UID = UID
	return append([]client.Object{scheduled}, s.ofJob(run)...)
}

func (s Settings) ofJob(j *rayv1.RayJob) (objects []client.Object) {
	parts := rayjob.FirstAttempt(j, Suffix, Session, s.Options)
	if parts.PodGroup != nil {
		objects = append(objects, children.AsCreated(parts.PodGroup.Object))
	}
	if parts.Cluster != nil {
		objects = append(s.withCluster(objects, parts.Cluster), children.AsCreated(parts.HeadService))
	}
	if parts.Submitter != nil {
		objects = append(objects, children.AsCreated(parts.Submitter))
	}
	return objects
}

func (s Settings) ofService(svc *rayv1.RayService) []client.Object {
	cluster := rayservice.FirstCluster(svc, Suffix)
	return append(s.withCluster(nil, cluster), s.routesOf(svc, cluster)...)
}

// routesOf returns the objects that route a service's traffic, when it has one cluster.
func (s Settings) routesOf(svc *rayv1.RayService, cluster *rayv1.RayCluster) []client.Object {
	head := desired.ServiceHeadService(svc, cluster, s.Options)
	if rayspec.Incremental(svc) {
		route := desired.HTTPRoute(svc, []desired.Backend{{Cluster: cluster, Weight: 100}})
		return asCreated[client.Object](head, desired.Gateway(svc), route)
	}
	if desired.Proxyless(cluster) {
		return asCreated(head)
	}
	return asCreated(head, desired.ServiceServeService(svc, cluster))
}

func (s Settings) withCluster(objects []client.Object, c *rayv1.RayCluster) []client.Object {
	c = children.AsCreated(c).(*rayv1.RayCluster)
	running := c.DeepCopy()
	running.UID = UID
	return slices.Concat(objects, []client.Object{c}, s.ofCluster(running))
}

func (s Settings) ofCluster(c *rayv1.RayCluster) []client.Object {
	c.Annotations = reconcile.WithDefaults(&apiclient.RayCluster{RayCluster: *c}, s.DefaultAnnotations, s.Options)
	if s.DefaultAutoscaler == rayv1.AutoscalerNative && autoscaler.SuitsNativeDefault(c) {
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative)
	}
	if rayspec.Suspended(c) {
		c.Spec.Suspend = nil
		delete(c.Annotations, rayv1.AnnotationSuspended)
	}
	s.Options.SpecHash = desired.SpecHash(&c.Spec)
	objects := s.otherChildren(c)
	for _, pod := range s.podsOf(c) {
		objects = append(objects, pod)
	}
	return objects
}

// otherChildren returns a cluster's children other than its Pods.
func (s Settings) otherChildren(c *rayv1.RayCluster) (objects []client.Object) {
	o := s.Options
	objects = asCreated(desired.Services(c, o)...)
	if ingress := desired.Ingress(c); ingress != nil {
		var exposure client.Object = ingress
		if s.OpenShift && !o.IngressOnOpenShift && c.Spec.HeadGroupSpec.IngressOptions == nil {
			name, _ := desired.OpenShiftRouteNames(c)
			exposure = desired.OpenShiftRoute(c, name).Object
		}
		objects = append(objects, children.AsCreated(exposure))
	}
	if account := desired.ServiceAccount(c); account != nil {
		objects = append(objects, children.AsCreated(account))
	}
	if rayspec.AutoscalerMode(c) == rayv1.AutoscalerSidecar {
		binding := desired.RoleBinding(c, []string{desired.HeadServiceAccountName(c)})
		objects = append(objects, children.AsCreated(desired.Role(c)), children.AsCreated(binding))
	}
	if secret := desired.RedisSecret(c, o); secret != nil {
		objects = append(objects, secret)
	}
	if claim := desired.StorageClaim(c); claim != nil {
		objects = append(objects, claim)
	}
	if _, _, generated := desired.PodToken(c); generated {
		objects = append(objects, desired.TokenSecret(c, Redacted))
	}
	objects = append(objects, s.certificatesOf(c)...)
	objects = append(objects, asCreated(desired.NetworkPolicies(c, o)...)...)
	if rayspec.Protected(c.Annotations) {
		objects = append(objects, children.AsCreated(desired.DisruptionBudget(c)))
	}
	for _, partial := range gang.ClusterObjects(c, nil, o) {
		objects = append(objects, children.AsCreated(partial.Object))
	}
	return objects
}

func (s Settings) certificatesOf(c *rayv1.RayCluster) (objects []client.Object) {
	if !rayspec.WantsTLS(&c.Spec) {
		return nil
	}
	for _, issued := range append(desired.Authority(c),
		desired.NodeCertificate(c, rayv1.NodeTypeHead, nil, s.Options), desired.NodeCertificate(c, rayv1.NodeTypeWorker, nil, s.Options)) {
		if issued.GetKind() == desired.CertificateKind.Kind {
			objects = append(objects, desired.CertificateSecret(c, issued))
		}
		objects = append(objects, children.AsCreated(issued))
	}
	return objects
}

// podsOf returns the head, and the first Pod of each group whatever its size.
func (s Settings) podsOf(c *rayv1.RayCluster) []*corev1.Pod {
	pods := []*corev1.Pod{desired.HeadPod(c, s.Options)}
	for i := range c.Spec.WorkerGroupSpecs {
		group := &c.Spec.WorkerGroupSpecs[i]
		pod := desired.WorkerPod(c, group, s.Options)
		pod.Labels[rayv1.LabelReplicaIndex] = "0"
		if rayspec.Hosts(group) > 1 {
			pod.Labels[rayv1.LabelReplicaName], pod.Labels[rayv1.LabelHostIndex] = fmt.Sprintf("%.57s-%s", group.GroupName, Suffix), "0"
		}
		pods = append(pods, pod)
	}
	for _, pod := range pods {
		pod.Name = cmp.Or(pod.Name, pod.GenerateName+Suffix)
		gang.MarkPod(pod, c, s.Options)
	}
	return pods
}

func asCreated[T client.Object](wanted ...T) (objects []client.Object) {
	for _, object := range wanted {
		objects = append(objects, children.AsCreated(object))
	}
	return objects
}

// document gives an object its kind, and leaves out what only a server fills in.
func document(object client.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, fmt.Errorf("encoding %s %s: %w", children.Kind(object), object.GetName(), err)
	}
	u := &unstructured.Unstructured{Object: fields}
	if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil {
		u.SetGroupVersionKind(kinds[0])
	} else {
		u.SetGroupVersionKind(rayv1.GroupVersion.WithKind(children.Kind(object)))
	}
	delete(fields, "status")
	if secret, isSecret := object.(*corev1.Secret); isSecret && secret.Type != corev1.SecretTypeTLS {
		// The Secret of a certificate is left out of this, since it starts empty.
		keys := map[string]any{}
		for key := range secret.Data {
			keys[key] = Redacted
		}
		delete(fields, "data")
		fields["stringData"] = keys
	}
	// The operator's own defaults may hold secrets too.
	redact.Variables(fields)
	return u, nil
}
