package activity

import (
	"encoding/hex"
	"testing"

	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestHoldings(t *testing.T) {
	id := hex.EncodeToString(make([]byte, len(ray.NodeID{})))
	anchor := ray.Actor{Class: "JobSupervisor", Name: "_ray_internal_job_actor_raykeeper-drain-00", Node: id}
	replica, trainer := ray.Actor{Class: "ServeReplica:a:M", Namespace: "serve", Node: id}, ray.Actor{Class: "Trainer", Node: id}
	tasks := []ray.Task{{Name: "load", Node: id}, {Name: "load", Node: id}, {Name: "elsewhere", Node: "ff"}}
	const serving, both = "1 actor (ServeReplica:a:M)", "2 tasks (load), and 1 MiB of objects"
	for name, tc := range map[string]struct {
		listing
		usedCPUs, stored float64
		want             holding
	}{
		"tasks and objects":          {listing{[]ray.Actor{anchor}, tasks, true}, 2, 1 << 20, holding{both, false, false}},
		"a task that lent its CPU":   {listing{[]ray.Actor{anchor}, tasks, true}, 0, 0, holding{"2 tasks (load)", false, false}},
		"a task that is not listed":  {listing{[]ray.Actor{anchor}, nil, false}, 1, 0, holding{"", false, false}},
		"only objects are left":      {listing{[]ray.Actor{anchor}, nil, false}, 0, 1, holding{"1 MiB of objects", false, true}},
		"an actor":                   {listing{[]ray.Actor{anchor, trainer}, nil, true}, 0, 0, holding{"1 actor (Trainer)", false, false}},
		"Serve, under an anchor":     {listing{[]ray.Actor{anchor, replica}, nil, true}, 1, 0, holding{serving, false, true}},
		"only Serve":                 {listing{[]ray.Actor{replica}, nil, true}, 1, 0, holding{serving, true, false}},
		"Serve, and maybe more":      {listing{[]ray.Actor{replica}, nil, false}, 1, 0, holding{serving, false, false}},
		"a bundle, with nothing yet": {listing{nil, nil, true}, 1, 0, holding{}},
	} {
		node := ray.Node{
			Total:     ray.Resources{"CPU": 2, "object_store_memory": 1 << 30, "node:10.0.0.1": 1},
			Available: ray.Resources{"CPU": 2 - tc.usedCPUs, "object_store_memory": 1<<30 - tc.stored, "node:10.0.0.1": 0.999},
		}
		if got := tc.holdings([]ray.Node{node})[node.ID]; got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
