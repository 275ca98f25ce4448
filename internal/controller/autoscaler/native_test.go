package autoscaler

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// patchLog is an API server that records what JSON patches set, as in "replicas=3".
type patchLog struct {
	client.Client
	writes []string
}

func (*patchLog) GroupVersionKindFor(runtime.Object) (schema.GroupVersionKind, error) {
	return rayv1.GroupVersion.WithKind("RayCluster"), nil
}

func (l *patchLog) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	var steps []struct {
		Op, Path string
		Value    json.RawMessage
	}
	if err := json.Unmarshal(data, &steps); err != nil {
		return err
	}
	for _, step := range steps {
		if step.Op != "test" {
			l.writes = append(l.writes, fmt.Sprintf("%s=%s", strings.TrimPrefix(step.Path, "/spec/workerGroupSpecs/0/"), step.Value))
		}
	}
	// The view in these tests keeps generation 0, like that of a cache that lags.
	object.SetGeneration(1)
	return nil
}

// nativeRig runs the native autoscaler over a stand-in GCS, for a group with the busy workers a and b.
type nativeRig struct {
	*inputRig
	gcs   *raytest.GCS
	group *rayv1.WorkerGroupSpec
}

func newNativeRig(t *testing.T) nativeRig {
	gcs, err := raytest.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gcs.Close)
	r := nativeRig{inputRig: newInputRig(2), gcs: gcs}
	r.group, r.view.GCS = &r.view.Cluster.Spec.WorkerGroupSpecs[0], gcs.Address()
	makeReady(r.view.Head)
	r.addNode("head", ray.NodeRunning, nil, nil)
	for _, name := range []string{"a", "b"} {
		r.addNode(r.addPod(name).Name, ray.NodeRunning, ray.Resources{"CPU": 2}, nil)
	}
	return r
}

func (r nativeRig) makeAIdle() {
	a := &r.state.Nodes[1]
	a.Status, a.IdleFor, a.Available = ray.NodeIdle, time.Hour, a.Total
}

// run runs the autoscaler for a minute, and returns its last health, its writes and its events.
func (r nativeRig) run(t *testing.T) (health Health, writes, notes []string) {
	api, recorder, clock := &patchLog{}, events.NewFakeRecorder(100), clocktesting.NewFakePassiveClock(r.now)
	autoscalers := Autoscalers{Client: apiclient.NewClient(api, nil), Heads: &raywatch.Dialer{}, Events: recorder, Clock: clock}
	n := autoscalers.newNative()
	defer n.Close()
	r.gcs.SetState(r.state)
	for range 12 {
		health, _ = n.Step(t.Context(), r.view)
		clock.SetTime(clock.Now().Add(5 * time.Second))
	}
	for len(recorder.Events) > 0 {
		notes = append(notes, <-recorder.Events)
	}
	return health, api.writes, notes
}

func TestNativeScales(t *testing.T) {
	for name, tt := range map[string]struct {
		arrange func(nativeRig)
		writes  []string
		event   string
	}{
		"work waits": {
			func(r nativeRig) { r.state.Demands = []ray.Demand{{Request: needs(ray.Resources{"CPU": 2}), Count: 3}} },
			[]string{"replicas=3"}, "Normal ScaledUp added 1 to g: 3 tasks wait for 2 CPUs each",
		},
		"a worker is idle": {
			nativeRig.makeAIdle,
			[]string{"replicas=1", `scaleStrategy={"workersToDelete":["a"]}`}, "Normal ScaledDown removed 1 from g: idle for 1m0s",
		},
		"an old replicas is applied": {
			func(r nativeRig) { r.group.Replicas = new(int32(0)) },
			[]string{"replicas=2"}, "Normal ReplicasRestored set replicas of g from 0 back to 2: workers go only when Ray agrees",
		},
		"minReplicas is raised": {
			func(r nativeRig) { r.group.MinReplicas = new(int32(3)) },
			[]string{"replicas=3"}, "Normal ScaledUp added 1 to g: minReplicas is 3",
		},
		"maxReplicas is lowered": {
			func(r nativeRig) { r.group.MaxReplicas = new(int32(1)) },
			[]string{"replicas=1", `scaleStrategy={"workersToDelete":["b"]}`}, "Normal ScaledDown removed 1 from g: maxReplicas is 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newNativeRig(t)
			tt.arrange(r)
			health, writes, notes := r.run(t)
			wantHealth(t, health, "True Autoscaling")
			if diff := cmp.Diff(tt.writes, writes); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff([]string{tt.event}, notes); diff != "" {
				t.Errorf("events (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNativeKeepsAnIdleWorkerUnlessRayAgrees(t *testing.T) {
	for name, tt := range map[string]struct {
		fault func(*raytest.GCS)
		want  []string
	}{
		"the drain is refused": {
			func(gcs *raytest.GCS) { gcs.RefuseDrains(func(raytest.Drain) string { return "it holds an object" }) },
			[]string{"True Autoscaling"},
		},
		"the drain fails": {
			func(gcs *raytest.GCS) { gcs.Fail(codes.Unavailable, raytest.DrainNode) },
			[]string{"True Autoscaling"},
		},
		"the GCS is unreachable": {
			func(gcs *raytest.GCS) { gcs.Fail(codes.Unavailable) },
			[]string{"False GCSUnreachable", "GCS at 127.0.0.1:", "sidecar"},
		},
		"Ray is too old": {
			func(gcs *raytest.GCS) { gcs.Fail(codes.Unimplemented) },
			[]string{"False " + rayv1.ReasonNativeUnsupported, "too old", "sidecar"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newNativeRig(t)
			r.makeAIdle()
			tt.fault(r.gcs)
			health, writes, notes := r.run(t)
			wantHealth(t, health, tt.want...)
			if len(writes)+len(notes) > 0 {
				t.Errorf("wrote %q, with the events %q", writes, notes)
			}
		})
	}
}
