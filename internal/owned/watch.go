package owned

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// ControllerIndex finds cached objects by the UID of their controller.
const ControllerIndex = "controller"

// Index is a source of no events. It adds ControllerIndex to the given kinds when the first
// controller that has it starts. Adding it earlier would start their watches before this process
// leads, and a new leader must begin with a list that holds all of the old leader's writes.
func Index(indexer client.FieldIndexer, kinds ...client.Object) source.Source {
	var (
		once sync.Once
		err  error
	)
	return source.Func(func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		once.Do(func() {
			for _, kind := range kinds {
				if err == nil {
					err = indexer.IndexField(ctx, kind, ControllerIndex, controllerUID)
				}
			}
		})
		return err
	})
}

func controllerUID(object client.Object) []string {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return []string{string(controller.UID)}
	}
	return nil
}
