package cache

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func servePods(t *testing.T, handle http.HandlerFunc) client.WithWatch {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	live, err := client.NewWithWatch(&rest.Config{Host: server.URL}, client.Options{Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func TestListIsCurrentAndTrimmedPageByPage(t *testing.T) {
	const pods = 2*pageSize + 1
	var trimmed atomic.Int64
	live := servePods(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Has("sendInitialEvents") {
			http.Error(w, "this server streams no lists", http.StatusUnprocessableEntity)
			return
		} else if query.Has("watch") {
			<-r.Context().Done()
			return
		}
		from, _ := strconv.Atoi(query.Get("continue"))
		if query.Has("resourceVersion") || query.Get("limit") != strconv.Itoa(pageSize) || trimmed.Load() != int64(from) {
			t.Errorf("asked for %s with %d Pods trimmed", query.Encode(), trimmed.Load())
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(pageOf(from, pageSize, pods))
	})
	set := New(live, nil, func(schema.GroupVersionKind) (labels.Selector, toolscache.TransformFunc, error) {
		return labels.Everything(), func(object any) (any, error) {
			pod := object.(*corev1.Pod)
			if pod.Spec.Hostname != "" {
				trimmed.Add(1)
			}
			return &corev1.Pod{ObjectMeta: pod.ObjectMeta}, nil
		}, nil
	})
	go func() { _ = set.Start(t.Context()) }()

	var held corev1.PodList
	if err := set.List(t.Context(), &held); err != nil || len(held.Items) != pods || trimmed.Load() != pods {
		t.Errorf("%d Pods are held and %d were found whole (error: %v), want %d of each", len(held.Items), trimmed.Load(), err, pods)
	}
}

func TestGapIsAnnouncedForItsNamespace(t *testing.T) {
	const (
		empty    = `{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "7"}}`
		streamed = `{"type": "BOOKMARK", "object": {"apiVersion": "v1", "kind": "Pod", ` +
			`"metadata": {"resourceVersion": "7", "annotations": {"k8s.io/initial-events-end": "true"}}}}`
		expired = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", ` +
			`"status": "Failure", "reason": "Expired", "code": 410}}`
	)
	for _, streams := range []bool{false, true} {
		t.Run(fmt.Sprint("lists are streamed: ", streams), func(t *testing.T) {
			t.Parallel() // Each case waits out the informer's own back-off.
			var lost atomic.Bool
			set := New(servePods(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				switch query := r.URL.Query(); {
				case !query.Has("watch"):
					if streams {
						t.Error("a plain list followed a streamed one")
					}
					_, _ = fmt.Fprint(w, empty)
					return
				case query.Has("sendInitialEvents") && !streams:
					http.Error(w, "this server streams no lists", http.StatusUnprocessableEntity)
					return
				case query.Has("sendInitialEvents"):
					_, _ = fmt.Fprintln(w, streamed)
				}
				if strings.Contains(r.URL.Path, "/shaky/") && !lost.Swap(true) {
					_, _ = fmt.Fprintln(w, expired)
				}
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}), []string{"calm", "shaky"}, keepWhole)
			gaps := make(chan string, 8)
			set.OnGap(func(namespace string) { gaps <- namespace })
			go func() { _ = set.Start(t.Context()) }()

			if err := set.List(t.Context(), &corev1.PodList{}); err != nil {
				t.Fatal(err)
			}
			if got := <-gaps; got != "shaky" {
				t.Errorf("a gap was announced for namespace %q, want only shaky", got)
			}
		})
	}
}

func keepWhole(schema.GroupVersionKind) (labels.Selector, toolscache.TransformFunc, error) {
	return labels.Everything(), func(object any) (any, error) { return object, nil }, nil
}

func TestListIsWholeWhicheverPagesExpire(t *testing.T) {
	const pods = 2*pageSize + 1
	for name, tc := range map[string]struct {
		// expires says whether the nth request for a later page gets a 410.
		expires   func(n int64) bool
		unlimited int64
	}{
		"the second page, once": {func(n int64) bool { return n == 1 }, 0},
		"the third page, once":  {func(n int64) bool { return n == 2 }, 0},
		"every later page":      {func(int64) bool { return true }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var continued, unlimited atomic.Int64
			set := New(servePods(t, func(w http.ResponseWriter, r *http.Request) {
				query := r.URL.Query()
				from, _ := strconv.Atoi(query.Get("continue"))
				limit, _ := strconv.Atoi(query.Get("limit"))
				w.Header().Set("Content-Type", "application/json")
				switch {
				case query.Has("sendInitialEvents"):
					w.WriteHeader(http.StatusUnprocessableEntity)
				case query.Has("watch"):
					<-r.Context().Done()
				case from > 0 && tc.expires(continued.Add(1)):
					w.WriteHeader(http.StatusGone)
					_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}`)
				case limit == 0:
					unlimited.Add(1)
					_ = json.NewEncoder(w).Encode(pageOf(0, pods, pods))
				default:
					_ = json.NewEncoder(w).Encode(pageOf(from, limit, pods))
				}
			}), nil, keepWhole)
			go func() { _ = set.Start(t.Context()) }()
			var held corev1.PodList
			if err := set.List(t.Context(), &held); err != nil || len(held.Items) != pods || unlimited.Load() != tc.unlimited {
				t.Errorf("%d Pods are held after %d unlimited lists (error: %v), want %d after %d",
					len(held.Items), unlimited.Load(), err, pods, tc.unlimited)
			}
		})
	}
}

func pageOf(from, limit, all int) corev1.PodList {
	page := corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
	for i := from; i < min(from+limit, all); i++ {
		page.Items = append(page.Items, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: fmt.Sprint("pod-", i)}, Spec: corev1.PodSpec{Hostname: "unread"},
		})
	}
	if from+limit < all {
		page.Continue = strconv.Itoa(from + limit)
	}
	return page
}
