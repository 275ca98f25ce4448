package activity

import (
	"context"
)

// readWork looks for other work only while no job runs.
func (w *watcher) readWork(ctx context.Context) (*Work, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	drivers, err := w.dashboard.Drivers(ctx)
	work := &Work{Drivers: drivers}
	if err == nil && w.AllWork && len(drivers.Running) == 0 {
		work.Other, err = w.dashboard.Other(ctx)
	}
	if err != nil {
		return nil, err
	}
	return work, nil
}
