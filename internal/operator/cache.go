package operator

import (
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/disruption"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/rayjob"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/slim"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

const rayPodSelector = rayv1.LabelCluster + "," + rayv1.LabelNodeType + " in (" + rayv1.NodeTypeHead + "," + rayv1.NodeTypeWorker + ")"

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.SchemeBuilder{
		appsv1.AddToScheme, batchv1.AddToScheme, corev1.AddToScheme, networkingv1.AddToScheme, policyv1.AddToScheme,
		rbacv1.AddToScheme, apiclient.AddToScheme,
	}
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// newCache returns the watches, and a client that reads from them. The manager's own cache stays empty.
func newCache(mgr manager.Manager, c config.Config) (*cache.Set, *apiclient.Client, error) {
	options := client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()}
	live, err := client.NewWithWatch(mgr.GetConfig(), options)
	if err != nil {
		return nil, nil, err
	}
	pods, err := slim.New(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, nil, err
	}
	policy := func(kind schema.GroupVersionKind) (labels.Selector, toolscache.TransformFunc, error) {
		return cachePolicy(c, kind)
	}
	set := cache.New(pods.ForCache(live), c.Namespaces, policy)
	options.Cache = &client.CacheOptions{Reader: set, Unstructured: true}
	cached, err := client.New(mgr.GetConfig(), options)
	if err != nil {
		return nil, nil, err
	}
	return set, apiclient.NewClient(pods.ForCreates(cached), live), mgr.Add(set)
}

// cachePolicy says which objects of a kind are cached, and in what form. It selects by label, so that
// memory does not grow with other people's objects.
func cachePolicy(c config.Config, kind schema.GroupVersionKind) (labels.Selector, toolscache.TransformFunc, error) {
	switch {
	case kind == rayv1.GroupVersion.WithKind("RayJob"):
		return labels.Everything(), trimming(func(o *apiclient.RayJob) runtime.Object {
			takeover.TrimManagedFields(o)
			return rayjob.Pack(o, c.Jobs)
		}), nil
	case kind.Group == rayv1.GroupVersion.Group:
		return labels.Everything(), trimming(takeover.TrimManagedFields), nil
	case kind == corev1.SchemeGroupVersion.WithKind("Pod"):
		rayPods, err := labels.Parse(rayPodSelector)
		return rayPods, trimming(new(raypod.Sharer).Trim), err
	case kind == corev1.SchemeGroupVersion.WithKind("Node"):
		return labels.Everything(), trimming(disruption.TrimNode), nil
	case kind == batchv1.SchemeGroupVersion.WithKind("Job"):
		submitters, err := labels.Parse(rayv1.LabelCreatedBy + "=" + rayv1.CreatedBy + ",!" + rayv1.LabelRetired)
		return submitters, trimming(rayjob.TrimSubmitter), err
	case kind == corev1.SchemeGroupVersion.WithKind("Secret"):
		return nil, nil, errors.New("no Secret is ever listed or cached: read it by name")
	default:
		return labels.SelectorFromSet(labels.Set{rayv1.LabelCreatedBy: rayv1.CreatedBy}), ctrlcache.TransformStripManagedFields(), nil
	}
}

// trimming applies trim to the objects of its type, and passes on what is already packed.
func trimming[Whole, Trimmed any](trim func(Whole) Trimmed) toolscache.TransformFunc {
	return func(object any) (any, error) {
		if whole, is := object.(Whole); is {
			return trim(whole), nil
		}
		return object, nil
	}
}
