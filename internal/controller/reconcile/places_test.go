package reconcile

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestNamespacesThatKeepTheirPlacesLeaveRoom(t *testing.T) {
	places := NewPlaces(16)
	var got []int
	for namespace := range 5 {
		taken := 0
		for range 60 {
			if places.Take(fmt.Sprint(namespace), func() {}) == nil {
				taken++
			}
		}
		got = append(got, taken)
	}
	if want := []int{16, 8, 4, 2, 1}; !slices.Equal(got, want) || places.Take("calm", func() {}) != nil {
		t.Errorf("five namespaces hold %v places, want %v and room for a sixth", got, want)
	}
}

func TestEveryWaiterGetsAPlaceAndNoneIsLost(t *testing.T) {
	for seed := range uint64(50) {
		dice, places := rand.New(rand.NewPCG(seed, 0)), NewPlaces(3)
		var holders []string
		var leavers []func() bool
		waiting := 0
		for step := 0; step < 200 || len(holders) > 0; step++ {
			switch n := dice.IntN(8); {
			case n < 4 && step < 200:
				namespace := fmt.Sprint(dice.IntN(8))
				leave := places.Take(namespace, func() { holders, waiting = append(holders, namespace), waiting-1 })
				if leave == nil {
					holders = append(holders, namespace)
				} else {
					leavers, waiting = append(leavers, leave), waiting+1
				}
			case n == 4 && len(leavers) > 0 && leavers[dice.IntN(len(leavers))]():
				waiting--
			case len(holders) > 0:
				at := dice.IntN(len(holders))
				namespace := holders[at]
				holders = slices.Delete(holders, at, at+1)
				places.Release(namespace)
			}
			if len(holders) > 6 {
				t.Fatalf("seed %d: %d places are held, of 6", seed, len(holders))
			}
		}
		if waiting != 0 || places.free != 6 || len(places.held)+len(places.lines) > 0 {
			t.Fatalf("seed %d: with nothing held, %d wait and the places are %+v", seed, waiting, places)
		}
	}
}

func TestHungNamespaceHoldsUpNoOtherAndLosesNoPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung, calm atomic.Int64
		answered := make(chan struct{})
		turns := &turns{places: NewPlaces(4), next: ctrl.Func(func(_ context.Context, request ctrl.Request) (ctrl.Result, error) {
			if request.Namespace == "hung" {
				hung.Add(1)
				<-answered
			} else {
				calm.Add(1)
			}
			return ctrl.Result{}, nil
		})}
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[ctrl.Request]())
		defer queue.ShutDown()
		_ = turns.Start(t.Context(), queue)
		for range 8 {
			go func() {
				for request, over := queue.Get(); !over; request, over = queue.Get() {
					_, _ = turns.Reconcile(t.Context(), request)
					queue.Done(request)
				}
			}()
		}
		for _, namespace := range []string{"hung", "calm"} {
			for i := range 60 {
				queue.Add(ctrl.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: fmt.Sprint(i)}})
			}
			synctest.Wait()
		}
		if hung.Load() != 4 || calm.Load() != 60 {
			t.Errorf("%d passes hang and %d others are done, want 4 and 60", hung.Load(), calm.Load())
		}
		close(answered)
		synctest.Wait()
		if hung.Load() != 60 {
			t.Errorf("%d of the 60 waiting passes have run", hung.Load())
		}
	})
}
