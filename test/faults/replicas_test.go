package faults

import (
	"context"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// replicas are two operators that contend for a Lease. One that ends is started again.
type replicas struct {
	stop func()
	// fence is held for reading during a write, and for writing while the Lease changes. Leader
	// election relies on timing, so on a starved machine a write could otherwise land after its leader's term.
	fence  sync.RWMutex
	leader atomic.Pointer[process]
}

// process is one run of the operator.
type process struct {
	*world
	next http.RoundTripper
	// terminate is SIGTERM. After a crash, no request gets out either.
	terminate    func()
	crashed, led atomic.Bool
}

func (p *process) crash() {
	p.crashed.Store(true)
	p.terminate()
}

func (w *world) startReplicas() {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	w.replicas.stop = func() { cancel(); running.Wait() }
	for range 2 {
		running.Go(func() {
			for ctx.Err() == nil {
				w.runProcess(ctx)
				time.Sleep(200 * time.Millisecond)
			}
		})
	}
}

func (w *world) runProcess(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	secure, err := rest.TLSConfigFor(w.plane.asOperator)
	if err != nil {
		w.t.Error(err)
		return
	}
	connections := &http.Transport{TLSClientConfig: secure, ForceAttemptHTTP2: true, IdleConnTimeout: time.Second}
	p := &process{world: w, next: connections, terminate: cancel}

	c := config.Default()
	c.MetricsAddr, c.ProbeAddr, c.Clock = "0", "0", &w.clock
	c.Namespaces, c.LeaseNamespace = []string{w.namespace}, w.namespace
	c.UnusedFeatures = []string{string(rbac.HoldBack)} // It would follow the Lease of every other seed.
	c.Jobs.StatusTimeout = day                         // However slow the machine, no fault lasts that long.
	pprof.Do(ctx, pprof.Labels("operator", w.namespace), func(ctx context.Context) {
		err = operator.Run(ctx, &rest.Config{Host: w.plane.asOperator.Host, BearerToken: w.plane.asOperator.BearerToken, Transport: p}, c)
	})
	w.note("  an operator ended (leader: %t): %v", w.replicas.leader.Load() == p, err)
	if p.crashed.Swap(true) || err != nil {
		p.expireLease()
	}
}

// expireLease spares the test the 15 s for which a dead leader's Lease lasts.
func (p *process) expireLease() {
	p.replicas.fence.Lock()
	defer p.replicas.fence.Unlock()
	if p.replicas.leader.Load() == p {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: rbac.LeaseName}}
		// If this fails, the Lease runs out by itself.
		_ = p.user.Patch(p.t.Context(), lease, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"holderIdentity": ""}}`)))
	}
}

// goroutines fails while the seed's operators have any whose stack holds one of the phrases.
func (w *world) goroutines(phrases ...string) error {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		return err
	}
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		for _, phrase := range phrases {
			if strings.Contains(stack, fmt.Sprintf(`"operator":%q`, w.namespace)) && strings.Contains(stack, phrase) {
				return fmt.Errorf("goroutines are left:\n%s", stack)
			}
		}
	}
	return nil
}
