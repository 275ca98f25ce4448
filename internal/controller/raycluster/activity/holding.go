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
	// description names that, as in "2 tasks (load, train), and 5 MiB of objects". It is empty if nothing is known.
	description string
	// movesByItself means that the node holds only actors of Ray's own, which no drain ever ends. Serve leaves a worker
	// when its Pod is deleted, and the others are started again when they are needed.
	movesByItself bool
	// anchorIdles means that the node has an anchor, and no task or actor of a user's that could still leave a result.
	anchorIdles bool
}

// holdings is pure.
func (l listing) holdings(nodes []ray.Node) map[ray.NodeID]holding {
	tasks, actors := map[string][]string{}, map[string][]string{}
	anchored, ofUsers := sets.New[string](), sets.New[string]()
	for _, task := range l.tasks {
		tasks[task.Node] = append(tasks[task.Node], task.Name)
		ofUsers.Insert(task.Node)
	}
	for _, actor := range l.actors {
		if actor.IsAnchor() {
			anchored.Insert(actor.Node)
			continue
		}
		actors[actor.Node] = append(actors[actor.Node], actor.Class)
		if actor.OfUser() {
			ofUsers.Insert(actor.Node)
		}
	}
	holdings := map[ray.NodeID]holding{}
	for _, node := range nodes {
		id := hex.EncodeToString(node.ID[:])
		parts := slices.Concat(named("task", tasks[id]), named("actor", actors[id]))
		if node.Stored() > 0 {
			parts = append(parts, fmt.Sprintf("%.0f MiB of objects", math.Ceil(node.Stored()/(1<<20))))
		}
		onlyRays := l.complete && len(actors[id]) > 0 && !ofUsers.Has(id)
		holdings[node.ID] = holding{
			description:   strings.Join(parts, ", and "),
			movesByItself: onlyRays && node.Stored() == 0 && !anchored.Has(id),
			anchorIdles:   anchored.Has(id) && (onlyRays || (node.Unused() && !ofUsers.Has(id))),
		}
	}
	return holdings
}

// named returns a phrase such as "3 tasks (load, train)", or nothing if there are none.
func named(noun string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s (%s)", diagnose.Count(len(names), noun), diagnose.Quote(diagnose.Some(sets.List(sets.New(names...)))))}
}
