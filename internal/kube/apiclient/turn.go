package apiclient

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// inTurn runs write once no other write of ours to the object is under way. A RayCluster has several
// writers in this process: its controller, its autoscaler and its owner's controller.
func (c *Client) inTurn(ctx context.Context, object client.Object, write func() error) error {
	id, mine := idOf(object, client.ObjectKeyFromObject(object)), make(chan struct{})
	for {
		other, busy := c.writing.LoadOrStore(id, mine)
		if !busy {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer close(mine)
	defer c.writing.Delete(id)
	return write()
}

// superseded returns the API server's answer to a write that rests on a version which we have
// replaced ourselves, so that the write need not be sent.
func (c *Client) superseded(ctx context.Context, object client.Object) error {
	c.mu.Lock()
	last, found := c.written[idOf(object, client.ObjectKeyFromObject(object))]
	c.mu.Unlock()
	if !found || time.Since(last.at) > rememberFor || !older(object.GetResourceVersion(), last.version) {
		return nil
	}
	cause := errors.New("the operator has changed the object since it read it")
	return noteConflict(ctx, apierrors.NewConflict(schema.GroupResource{}, object.GetName(), cause))
}
