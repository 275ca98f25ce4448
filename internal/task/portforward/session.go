package portforward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

const (
	pollInterval = 2 * time.Second
	// holdFor is how long a connection waits for a head.
	holdFor = 30 * time.Second
)

// Session keeps local ports joined to whichever Pod is an object's head.
type Session struct {
	Reader client.Reader
	Pods   Pods
	// Object is a RayCluster, RayJob or RayService.
	Object client.Object
	Ports  []*Port
	// Waiting gets the reason that there is no head, Connected each new head, and Detail a line for
	// each connection. Only Detail is called concurrently.
	Waiting   func(why string)
	Connected func(*Head)
	Detail    func(line string, failed bool)

	// links hands the present link to each connection, and blocks while there is none.
	links chan *link
}

// link is the time during which one Pod is the head.
type link struct {
	*Head
	ctx context.Context //nolint:containedctx // It is the link's lifetime.
	end context.CancelFunc
}

// Run ends with the context, when the object is deleted, or when the caller lacks a permission.
func (s *Session) Run(ctx context.Context) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.links = make(chan *link)
	for _, port := range s.Ports {
		err := port.listen()
		for _, listener := range port.listeners {
			context.AfterFunc(ctx, func() { _ = listener.Close() })
			serving.Go(func() { s.accept(ctx, port, listener, &serving) })
		}
		if err != nil {
			return err
		}
	}
	var current *link
	for ctx.Err() == nil {
		next, err := s.nextLink(ctx, current)
		if err != nil {
			return err
		}
		if current != nil && next != current {
			current.end()
		}
		if next != nil && next != current {
			serving.Go(func() { s.offer(next) })
		}
		current = next
		wait.Pause(ctx, pollInterval)
	}
	return nil
}

// nextLink returns the link to use from now on.
func (s *Session) nextLink(ctx context.Context, current *link) (*link, error) {
	head, why, err := s.find(ctx)
	if err == nil && head != nil && (current == nil || current.Pod.UID != head.Pod.UID) {
		err = s.Pods.Check(ctx, head.Pod)
		if err == nil {
			s.Connected(head)
			next := &link{Head: head}
			next.ctx, next.end = context.WithCancel(ctx)
			return next, nil
		}
	}
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, errDeleted), apierrors.IsForbidden(err):
		return nil, err
	case err != nil && current != nil:
		// Open connections may well outlast a failed request.
		s.Detail(err.Error(), true)
	case err != nil:
		s.Waiting(err.Error())
	case head == nil:
		s.Waiting(why)
		return nil, nil
	}
	return current, nil //nolint:nilerr // The error was shown, and the session goes on.
}

var errDeleted = errors.New("was deleted")

func (s *Session) find(ctx context.Context) (*Head, string, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	// Decoding over the last reading would keep fields that have gone.
	object := children.Blank(s.Object)
	if err := s.Reader.Get(ctx, client.ObjectKeyFromObject(s.Object), object); apierrors.IsNotFound(err) {
		return nil, "", fmt.Errorf("%s %w", s.Object.GetName(), errDeleted)
	} else if err != nil {
		return nil, "", err
	}
	return FindHead(ctx, s.Reader, object)
}

// offer hands out a link for as long as it lasts.
func (s *Session) offer(current *link) {
	for current.ctx.Err() == nil {
		select {
		case s.links <- current:
		case <-current.ctx.Done():
		}
	}
}

func (s *Session) accept(ctx context.Context, port *Port, listener net.Listener, serving *sync.WaitGroup) {
	for {
		local, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			s.Detail(err.Error(), true)
			time.Sleep(time.Second) // The process is most likely out of file descriptors.
			continue
		}
		serving.Go(func() { s.serve(ctx, port, local) })
	}
}

func (s *Session) serve(ctx context.Context, port *Port, local net.Conn) {
	defer func() { _ = local.Close() }()
	select {
	case to := <-s.links:
		remote := port.remote(desired.AsStarted(to.Cluster, to.Pod))
		s.Detail(fmt.Sprintf("%s: connecting to port %d of Pod %s", port.Name, remote, to.Pod.Name), false)
		if err := s.Pods.Forward(to.ctx, to.Pod, remote, local); err != nil && to.ctx.Err() == nil {
			s.Detail(fmt.Sprintf("%s: %v", port.Name, err), true)
		}
	case <-time.After(holdFor):
	case <-ctx.Done():
	}
}
