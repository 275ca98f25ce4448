package apiclient

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// slowServer takes a second over each patch, and records the first step of each.
type slowServer struct {
	client.Client
	mu            sync.Mutex
	preconditions []step
}

func (s *slowServer) GroupVersionKindFor(runtime.Object) (schema.GroupVersionKind, error) {
	return rayv1.GroupVersion.WithKind("RayCluster"), nil
}

func (s *slowServer) Patch(_ context.Context, reply client.Object, patch client.Patch, _ ...client.PatchOption) error {
	time.Sleep(time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	var steps []step
	body, _ := patch.Data(reply)
	err := json.Unmarshal(body, &steps)
	s.preconditions = append(s.preconditions, steps[0])
	reply.SetResourceVersion(strconv.Itoa(10 + len(s.preconditions)))
	return err
}

func clusterAt(name, version string) *RayCluster {
	c := &RayCluster{}
	c.Name, c.ResourceVersion = name, version
	return c
}

func TestWriteThatOurOwnHasOvertakenIsNotSent(t *testing.T) {
	for name, first := range map[string]func(context.Context, *Client) error{
		"fields": func(ctx context.Context, c *Client) error { return c.PatchFields(ctx, clusterAt("a", "10")) },
		"spec": func(ctx context.Context, c *Client) error {
			_, err := c.PatchSpec(ctx, clusterAt("a", "10"))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &slowServer{}
				c, ctx, done := NewClient(server, server), t.Context(), make(chan error)
				go func() { done <- first(ctx, c) }()
				synctest.Wait()
				if err := c.PatchStatus(ctx, clusterAt("a", "10"), nil); !Overtaken(err) {
					t.Errorf("a write during another gave %v, want a conflict", err)
				}
				if err := <-done; err != nil || c.Behind(clusterAt("a", "11")) {
					t.Fatalf("the first write gave %v, or is not known", err)
				}
				if err := c.PatchFields(ctx, clusterAt("a", "10")); !Overtaken(err) {
					t.Errorf("an old copy gave %v once the cache had caught up, want a conflict", err)
				}
				if err := c.PatchFields(ctx, clusterAt("a", "11")); err != nil {
					t.Errorf("a write on the new version: %v", err)
				}
				if sent := server.preconditions; len(sent) != 2 || sent[1] != (step{"replace", "/metadata/resourceVersion", "11"}) {
					t.Errorf("sent %v, want the first write, and the last with its version", sent)
				}
			})
		})
	}
}

func TestWritesToOtherObjectsDoNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, start := &slowServer{}, time.Now()
		c := NewClient(server, server)
		var writes sync.WaitGroup
		for _, name := range []string{"a", "b"} {
			writes.Go(func() {
				if err := c.PatchFields(t.Context(), clusterAt(name, "10")); err != nil {
					t.Error(err)
				}
			})
		}
		writes.Wait()
		if time.Since(start) != time.Second {
			t.Errorf("two writes took %s on the simulated clock, want the time of one", time.Since(start))
		}
	})
}
