package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/operator"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// scene is one test's namespace, with an operator and a kubelet of its own.
type scene struct {
	*testing.T
	namespace string
	// client has every permission, and works in the namespace.
	client  client.Client
	api     *tap
	kubelet *kubelet
	// config and token are read at each start of the operator.
	config config.Config
	token  string
	// stopOperator returns once the operator has ended. It may be called twice.
	stopOperator func()
}

// newScene makes the test parallel and starts its operator. A test whose subtests have the scenes calls
// t.Parallel itself, or else every other test waits for it.
func newScene(t *testing.T) *scene {
	t.Helper()
	s := newIdleScene(t)
	s.startOperator()
	return s
}

// newIdleScene leaves it to the test to start the operator.
func newIdleScene(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return newNamespace(t)
}

// newNamespace is newIdleScene for a test that is parallel already.
func newNamespace(t *testing.T) *scene {
	t.Helper()
	s := &scene{T: t, api: newTap(t), config: config.Default(), token: asOperator.BearerToken, stopOperator: func() {}}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	s.must(admin.Create(t.Context(), namespace))
	s.namespace, s.client = namespace.Name, client.NewNamespacedClient(admin, namespace.Name)
	s.createAccount("default")
	s.kubelet = startKubelet(s)
	s.config.LeaderElection, s.config.MetricsAddr, s.config.ProbeAddr = false, "0", "0"
	s.config.Namespaces = []string{s.namespace}
	s.config.Pods.IngressOnOpenShift = true // One test gives the shared API server OpenShift's Routes.
	t.Cleanup(func() {
		s.stopOperator()
		if t.Failed() {
			s.describe()
		}
	})
	return s
}

func (s *scene) startOperator() {
	config := rest.CopyConfig(asOperator)
	config.BearerToken = s.token
	config.Wrap(s.api.wrap)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := operator.Run(ctx, config, s.config); ctx.Err() == nil {
			s.Errorf("the operator ended by itself: %v", err)
		}
	})
	s.stopOperator = func() {
		cancel()
		running.Wait()
	}
}

func (s *scene) restartOperator() {
	s.stopOperator()
	s.startOperator()
}

// sharedLog collects the lines of every operator in the process.
type sharedLog struct {
	mu    sync.Mutex
	lines []string
}

var operatorLog sharedLog

func (l *sharedLog) write(_, line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

func (l *sharedLog) about(namespace string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !strings.Contains(line, namespace) })
}

// describe prints what is needed to understand a failure.
func (s *scene) describe() {
	const shown = 40
	lines := operatorLog.about(s.namespace)
	s.Logf("the operator's last log lines:\n%s", strings.Join(lines[max(0, len(lines)-shown):], "\n"))
	requests := s.api.requests(notWatch)
	s.Logf("its last requests:\n%s", requests[max(0, len(requests)-shown):])
}

func (s *scene) createAccount(name string) *corev1.ServiceAccount {
	s.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	s.must(s.client.Create(s.Context(), account))
	return account
}

// eventually waits until check returns nil, and else fails with its last error.
func (s *scene) eventually(check func() error) {
	s.Helper()
	deadline := time.Now().Add(*patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("after %s: %v", *patience, err)
		}
		time.Sleep(pause)
	}
}

// waitQuiet waits until the operator has made no request for a whole span. It comes before a check
// that something did not happen: a slow machine can make that check miss a fault, never invent one.
func (s *scene) waitQuiet(span time.Duration) {
	s.Helper()
	since := time.Now()
	s.eventually(func() error {
		time.Sleep(time.Until(since.Add(span)))
		made := s.api.requests(notWatch, func(r request) bool { return r.ended.After(since) })
		if len(made) == 0 {
			return nil
		}
		since = made[len(made)-1].ended
		return fmt.Errorf("the operator keeps making requests:\n%s", made)
	})
}

// waitCaughtUp shows that the operator is at work and has seen all that came before, by having it
// bring up one more cluster.
func (s *scene) waitCaughtUp() {
	s.Helper()
	s.createCluster(remove("/metadata/name"), set("/metadata/generateName", "witness-"), remove(groups)).waitReady()
	s.waitQuiet(300 * time.Millisecond)
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if err := differ(what, got, want); err != nil {
		s.Error(err)
	}
}

func differ(what string, got, want any) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}
