package cache

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The fields that a list can select by.
const (
	// ControllerIndex is the UID of an object's controller.
	ControllerIndex = "controller"
	// usedIndex is the namespace and name of the cluster that a clusterUser uses.
	usedIndex = "uses"
)

// clusterUser is an object that may need a RayCluster of its namespace. The name is empty while it needs none.
type clusterUser interface{ UsedCluster() string }

var indexers = toolscache.Indexers{
	toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc,
	ControllerIndex: func(object any) ([]string, error) {
		if controller := metav1.GetControllerOfNoCopy(metadata(object)); controller != nil {
			return []string{string(controller.UID)}, nil
		}
		return nil, nil
	},
	usedIndex: func(object any) ([]string, error) {
		if user, is := object.(clusterUser); is && user.UsedCluster() != "" {
			return []string{metadata(object).GetNamespace() + "/" + user.UsedCluster()}, nil
		}
		return nil, nil
	},
}

// UsersOf selects the objects that use a cluster.
func UsersOf(cluster metav1.Object) client.ListOption {
	using := fields.OneTermEqualSelector(usedIndex, cluster.GetNamespace()+"/"+cluster.GetName())
	return &client.ListOptions{Namespace: cluster.GetNamespace(), FieldSelector: using}
}

// ChildrenOf selects the objects that owner controls.
func ChildrenOf(owner metav1.Object) client.ListOption {
	controlled := fields.OneTermEqualSelector(ControllerIndex, string(owner.GetUID()))
	return &client.ListOptions{Namespace: owner.GetNamespace(), FieldSelector: controlled}
}

// NoWait makes a read answer from what has arrived so far, which may be nothing. What arrives later
// comes with an event.
const NoWait = noWait(true)

type noWait bool

func (noWait) ApplyToGet(*client.GetOptions)   {}
func (noWait) ApplyToList(*client.ListOptions) {}

// ClusterScoped is the option for listing a kind that has no namespaces.
const ClusterScoped = clusterScoped(true)

type clusterScoped bool

func (clusterScoped) ApplyToList(*client.ListOptions) {}

// noNamespace stands for the namespace of such a kind. It is no valid name.
const noNamespace = "/"

// Packed is what a Policy's transform may return in place of an object that is held in great
// numbers. Its metadata is what lists select by. Readers and subscribers get it unpacked.
type Packed interface {
	runtime.Object
	metav1.ObjectMetaAccessor
	Unpack() client.Object
}

func metadata(item any) metav1.Object {
	if packed, is := item.(Packed); is {
		return packed.GetObjectMeta()
	}
	return item.(metav1.Object)
}

func unpacked(item any) client.Object {
	if packed, is := item.(Packed); is {
		return packed.Unpack()
	}
	return item.(client.Object)
}

// Await returns once the subscribers of a kind have had an event for each of its objects in a namespace.
func (s *Set) Await(ctx context.Context, like client.Object, namespace string) error {
	kind, err := s.server.GroupVersionKindFor(like)
	if err == nil {
		_, err = s.store(ctx, kind, namespace, true)
	}
	return err
}

func (s *Set) store(ctx context.Context, kind schema.GroupVersionKind, namespace string, wait bool) (toolscache.Indexer, error) {
	w, err := s.watch(kind, namespace)
	if err == nil && wait {
		err = w.wait(ctx)
	}
	if err != nil {
		return nil, err
	}
	return w.informer.GetIndexer(), nil
}

// Get implements client.Reader.
func (s *Set) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	kind, err := s.server.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	store, err := s.store(ctx, kind, key.Namespace, !slices.Contains(options, client.GetOption(NoWait)))
	if err != nil {
		return err
	}
	item, found, err := store.GetByKey(key.String())
	if err != nil {
		return err
	}
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	item = unpacked(item)
	if reflect.TypeOf(item) != reflect.TypeOf(object) {
		return fmt.Errorf("kind %s is held as %T, not as %T", kind.Kind, item, object)
	}
	shared := ptr.Deref((&client.GetOptions{}).ApplyOptions(options).UnsafeDisableDeepCopy, false)
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(forReader(item, kind, shared)).Elem())
	return nil
}

// forReader returns a copy of a stored object or, if shared, the object itself.
func forReader(item any, kind schema.GroupVersionKind, shared bool) runtime.Object {
	object := item.(runtime.Object)
	if !shared {
		object = object.DeepCopyObject()
		object.GetObjectKind().SetGroupVersionKind(kind)
	}
	return object
}

// List implements client.Reader.
func (s *Set) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	var objects []runtime.Object
	if err := s.Each(ctx, list, func(object client.Object) { objects = append(objects, object) }, options...); err != nil {
		return err
	}
	return meta.SetList(list, objects)
}

// Each visits the objects that List would put in a list of this type, without holding them all at once.
func (s *Set) Each(ctx context.Context, like client.ObjectList, visit func(client.Object), options ...client.ListOption) error {
	kind, err := s.server.GroupVersionKindFor(like)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	query, namespaces := (&client.ListOptions{}).ApplyOptions(options), s.namespaces
	if query.Namespace != "" {
		namespaces = []string{query.Namespace}
	} else if slices.Contains(options, client.ListOption(ClusterScoped)) {
		namespaces = []string{noNamespace}
	}
	for _, namespace := range namespaces {
		store, err := s.store(ctx, kind, namespace, !slices.Contains(options, client.ListOption(NoWait)))
		if err != nil {
			return err
		}
		items, err := candidates(store, query)
		if err != nil {
			return err
		}
		for _, item := range items {
			if selected(metadata(item), query) {
				visit(forReader(unpacked(item), kind, ptr.Deref(query.UnsafeDisableDeepCopy, false)).(client.Object))
			}
		}
	}
	return nil
}

func candidates(store toolscache.Indexer, query *client.ListOptions) ([]any, error) {
	switch {
	case query.FieldSelector != nil:
		for _, index := range []string{ControllerIndex, usedIndex} {
			if value, found := query.FieldSelector.RequiresExactMatch(index); found && len(query.FieldSelector.Requirements()) == 1 {
				return store.ByIndex(index, value)
			}
		}
		return nil, fmt.Errorf("the cache cannot select by %q", query.FieldSelector)
	case query.Namespace != "":
		return store.ByIndex(toolscache.NamespaceIndex, query.Namespace)
	default:
		return store.List(), nil
	}
}

func selected(object metav1.Object, query *client.ListOptions) bool {
	return (query.Namespace == "" || query.Namespace == object.GetNamespace()) &&
		(query.LabelSelector == nil || query.LabelSelector.Matches(labels.Set(object.GetLabels())))
}
