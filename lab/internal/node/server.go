//go:build linux

package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/raykeeper/raykeeper/lab/internal/logs"
)

const port = 10250

// serve answers the part of the kubelet's API that is behind kubectl logs, exec and port-forward, until ctx ends.
func (n *node) serve(ctx context.Context) error {
	config, err := n.TLS(n.machine.IP.AsSlice())
	if err != nil {
		return err
	}
	listener, err := n.machine.Listen(fmt.Sprint(n.machine.IP, ":", port))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/containerLogs/{namespace}/{pod}/{container}", n.forContainer((*runner).serveLogs))
	mux.Handle("/exec/{namespace}/{pod}/{container}", n.forContainer((*runner).serveExec))
	mux.Handle("/portForward/{namespace}/{pod}", n.forPod((*pod).servePortForward))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the lab's node serves only logs, exec and port-forward", http.StatusNotImplemented)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() {
		if err := server.Serve(tls.NewListener(listener, config)); ctx.Err() == nil {
			n.Fail(fmt.Errorf("the server of node %s stopped: %w", n.name, err))
		}
	}()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return nil
}

// forPod answers 400 with the error of a handler, which must not have written anything.
func (n *node) forPod(handle func(*pod, http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		p := n.find(request.PathValue("namespace"), request.PathValue("pod"))
		if p == nil {
			http.Error(w, fmt.Sprintf("pod %q does not exist", request.PathValue("pod")), http.StatusNotFound)
		} else if err := handle(p, w, request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}

func (n *node) forContainer(handle func(*runner, http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return n.forPod(func(p *pod, w http.ResponseWriter, request *http.Request) error {
		r := p.runner(request.PathValue("container"))
		if r == nil {
			return fmt.Errorf("container %q not found in pod %q", request.PathValue("container"), p.object().Name)
		}
		return handle(r, w, request)
	})
}

func (r *runner) serveLogs(w http.ResponseWriter, request *http.Request) error {
	query := request.URL.Query()
	options, err := logs.ParseOptions(query)
	if err != nil {
		return err
	}
	r.pod.mu.Lock()
	status, process := r.status.DeepCopy(), r.process
	r.pod.mu.Unlock()

	id, previous := status.ContainerID, query.Get("previous") == "true"
	switch last := status.LastTerminationState.Terminated; {
	case previous && last == nil:
		return fmt.Errorf("previous terminated container %q in pod %q not found", r.name, r.pod.object().Name)
	case previous:
		id, process = last.ContainerID, nil
	case id == "" && status.State.Terminated != nil:
		return fmt.Errorf("container %q in pod %q is terminated", r.name, r.pod.object().Name)
	case id == "":
		return fmt.Errorf("container %q in pod %q is waiting to start: %s", r.name, r.pod.object().Name, status.State.Waiting.Reason)
	}
	var out io.Writer = w
	if query.Get("follow") == "true" && process != nil {
		options.Follow, out = process.Done(), flusher{w}
		_, _ = out.Write(nil)
	}
	if err := logs.Copy(request.Context(), out, r.pod.logFile(id), options); err != nil && request.Context().Err() == nil {
		log.Printf("logs of %s: %v", id, err)
	}
	return nil
}

type flusher struct{ http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.ResponseWriter.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.ResponseWriter).Flush()
}
