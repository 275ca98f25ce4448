// Package api is the HTTP API of raykeeper-server: the V2 routes of KubeRay's API server, and the doctor. Every request
// to Kubernetes is sent with the caller's own token. The package never sees the server's.
package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	rayPath     = "/apis/ray.io/v1/"
	eventsPath  = "/apis/events.k8s.io/v1/namespaces/{namespace}/events"
	servicePath = "/api/v1/namespaces/{namespace}/services/{service}/proxy"
	doctorPath  = "/doctor/v1"
	// OpenAPIPath is where the document of all routes is.
	OpenAPIPath = "/openapi.json"
)

// Prefixes are the paths below which the API has all its routes.
var Prefixes = []string{"/api/", "/apis/", "/doctor/", "/swagger/", "/swagger-ui/", OpenAPIPath}

// API is the settings of the routes.
type API struct {
	Door *signin.Door
	// V2 turns on KubeRay's routes.
	V2 bool
}

// Routes returns the handler of all paths below Prefixes.
func (a API) Routes() *http.ServeMux {
	routes := map[string]route{
		"GET " + OpenAPIPath:                                              serveOpenAPI,
		"GET " + doctorPath + "/namespaces":                               examine,
		"GET " + doctorPath + "/namespaces/{namespace}":                   examine,
		"GET " + doctorPath + "/namespaces/{namespace}/{resource}/{name}": examine,
		"/": func(_ http.ResponseWriter, r *http.Request, _ *signin.Caller) error {
			return refuse(http.StatusNotFound, "this server has no route %s %s: %s lists them", r.Method, r.URL.Path, OpenAPIPath)
		},
	}
	if a.V2 {
		routes[rayPath] = forwardRay
		routes["GET "+eventsPath] = forwardEvents
		routes[servicePath], routes[servicePath+"/"] = forwardService, forwardService
	}
	mux := http.NewServeMux()
	for pattern, serve := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			caller, err := a.Door.Bearer(r)
			if err == nil {
				err = serve(w, r, caller)
			}
			if err != nil {
				writeError(w, err)
			}
		})
	}
	// A client of V1 sends no token, and must still learn where to go.
	mux.HandleFunc("/apis/v1/", refuseV1)
	return mux
}

// route answers a caller whom Kubernetes knows. It returns an error only before it has written anything.
type route func(http.ResponseWriter, *http.Request, *signin.Caller) error

func refuse(code int, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: failure(code, fmt.Sprintf(format, args...))}
}

func failure(code int, message string) metav1.Status {
	reason := metav1.StatusReason(strings.ReplaceAll(http.StatusText(code), " ", ""))
	if code == http.StatusUnprocessableEntity {
		reason = metav1.StatusReasonInvalid
	}
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message,
	}
}

// writeError answers as Kubernetes would, so that its clients read the cause.
func writeError(w http.ResponseWriter, err error) {
	code := http.StatusBadGateway
	switch known, isStatus := errors.AsType[*apierrors.StatusError](err); {
	case errors.Is(err, signin.ErrUnknown):
		code = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", "Bearer")
	case apierrors.IsNotFound(err):
		code = http.StatusNotFound
	case isStatus && known.ErrStatus.Code >= http.StatusBadRequest:
		code = int(known.ErrStatus.Code)
	}
	writeJSON(w, code, failure(code, redact.Text(err.Error())))
}

func writeJSON(w http.ResponseWriter, code int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value) // It fails only for a caller who has left.
}

// kindOf returns the kind of a resource such as rayjobs, or "".
func kindOf(resource string) string {
	for _, kind := range manifest.Kinds() {
		if resource == rayspec.Resource(kind) {
			return kind
		}
	}
	return ""
}

// examining bounds the doctor's runs, since one of a whole namespace holds all its objects.
var examining = semaphore.NewWeighted(2)

func examine(w http.ResponseWriter, r *http.Request, caller *signin.Caller) error {
	target := doctor.Ref{Kind: kindOf(r.PathValue("resource")), Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	if target.Name != "" && target.Kind == "" {
		return refuse(http.StatusNotFound, "%q is no resource of Ray: use rayclusters, rayjobs, rayservices or raycronjobs",
			r.PathValue("resource"))
	}
	if err := examining.Acquire(r.Context(), 1); err != nil {
		return err
	}
	defer examining.Release(1)
	report, err := doctor.Examine(r.Context(), caller.Config, target)
	if err == nil {
		writeJSON(w, http.StatusOK, report)
	}
	return err
}
