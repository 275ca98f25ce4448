package raywatch

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// echo answers with its input, unless that tells it to hang or to panic.
type echo struct{ closed *int }

func (e echo) Close() { *e.closed++ }

func (echo) Step(ctx context.Context, in string) (string, time.Duration) {
	switch in {
	case "hang":
		<-ctx.Done()
	case "panic":
		panic("bad reply")
	}
	return in, time.Second
}

func TestPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool[string, string]
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
		defer queue.ShutDown()
		if err := pool.Start(t.Context(), queue); err != nil {
			t.Fatal(err)
		}
		closed := map[string]*int{"a": new(0), "hung": new(0), "broken": new(0)}
		watch := func(name, id, in, want string, wakes int) {
			t.Helper()
			key, start := types.NamespacedName{Name: name}, func() Task[string, string] { return echo{closed[name]} }
			pool.Watch(key, id, in, start)
			time.Sleep(time.Minute + time.Millisecond)
			if got, _ := pool.Watch(key, id, in, start); got != want || queue.Len() != wakes {
				t.Errorf("%s given %q answers %q with %d wakes, want %q with %d", name, in, got, queue.Len(), want, wakes)
			}
			if got := pool.Latest(key, id); (got == nil) != (want == "") || (got != nil && *got != want) {
				t.Errorf("the latest answer of %s is not %q", name, want)
			}
			if pool.Latest(key, "another") != nil {
				t.Errorf("%s answers for a task that it does not run", name)
			}
			for queue.Len() > 0 {
				item, _ := queue.Get()
				queue.Done(item)
			}
		}
		watch("hung", "1", "hang", "", 0)
		watch("broken", "1", "panic", "", 0)
		watch("a", "1", "one", "one", 1)
		watch("a", "1", "one", "one", 0)
		watch("a", "1", "two", "two", 1)
		watch("broken", "1", "mended", "mended", 1)
		watch("hung", "2", "next", "next", 1)
		pool.Stop(types.NamespacedName{Name: "a"})
		synctest.Wait()
		if *closed["a"] != 1 || *closed["hung"] != 1 || *closed["broken"] != 0 {
			t.Errorf("closed a %d, hung %d and broken %d times; want 1, 1, 0", *closed["a"], *closed["hung"], *closed["broken"])
		}
	})
}
