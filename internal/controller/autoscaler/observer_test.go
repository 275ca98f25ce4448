package autoscaler

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// demands gives the rig's cluster a group of 2-CPU workers, and one task that waits.
func (r *sidecarRig) demands(group rayv1.WorkerGroupSpec, resources ray.Resources) {
	group.GroupName, group.RayStartParams = "g", map[string]string{"num-cpus": "2"}
	r.view.Cluster.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{group}
	state := ray.State{Nodes: []ray.Node{{ID: raytest.ID("head"), Pod: "head", Status: ray.NodeRunning}}}
	if resources != nil {
		state.Demands = []ray.Demand{{Request: needs(resources), Count: 1}}
	}
	r.gcs.SetState(state)
}

func (r *sidecarRig) last() Health { return r.seen[len(r.seen)-1] }

func TestWorkThatWaitsUnderTheSidecar(t *testing.T) {
	for name, tt := range map[string]struct {
		group     rayv1.WorkerGroupSpec
		resources ray.Resources
		verdict   string
		phrase    string
	}{
		"no group fits":     {rayv1.WorkerGroupSpec{}, ray.Resources{"GPU": 1}, "False/DemandInfeasible", `none offers "GPU"`},
		"it adds no worker": {rayv1.WorkerGroupSpec{}, ray.Resources{"CPU": 2}, "False/DemandStuck", "group g seems to fit"},
		"it has added one": {
			rayv1.WorkerGroupSpec{Replicas: new(int32(1))}, ray.Resources{"CPU": 2}, "True/DemandQueued", "does not exist yet",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSidecarRig(t)
			r.demands(tt.group, tt.resources)
			reads := r.run(time.Minute, r.work)
			wantHealth(t, r.last(), tt.phrase)
			r.want(sidecarOK, tt.verdict)
			r.demands(tt.group, nil)
			reads += r.run(time.Minute, r.work)
			r.want(sidecarOK)
			if writes := len(r.gcs.Reports()) + len(r.gcs.Drains()); reads+writes > 0 {
				t.Errorf("read the log %d times, and wrote to the GCS %d times", reads, writes)
			}
		})
	}
}

func TestAFaultOfTheSidecarComesBeforeTheWorkThatWaitsForIt(t *testing.T) {
	r := newSidecarRig(t)
	r.demands(rayv1.WorkerGroupSpec{}, ray.Resources{"CPU": 2})
	r.run(5*time.Minute, r.raise("get", 403))
	r.want("False/Forbidden")
}

func newFixedRig(t *testing.T) *sidecarRig {
	r := newSidecarRig(t)
	makeReady(r.view.Head)
	r.task = newFixedWatch(&raywatch.Dialer{}, r.clock)
	t.Cleanup(r.task.Close)
	return r
}

func TestWorkThatWaitsWithNoAutoscaler(t *testing.T) {
	one := new(int32(1))
	for name, tt := range map[string]struct {
		group rayv1.WorkerGroupSpec
		cpus  float64
		want  string
	}{
		"too large":        {rayv1.WorkerGroupSpec{Replicas: one}, 3, "no node has more than 2 CPUs"},
		"no replicas":      {rayv1.WorkerGroupSpec{}, 2, "its replicas is 0"},
		"suspended":        {rayv1.WorkerGroupSpec{Replicas: one, Suspend: new(true)}, 2, "is suspended"},
		"an ordinary wait": {rayv1.WorkerGroupSpec{Replicas: one}, 2, "True : "},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixedRig(t)
			r.demands(tt.group, ray.Resources{"CPU": tt.cpus})
			r.run(time.Minute, r.idle)
			wantHealth(t, r.last(), tt.want)
		})
	}
}

func TestTheWatchOfAClusterWithNoAutoscalerGivesUp(t *testing.T) {
	r := newFixedRig(t)
	r.gcs.Fail(codes.Unauthenticated)
	for range 100 {
		if _, pause := r.task.Step(t.Context(), r.view); pause < 0 {
			break
		}
	}
	if calls := r.gcs.Calls(raytest.GetState); calls != fixedTries {
		t.Errorf("called a GCS that refuses %d times", calls)
	}
}
