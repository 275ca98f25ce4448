package collect

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

const (
	listPage  = 200
	bySubject = "subject"
)

// watches follows one selection of objects in each namespace.
type watches []cache.SharedIndexInformer

func newWatches(client dynamic.Interface, namespaces []string, resource schema.GroupVersionResource, selection metav1.ListOptions) watches {
	var all watches
	pack := new(packer).snapshot
	for _, namespace := range namespaces {
		source := listWatch(client.Resource(resource).Namespace(namespace), selection, pack)
		informer := cache.NewSharedIndexInformerWithOptions(source, &unstructured.Unstructured{}, cache.SharedIndexInformerOptions{
			ObjectDescription: resource.Resource,
			Indexers: cache.Indexers{bySubject: func(item any) ([]string, error) {
				if subject := item.(*snapshot).subject; subject != "" {
					return []string{string(subject)}, nil
				}
				return nil, nil
			}},
		})
		// This fails only on an informer that has been started.
		_ = informer.SetTransform(func(item any) (any, error) {
			if object, whole := item.(*unstructured.Unstructured); whole {
				return pack(object), nil
			}
			return item, nil
		})
		all = append(all, informer)
	}
	return all
}

// listWatch compresses a list page by page, since the whole of a long one would not fit in memory.
func listWatch(
	resource dynamic.ResourceInterface, selection metav1.ListOptions, pack func(*unstructured.Unstructured) *snapshot,
) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, asked metav1.ListOptions) (runtime.Object, error) {
			options := selection
			options.Limit, options.Continue = listPage, asked.Continue
			page, err := resource.List(ctx, options)
			if err != nil {
				return nil, err
			}
			list := &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: page.GetResourceVersion(), Continue: page.GetContinue()}}
			for i := range page.Items {
				list.Items = append(list.Items, runtime.RawExtension{Object: pack(&page.Items[i])})
			}
			return list, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = selection.LabelSelector, selection.FieldSelector
			return resource.Watch(ctx, options)
		},
	}
}

func (w watches) synced() bool {
	for _, informer := range w {
		if !informer.HasSynced() {
			return false
		}
	}
	return true
}

// about returns the objects with this subject.
func (w watches) about(subject types.UID) (found []*snapshot) {
	for _, informer := range w {
		items, _ := informer.GetIndexer().ByIndex(bySubject, string(subject)) // The index exists.
		for _, item := range items {
			found = append(found, item.(*snapshot))
		}
	}
	return found
}

// named returns the object of this name, or nil.
func (w watches) named(namespace, name string) *snapshot {
	for _, informer := range w {
		if item, found, _ := informer.GetStore().GetByKey(namespace + "/" + name); found {
			return item.(*snapshot)
		}
	}
	return nil
}

// identity is one object, and no other of its name.
type identity struct {
	namespace, name string
	uid             types.UID
}

// identified returns the object, if it exists, as a list of one.
func (w watches) identified(id identity) []*snapshot {
	if found := w.named(id.namespace, id.name); found != nil && found.UID == id.uid {
		return []*snapshot{found}
	}
	return nil
}

// onChange calls changed for each object that exists, and then for each change.
func (w watches) onChange(changed func(object *snapshot, gone bool)) error {
	for _, informer := range w {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: func(item any) { changed(item.(*snapshot), false) },
			UpdateFunc: func(before, after any) {
				// After a gap in the watch, another object may have taken the name.
				if before.(*snapshot).UID != after.(*snapshot).UID {
					changed(before.(*snapshot), true)
				}
				changed(after.(*snapshot), false)
			},
			DeleteFunc: func(item any) {
				if missed, is := item.(cache.DeletedFinalStateUnknown); is {
					item = missed.Obj
				}
				changed(item.(*snapshot), true)
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
