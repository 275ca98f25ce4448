package bundle

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/task/doctor"
)

// pages is keyed by the resource and the token of the page.
var pages = map[string]string{
	"rayjobs": `"kind": "RayJobList", "items": [{"metadata": {"namespace": "ml", "name": "train", "uid": "1"}}]`,
	"events": `"kind": "EventList", "metadata": {"continue": "2"}, "items": [
		{"reason": "Own", "involvedObject": {"uid": "1"}, "eventTime": null, "lastTimestamp": "2026-03-01T12:00:00Z"},
		{"reason": "Other", "involvedObject": {"uid": "9"}}]`,
	"events2": `"kind": "EventList", "items": [{"reason": "Former", "involvedObject": {"kind": "Pod", "name": "train-x"},
		"series": {"count": 2, "lastObservedTime": "2026-03-01T11:00:00.000000Z"}}]`,
}

func TestEventsAreReadOnlyWhenAllSecretsAreKnown(t *testing.T) {
	for refused, want := range map[string]string{
		"nothing": "[Former Own] []",
		"events":  "[] [events in ml: you may not read that]",
		"rayservices": "[] [rayservices in ml: you may not read that " +
			"all events and logs: they may quote secrets of the objects that could not be read]",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page := path.Base(r.URL.Path) + r.URL.Query().Get("continue")
			if page == refused {
				http.Error(w, "no", http.StatusForbidden)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", %s}`, cmp.Or(pages[page], `"kind": "List"`))
		}))
		c, err := collect(t.Context(), &rest.Config{Host: server.URL}, Request{About: doctor.Ref{Namespace: "ml"}})
		server.Close()
		if err != nil {
			t.Fatal(err)
		}
		var reasons []string
		for _, e := range c.events {
			reasons = append(reasons, e.Reason)
		}
		if got := fmt.Sprint(reasons, c.leftOut); got != want {
			t.Errorf("with %s refused: got %s, want %s", refused, got, want)
		}
	}
}
