package bundle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
)

const (
	requestTimeout = 30 * time.Second
	mostEvents     = 2000
)

type object = *unstructured.Unstructured

// collection is what was read, with its secrets still in it.
type collection struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface

	server string
	// objects go into the bundle. seen has them, and other ray.io objects whose values may recur.
	objects, seen []object
	events        []event
	logs          []file
	leftOut       []string
	saved         map[types.UID]bool
}

func collect(ctx context.Context, server *rest.Config, request Request) (c *collection, err error) {
	server = rest.CopyConfig(server)
	server.QPS, server.RateLimiter, server.Timeout = -1, nil, cmp.Or(server.Timeout, requestTimeout)
	c = &collection{saved: map[types.UID]bool{}}
	c.client, err = kubernetes.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	c.dynamic, err = dynamic.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	version, err := c.client.Discovery().ServerVersion()
	if err == nil {
		c.server = version.GitVersion
	} else if !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reaching the cluster: %w", err)
	}

	for _, operator := range request.Operators {
		c.operator(ctx, operator)
	}
	operators, notes := len(c.objects), len(c.leftOut)
	var rays []object
	for _, name := range []string{"raycronjobs", "rayservices", "rayjobs", "rayclusters"} {
		c.each(ctx, rayv1.GroupVersion.WithResource(name), request.About.Namespace, everything, func(o object) { rays = append(rays, o) })
	}
	// If one of these could not be read, its secrets would not be known in a log.
	unknownSecrets := len(c.leftOut) > notes
	c.workloads(ctx, rays, request.About)
	c.seen = append(slices.DeleteFunc(rays, func(o object) bool { return c.saved[o.GetUID()] }), c.objects...)
	if unknownSecrets {
		c.leftOut = append(c.leftOut, "all events and logs: they may quote secrets of the objects that could not be read")
	} else {
		c.readEvents(ctx)
		c.readLogs(ctx, operators)
	}
	return c, ctx.Err()
}

// everything selects every object.
var everything metav1.ListOptions

// each visits the objects page by page, and notes a failure. A kind that the cluster does not have is no failure.
func (c *collection) each(
	ctx context.Context, kind schema.GroupVersionResource, namespace string, only metav1.ListOptions, visit func(object),
) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.dynamic.Resource(kind).Namespace(namespace).List(ctx, options)
	})
	err := pages.EachListItem(ctx, only, func(item runtime.Object) error {
		visit(item.(object)) // The dynamic client lists nothing else.
		return nil
	})
	if err != nil && !apierrors.IsNotFound(err) {
		c.leaveOut(kind.Resource+" in "+cmp.Or(namespace, "all namespaces"), err)
	}
}

func (c *collection) leaveOut(what string, err error) {
	why := diagnose.Quote(err.Error())
	if apierrors.IsForbidden(err) {
		why = "you may not read that"
	}
	if note := what + ": " + why; !slices.Contains(c.leftOut, note) {
		c.leftOut = append(c.leftOut, note)
	}
}

func (c *collection) save(o object) {
	if !c.saved[o.GetUID()] {
		c.saved[o.GetUID()] = true
		c.objects = append(c.objects, o)
	}
}

func resource(group, name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: name}
}

func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
}

func (c *collection) operator(ctx context.Context, operator install.Operator) {
	c.each(ctx, resource("coordination.k8s.io", "leases"), operator.Namespace, named(rbac.LeaseName), c.save)
	if operator.Name == "" {
		return
	}
	c.each(ctx, resource("apps", "deployments"), operator.Namespace, named(operator.Name), func(deployment object) {
		c.save(deployment)
		if selector, _, _ := unstructured.NestedStringMap(deployment.Object, "spec", "selector", "matchLabels"); len(selector) > 0 {
			c.each(ctx, resource("", "pods"), operator.Namespace, metav1.ListOptions{LabelSelector: labels.FormatLabels(selector)}, c.save)
		}
	})
}

// childKinds are what a ray.io object may own or be limited by. Owners come before what they own.
var childKinds = []schema.GroupVersionResource{
	resource("batch", "jobs"), resource("", "pods"), resource("", "services"), resource("discovery.k8s.io", "endpointslices"),
	resource("", "serviceaccounts"), resource(rbacv1.GroupName, "roles"), resource(rbacv1.GroupName, "rolebindings"),
	resource("", "persistentvolumeclaims"), resource("networking.k8s.io", "ingresses"), resource("networking.k8s.io", "networkpolicies"),
	resource("gateway.networking.k8s.io", "gateways"), resource("gateway.networking.k8s.io", "httproutes"),
	resource("", "resourcequotas"), resource("", "limitranges"),
}

// workloads saves what was asked for, all that belongs to it, and the limits of its namespaces.
// In rays, owners come before what they own.
func (c *collection) workloads(ctx context.Context, rays []object, root doctor.Ref) {
	namespaces := sets.New[string]()
	for _, o := range rays {
		if root.Name == "" || o.GetKind() == root.Kind && o.GetName() == root.Name {
			c.save(o)
			namespaces.Insert(o.GetNamespace())
		}
	}
	for _, namespace := range sets.List(namespaces) {
		c.related(ctx, rays, namespace)
	}
}

// related saves the objects of a namespace that belong to a saved object, or to a cluster that one selects.
func (c *collection) related(ctx context.Context, rays []object, namespace string) {
	clusters := map[string]bool{}
	consider := func(o object) {
		if o.GetNamespace() != namespace || (!c.saved[o.GetUID()] && !c.belongs(o, clusters)) {
			return
		}
		c.save(o)
		selected, _, _ := unstructured.NestedString(o.Object, "spec", "clusterSelector", rayv1.LabelCluster)
		if o.GetKind() == "RayCluster" {
			clusters[o.GetName()] = true
		} else if selected != "" {
			clusters[selected] = true
		}
	}
	for _, o := range rays {
		consider(o)
	}
	for _, kind := range childKinds {
		c.each(ctx, kind, namespace, everything, consider)
	}
}

func (c *collection) belongs(o object, clusters map[string]bool) bool {
	kind := o.GetKind()
	return kind == "ResourceQuota" || kind == "LimitRange" || clusters[o.GetLabels()[rayv1.LabelCluster]] ||
		// A Role or binding of the cluster's name matters most when it is somebody else's.
		(slices.Contains([]string{"RayCluster", "Role", "RoleBinding", "ServiceAccount"}, kind) && clusters[o.GetName()]) ||
		slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return c.saved[owner.UID] })
}

func (c *collection) namespaces() (names []string) {
	for _, o := range c.objects {
		names = append(names, o.GetNamespace())
	}
	return sets.List(sets.New(names...))
}
