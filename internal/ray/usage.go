package ray

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Reserved returns how much of a resource the tasks, actors and placement groups of the live nodes have taken.
func (s *State) Reserved(resource string) (amount float64) {
	for _, node := range s.Nodes {
		if node.Status != NodeDead {
			amount += max(node.Total[resource]-node.Available[resource], 0)
		}
	}
	return amount
}

// MemoryInUse returns the bytes that the live nodes use. Ray's agent on each node measures its container's cgroup.
func (w *Work) MemoryInUse(ctx context.Context) (bytes float64, err error) {
	var reply struct {
		Data struct {
			Nodes []struct {
				// Memory is the total, the available bytes, a percentage and the used bytes.
				Memory []float64 `json:"mem"`
				Raylet struct {
					State string `json:"state"`
				} `json:"raylet"`
			} `json:"summary"`
		} `json:"data"`
	}
	if err := w.call(ctx, http.MethodGet, "/nodes?view=summary", nil, &reply); err != nil {
		return 0, err
	}
	alive, silent := 0, 0
	for _, node := range reply.Data.Nodes {
		if node.Raylet.State != "ALIVE" {
			continue
		}
		alive++
		if len(node.Memory) < 2 {
			silent++
			continue
		}
		bytes += min(max(node.Memory[0]-node.Memory[1], 0), maxAmount)
	}
	switch {
	case alive == 0:
		return 0, errors.New("the dashboard lists no live node")
	case silent > 0:
		return 0, fmt.Errorf("%d of %d nodes have not reported their memory to the dashboard", silent, alive)
	}
	return bytes, nil
}

// Other returns the first kind of work that it finds outside any job, such as "an actor", or "".
func (w *Work) Other(ctx context.Context) (string, error) {
	actors, complete, err := w.Actors(ctx)
	if err != nil || !complete || slices.ContainsFunc(actors, Actor.OfUser) {
		return "an actor", err
	}
	// An application that has scaled to zero has no actor of its own.
	if slices.ContainsFunc(actors, Actor.OfServe) {
		if applications, err := w.Applications(ctx); err != nil || len(applications) > 0 {
			return "a Serve application", err
		}
	}
	if tasks, _, err := w.Tasks(ctx); err != nil || len(tasks) > 0 {
		return "a task", err
	}
	return "", nil
}
