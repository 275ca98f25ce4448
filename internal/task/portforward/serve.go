package portforward

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// Serve answers on the port with a handler in place of a head, until ctx ends. It calls listening once the port is open.
func (p *Port) Serve(ctx context.Context, handler http.Handler, listening func()) error {
	err := p.listen()
	for _, listener := range p.listeners {
		defer listener.Close()
	}
	if err != nil {
		return err
	}
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	for _, listener := range p.listeners {
		group.Go(func() error { return web.Serve(listener) })
	}
	listening()
	<-ctx.Done()
	_ = web.Close() // It fails only to close a listener.
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
