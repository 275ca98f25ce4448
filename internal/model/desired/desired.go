// Package desired turns a manifest into the objects that should exist for it.
//
// Its functions are pure: they never change their arguments, and share no memory with their results.
// They expect a cluster that passed validation, but return promptly on any other.
package desired

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

// Options are the operator's settings that shape objects. The zero value gives the defaults.
type Options struct {
	// ClusterDomain is Kubernetes' DNS domain; empty means cluster.local.
	ClusterDomain string
	// Version is the operator's version.
	Version string
	// NoInitContainer lets workers start without waiting for the GCS.
	NoInitContainer bool
	// NoProbes adds no probes to Ray containers.
	NoProbes bool
	// LoginShell runs generated commands in a login shell.
	LoginShell bool
	// FixedHeadName gives the head Pod a name without a random suffix.
	FixedHeadName bool
	// HeadClusterIP gives the head Service a cluster IP instead of making it headless.
	HeadClusterIP bool
	// NoRedisCleanup leaves a deleted cluster's keys in Redis.
	NoRedisCleanup bool
	// RandomPodDelete lets a lower replicas remove any worker of an autoscaled cluster.
	RandomPodDelete bool
	// IngressOnOpenShift exposes a dashboard with an Ingress even where there are Routes.
	IngressOnOpenShift bool
	// BatchScheduler names the gang scheduler of all Ray Pods; empty means none.
	BatchScheduler string
	Gates          featuregate.Set
	Defaults       PodDefaults
	// Operator selects the operator's Pods, which a NetworkPolicy lets in to the head.
	Operator OperatorPods
	// History means that raykeeper-server runs in the operator's namespace, and is to be let in too.
	History bool
	// SpecHash, if set, must be SpecHash of the cluster's spec. It saves hashing every group
	// again for each Pod.
	SpecHash string
}

// ownedMeta is the metadata of a child of an object of a ray.io kind. Later labels win.
func ownedMeta(owner metav1.Object, kind, name string, labels ...map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       owner.GetNamespace(),
		Labels:          merged(labels...),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, rayv1.GroupVersion.WithKind(kind))},
	}
}

var (
	createdByUs = map[string]string{rayv1.LabelCreatedBy: rayv1.CreatedBy}
	appName     = map[string]string{rayv1.LabelAppName: rayv1.AppName}
)

func origin(kind, name string) map[string]string {
	return map[string]string{rayv1.LabelOriginKind: kind, rayv1.LabelOriginName: name}
}

// ChildMeta is the metadata of any child but a Pod. The operator's cache finds children by the two
// labels set here, so nothing overrides them.
func ChildMeta(c *rayv1.RayCluster, name string, labels ...map[string]string) metav1.ObjectMeta {
	return ownedMeta(c, "RayCluster", name, merged(labels...), createdByUs, map[string]string{rayv1.LabelCluster: c.Name})
}

// merged returns a new map in which later layers win; nil if all are empty.
func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

func ofRayService(c *rayv1.RayCluster) bool { return c.Labels[rayv1.LabelOriginKind] == "RayService" }

func newUnstructured(kind schema.GroupVersionKind, meta metav1.ObjectMeta, spec map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(kind)
	object.SetName(meta.Name)
	object.SetNamespace(meta.Namespace)
	object.SetLabels(meta.Labels)
	object.SetAnnotations(meta.Annotations)
	object.SetOwnerReferences(meta.OwnerReferences)
	return object
}

// PassedOn returns the annotations that an object hands to a child. Those left out describe the
// object itself, and can hold its whole manifest or Serve config.
func PassedOn(annotations map[string]string) map[string]string {
	return only(annotations, func(key string) bool {
		return key != corev1.LastAppliedConfigAnnotation && !strings.HasPrefix(key, annotation.Prefix)
	})
}

// only returns a new map with the keys that are wanted; nil if there are none.
func only(entries map[string]string, wanted func(key string) bool) map[string]string {
	kept := maps.Clone(entries)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !wanted(key) })
	return merged(kept)
}

func without(entries map[string]string, keys ...string) map[string]string {
	return only(entries, func(key string) bool { return !slices.Contains(keys, key) })
}

// orEmpty lets an absent part of a spec be read as an empty one.
func orEmpty[T any](part *T) *T {
	if part == nil {
		return new(T)
	}
	return part
}

// digest returns the first bytes of the text's SHA-256, in hexadecimal.
func digest(text string, size int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:size])
}

// specHash returns SpecHash of the cluster's spec, which the caller may have worked out already.
func (o Options) specHash(c *rayv1.RayCluster) string {
	if o.SpecHash != "" {
		return o.SpecHash
	}
	return SpecHash(&c.Spec)
}
