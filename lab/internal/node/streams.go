//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/creack/pty"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/raykeeper/raykeeper/lab/internal/container"
)

// The kubelet's defaults.
const (
	streamIdleTimeout     = 4 * time.Hour
	streamCreationTimeout = 30 * time.Second
)

func (r *runner) serveExec(w http.ResponseWriter, request *http.Request) error {
	options, err := remotecommand.NewOptions(request)
	if err != nil {
		return err
	}
	process := r.running()
	if process == nil {
		return fmt.Errorf("container not found (%q)", r.name)
	}
	remotecommand.ServeExec(w, request, executor{process}, r.pod.object().Name, "", r.name, request.URL.Query()["command"],
		options, streamIdleTimeout, streamCreationTimeout, remotecommand.SupportedStreamingProtocols)
	return nil
}

type executor struct{ process *container.Container }

func (e executor) ExecInContainer(ctx context.Context, _, _, _ string, command []string, in io.Reader, out, errOut io.WriteCloser,
	tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	streams := container.Streams{In: in, Out: out, Err: errOut}
	if tty {
		closeTerminal, err := openTerminal(&streams, resize)
		if err != nil {
			return err
		}
		defer closeTerminal()
	}
	status, err := e.process.Exec(ctx, command, streams)
	if status != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit status %d", status), Code: status}
	}
	return err
}

// openTerminal puts a terminal between streams and the command. The result waits for the last output.
func openTerminal(streams *container.Streams, resize <-chan remotecommand.TerminalSize) (func(), error) {
	outer, inner, err := pty.Open()
	if err != nil {
		return nil, err
	}
	streams.Terminal = inner
	if resize != nil {
		go func() {
			for size := range resize {
				_ = pty.Setsize(outer, &pty.Winsize{Rows: size.Height, Cols: size.Width})
			}
		}()
	}
	if streams.In != nil {
		go func() { _, _ = io.Copy(outer, streams.In) }()
	}
	out, drained := streams.Out, make(chan struct{})
	if out == nil {
		out = io.Discard
	}
	go func() {
		_, _ = io.Copy(out, outer)
		close(drained)
	}()
	return func() {
		_ = inner.Close()
		select {
		case <-drained:
		case <-time.After(time.Second): // A background process may hold the terminal for ever.
		}
		_ = outer.Close()
	}, nil
}

func (p *pod) servePortForward(w http.ResponseWriter, request *http.Request) error {
	options, err := portforward.NewV4Options(request)
	if err != nil {
		return err
	}
	portforward.ServePortForward(w, request, p, p.object().Name, "", options,
		streamIdleTimeout, streamCreationTimeout, portforward.SupportedProtocols)
	return nil
}

// PortForward connects from inside the Pod, so it reaches servers that listen on loopback only.
func (p *pod) PortForward(ctx context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	p.mu.Lock()
	host := p.host
	p.mu.Unlock()
	if host == nil {
		return errors.New("the Pod is not running")
	}
	conn, err := host.Dial(context.WithoutCancel(ctx), fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	// A client that hangs up early is no reason for kubectl to end the whole forward.
	_, _ = io.Copy(stream, conn)
	return nil
}
