package list

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func queuedJob(name, team string) *rayv1.RayJob {
	return &rayv1.RayJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), Labels: map[string]string{"team": team}},
		Spec:       rayv1.RayJobSpec{ClusterSelector: map[string]string{rayv1.LabelCluster: "shared"}},
		Status:     rayv1.RayJobStatus{JobDeploymentStatus: rayv1.JobDeploymentQueued},
	}
}

// No event tells of the changes here, so they show only if the watch lists again.
func TestAWatchCatchesUpAfterItHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scheme := runtime.NewScheme()
		if err := rayv1.AddToScheme(scheme); err != nil {
			t.Fatal(err)
		}
		watches := make(chan *watch.RaceFreeFakeWatcher, 10)
		silent := func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
			events := watch.NewRaceFreeFake()
			watches <- events
			return events, nil
		}
		same, ahead, moves, goes := queuedJob("a", "ours"), queuedJob("b", "theirs"), queuedJob("c", "ours"), queuedJob("d", "ours")
		server := fake.NewClientBuilder().WithScheme(scheme).WithObjects(same, ahead, moves, goes).
			WithInterceptorFuncs(interceptor.Funcs{Watch: silent}).Build()
		ctx, cancel := context.WithCancel(t.Context())
		var rows []string
		done := make(chan error)
		go func() {
			query := Query{Namespace: "ns", Labels: labels.SelectorFromSet(labels.Set{"team": "ours"})}
			done <- Watch(ctx, server, query, Jobs, func(table *Table) error {
				for _, row := range table.Rows {
					rows = append(rows, strings.TrimSpace(row.Cells[0]+" "+row.Cells[3]+" "+row.Cells[7]))
				}
				return nil
			})
		}()
		ours, all := <-watches, <-watches
		time.Sleep(time.Minute)
		expire := func(events *watch.RaceFreeFakeWatcher, deleted *rayv1.RayJob) {
			if err := server.Delete(ctx, deleted); err != nil {
				t.Error(err)
			}
			events.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
			time.Sleep(time.Minute)
		}
		expire(ours, goes)
		expire(all, ahead)
		cancel()
		err := <-done
		want := []string{"a Queued #1", "c Queued #3", "d Queued #4", "d Queued #4 Deleted", "c Queued #2"}
		if !errors.Is(err, context.Canceled) || !slices.Equal(rows, want) {
			t.Errorf("got %q and %v, want %q", rows, err, want)
		}
	})
}
