package lastcopy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// server stands in for raykeeper-server, under the test's own clock.
type server func(*http.Request) (status int, err error)

func (s server) RoundTrip(r *http.Request) (*http.Response, error) {
	status, err := s(r)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader("the store is full"))}, nil
}

func gateTo(s server) *Gate {
	g := NewGate("http://server")
	g.transport = s
	return g
}

var cluster = &metav1.ObjectMeta{UID: "cluster"}

// await asks until the gate lets the Pods pass, and returns how many seconds that took.
func await(g *Gate, pods ...string) (seconds int, missed error) {
	for start := time.Now(); ; {
		pending, missed := g.Pass(cluster, pods...)
		if pending == nil {
			return int(time.Since(start).Seconds()), missed
		}
		<-pending
	}
}

func TestNoServerHoldsUpADeletionForLong(t *testing.T) {
	down := errors.New("connection refused")
	for name, tc := range map[string]struct {
		server        func(start time.Time) server
		first, second int
		missed        string
	}{
		"quick": {func(time.Time) server { return func(*http.Request) (int, error) { return http.StatusNoContent, nil } }, 0, 0, "<nil>"},
		"full":  {func(time.Time) server { return func(*http.Request) (int, error) { return 500, nil } }, 0, 0, "the store is full"},
		"gone":  {func(time.Time) server { return func(*http.Request) (int, error) { return 0, down } }, 55, 0, "does not answer"},
		"hung": {func(time.Time) server {
			return func(r *http.Request) (int, error) { <-r.Context().Done(); return 0, r.Context().Err() }
		}, 55, 55, "has not finished within 55s"},
		"restarting": {func(start time.Time) server {
			return func(*http.Request) (int, error) {
				if time.Since(start) < 10*time.Second {
					return http.StatusServiceUnavailable, nil
				}
				return http.StatusNoContent, nil
			}
		}, 10, 0, "<nil>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := gateTo(tc.server(time.Now()))
			first, missed := await(g, "a")
			second, _ := await(g, "b")
			if first != tc.first || second != tc.second || !strings.Contains(fmt.Sprint(missed), tc.missed) {
				t.Errorf("%s: waited %d s and then %d s, and missed for %v", name, first, second, missed)
			}
		})
	}
}

func TestEachRemovalAsksOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked []string
		g := gateTo(func(r *http.Request) (int, error) {
			body, err := io.ReadAll(r.Body)
			asked = append(asked, strings.TrimPrefix(string(body), `{"cluster":"cluster"`))
			return http.StatusNoContent, err
		})
		for _, pods := range [][]string{{"a"}, {"a", "b"}, {"b"}, nil, nil} {
			_, _ = await(g, pods...)
		}
		time.Sleep(reusedFor + time.Second)
		_, _ = await(g, "a")
		optedOut := &metav1.ObjectMeta{Annotations: map[string]string{rayv1.AnnotationHistory: "false"}}
		withoutHistory, _ := g.Pass(optedOut)
		withoutServer, _ := NewGate("").Pass(cluster)
		got, want := strings.Join(asked, " "), `,"pods":["a"]} ,"pods":["b"]} } ,"pods":["a"]}`
		if got != want || withoutHistory != nil || withoutServer != nil {
			t.Errorf("asked for %s, want %s; and got %v and %v where there is no history", got, want, withoutHistory, withoutServer)
		}
	})
}
