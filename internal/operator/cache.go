package operator

import (
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/cluster"
	"github.com/raykeeper/raykeeper/internal/stored"
)

var createdByUs = labels.SelectorFromSet(labels.Set{rayv1.LabelCreatedBy: rayv1.CreatedBy})

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(batchv1.AddToScheme(scheme), corev1.AddToScheme(scheme), networkingv1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), stored.AddToScheme(scheme))
}

// cacheOptions selects by label, so that memory does not grow with other people's objects.
func cacheOptions(namespaces []string) (cache.Options, error) {
	rayPods, err := labels.Parse(rayv1.LabelCluster + "," + rayv1.LabelNodeType + " in (" + rayv1.NodeTypeHead + "," + rayv1.NodeTypeWorker + ")")
	ours := cache.ByObject{Label: createdByUs}
	options := cache.Options{
		SyncPeriod:        new(time.Duration(0)),
		DefaultNamespaces: only(namespaces),
		DefaultTransform:  cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:            {Label: rayPods, Transform: trimPod},
			&batchv1.Job{}:           ours,
			&corev1.Service{}:        ours,
			&corev1.ServiceAccount{}: ours,
			&networkingv1.Ingress{}:  ours,
			&rbacv1.Role{}:           ours,
			&rbacv1.RoleBinding{}:    ours,
		},
		// A read of any other kind would start a watch on all of it.
		ReaderFailOnMissingInformer: true,
	}
	return options, err
}

// optionalCache is for kinds that may not be installed. It watches nothing until it is asked to.
func optionalCache(mgr manager.Manager, namespaces []string) (cache.Cache, error) {
	optional, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		SyncPeriod: new(time.Duration(0)), DefaultTransform: cache.TransformStripManagedFields(),
		DefaultLabelSelector: createdByUs, DefaultNamespaces: only(namespaces),
	})
	if err != nil {
		return nil, err
	}
	return optional, mgr.Add(optional)
}

// only returns nil, which means all namespaces, for an empty list.
func only(namespaces []string) map[string]cache.Config {
	if len(namespaces) == 0 {
		return nil
	}
	configs := map[string]cache.Config{}
	for _, namespace := range namespaces {
		configs[namespace] = cache.Config{}
	}
	return configs
}

// indexedKinds are those that several controllers look up by owner.
func indexedKinds() []client.Object {
	return []client.Object{
		&stored.RayCluster{}, &corev1.Pod{}, &corev1.Service{}, &networkingv1.Ingress{},
		&corev1.ServiceAccount{}, &rbacv1.Role{}, &rbacv1.RoleBinding{},
	}
}

func trimPod(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		return cluster.TrimPod(pod), nil
	}
	return object, nil
}
