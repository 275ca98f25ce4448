package server

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/collect"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// maxRequest leaves room for the names of many thousand Pods.
const maxRequest = 1 << 20

func startingRoutes() http.Handler {
	starting := route(func(http.ResponseWriter, *http.Request) error { return collect.ErrNotRunning })
	mux := probes(starting)
	mux.Handle("/", starting)
	return mux
}

func (s *server) historyRoutes() *http.ServeMux {
	const one = "GET " + record.Path + "/namespaces/{namespace}/records/{id}"
	mux := http.NewServeMux()
	for pattern, serve := range map[string]route{
		"GET " + record.Path + "/records": s.list,
		"GET " + record.Path + "/watch":   s.watch,
		one:                               s.onPast(details),
		one + "/doctor":                   s.onPast(diagnosis),
		one + "/pods/{pod}":               s.onPast(pod),
		one + "/driver-log":               s.onPast(driverLog),
		one + "/search":                   s.onPast(search),
		one + "/logs.tar":                 s.onPast(packedLogs),
		one + "/session":                  s.onPast(mainSession),
		one + "/dashboard/{route...}":     s.dashboard,
	} {
		mux.Handle(pattern, serve)
	}
	return mux
}

func (s *server) operatorRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("POST "+lastcopy.Path, route(s.lastCopy))
	return mux
}

func (s *server) ready(http.ResponseWriter, *http.Request) error {
	if !s.collector.Ready() {
		return collect.ErrNotRunning
	}
	return nil
}

func (s *server) lastCopy(w http.ResponseWriter, r *http.Request) error {
	var request lastcopy.Request
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(headerTimeout)) // Without it, only a slow sender is served longer.
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
		return refuse(http.StatusBadRequest, "the body is no request for a last copy: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	if err := s.collector.LastCopy(r.Context(), request.Cluster, request.Pods); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// refusal is an error that is the caller's.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	switch refused, isRefusal := errors.AsType[*refusal](err); {
	case isRefusal:
		return refused.status
	case errors.Is(err, signin.ErrUnknown):
		return http.StatusUnauthorized
	case errors.Is(err, archive.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, collect.ErrNotRunning):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// route is a handler whose error becomes the reply, as a line of text.
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := &bufferedReply{ResponseWriter: w}
	reply.buffer = bufio.NewWriterSize(writerFunc(reply.send), 32<<10)
	err := serve(reply, r)
	if err == nil {
		err = reply.buffer.Flush()
	}
	if err == nil {
		return
	}
	if statusOf(err) == http.StatusInternalServerError && r.Context().Err() == nil {
		log.FromContext(r.Context()).Error(err, "cannot answer a request", "route", r.Pattern)
	}
	if reply.begun {
		// Only a broken connection tells the caller that a reply which has begun is not whole.
		panic(http.ErrAbortHandler)
	}
	w.Header().Del("Content-Disposition")
	http.Error(w, redact.Text(err.Error()), statusOf(err))
}

// bufferedReply holds back the start of a reply, so that an early error can still take its place.
type bufferedReply struct {
	http.ResponseWriter
	buffer *bufio.Writer
	begun  bool
}

func (b *bufferedReply) Write(data []byte) (int, error) { return b.buffer.Write(data) }

func (b *bufferedReply) send(data []byte) (int, error) {
	b.begun = true
	return b.ResponseWriter.Write(data)
}

// FlushError is for http.ResponseController.
func (b *bufferedReply) FlushError() error {
	if err := b.buffer.Flush(); err != nil {
		return err
	}
	return http.NewResponseController(b.ResponseWriter).Flush()
}

// Unwrap is for http.ResponseController.
func (b *bufferedReply) Unwrap() http.ResponseWriter { return b.ResponseWriter }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func writeJSON(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}
