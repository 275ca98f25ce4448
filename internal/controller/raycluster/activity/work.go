package activity

import (
	"context"
	"slices"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// readWork looks for other work only while no job runs.
func (w *watcher) readWork(ctx context.Context) (*Work, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	drivers, err := w.dashboard.Drivers(ctx)
	work := &Work{Drivers: drivers}
	if err == nil && w.AllWork && len(drivers.Running) == 0 {
		work.Other, err = w.otherWork(ctx)
	}
	if err != nil {
		return nil, err
	}
	return work, nil
}

// otherWork returns the first kind of work that it finds, or "".
func (w *watcher) otherWork(ctx context.Context) (string, error) {
	actors, complete, err := w.dashboard.Actors(ctx)
	if err != nil || !complete || slices.ContainsFunc(actors, ray.Actor.OfUser) {
		return "an actor", err
	}
	// An application that has scaled to zero has no actor of its own.
	if slices.ContainsFunc(actors, ray.Actor.OfServe) {
		if applications, err := w.dashboard.Applications(ctx); err != nil || len(applications) > 0 {
			return "a Serve application", err
		}
	}
	if tasks, _, err := w.dashboard.Tasks(ctx); err != nil || len(tasks) > 0 {
		return "a task", err
	}
	return "", nil
}
