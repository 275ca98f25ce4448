package activity

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// listing is what the dashboard says runs in a cluster.
type listing struct {
	actors []ray.Actor
	tasks  []ray.Task
	// complete means that nothing else runs.
	complete bool
}

// holding is what keeps one node from being empty.
type holding struct {
	// description names that, as in "tasks train (2), load; 1.5Gi of objects". It is empty if nothing is known.
	description string
	// movesByItself means that the node holds only actors of Ray's own, which no drain ever ends. Serve leaves a worker
	// when its Pod is deleted, and the others are started again when they are needed.
	movesByItself bool
}

// holdings is pure.
func (l listing) holdings(nodes []ray.Node) map[ray.NodeID]holding {
	tasks, actors, ofUsers := map[string][]string{}, map[string][]string{}, sets.New[string]()
	for _, task := range l.tasks {
		tasks[task.Node] = append(tasks[task.Node], task.Name)
	}
	for _, actor := range l.actors {
		actors[actor.Node] = append(actors[actor.Node], actor.Class)
		if actor.OfUser() {
			ofUsers.Insert(actor.Node)
		}
	}
	holdings := map[ray.NodeID]holding{}
	for _, node := range nodes {
		id, stored := hex.EncodeToString(node.ID[:]), node.Total[objectStore]-node.Available[objectStore]
		parts := slices.Concat(named("task", tasks[id]), named("actor", actors[id]))
		if stored > 0 {
			parts = append(parts, fmt.Sprintf("%.0f MiB of objects", math.Ceil(stored/(1<<20))))
		}
		holdings[node.ID] = holding{
			description:   strings.Join(parts, ", and "),
			movesByItself: l.complete && len(actors[id]) > 0 && !ofUsers.Has(id) && len(tasks[id]) == 0 && stored <= 0,
		}
	}
	return holdings
}

// objectStore is the resource that a node's objects take.
const objectStore = "object_store_memory"

// named returns a phrase such as "3 tasks (load, train)", or nothing if there are none.
func named(noun string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s (%s)", diagnose.Count(len(names), noun), diagnose.Quote(diagnose.Some(sets.List(sets.New(names...)))))}
}
