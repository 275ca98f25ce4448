package operator

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster"
	"github.com/raykeeper/raykeeper/internal/controller/raycronjob"
	"github.com/raykeeper/raykeeper/internal/controller/rayjob"
	"github.com/raykeeper/raykeeper/internal/controller/rayservice"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// reporter names the operator in events.
const reporter = "raykeeper"

var errNoCRDs = errors.New("the ray.io CRDs are not installed: run kubectl apply --server-side -f charts/raykeeper/crds")

// addControllers adds the controllers to a manager, and returns the watches that they share.
func addControllers(mgr manager.Manager, c config.Config, permits *permissions.Monitor) (*cache.Set, error) {
	clusters := rayv1.GroupVersion.WithKind("RayCluster")
	if _, err := mgr.GetRESTMapper().RESTMapping(clusters.GroupKind(), clusters.Version); meta.IsNoMatchError(err) {
		return nil, errNoCRDs
	}
	set, client, err := newCache(mgr, c)
	if err != nil {
		return nil, err
	}
	lastCopies := lastcopy.NewGate(c.ServerURL)
	if c.UseProxy {
		if err := lastCopies.UseProxy(mgr.GetConfig(), c.LeaseNamespace); err != nil {
			return nil, err
		}
	}
	permits.OnChange(set.Retry)
	shared := reconcile.Shared{
		Manager: mgr, Client: client, Watches: set, Permits: permits, Events: mgr.GetEventRecorder(reporter), Options: c.Pods,
		Heads:       &raywatch.Dialer{Secrets: client.Live, Server: mgr.GetConfig(), Proxy: c.UseProxy},
		Concurrency: c.Concurrency, LastCopies: lastCopies,
	}
	off := c.Install().Off
	shared.Off, shared.DefaultAnnotations = off, c.DefaultAnnotations
	shared.Inquirer = children.Inquirer{
		Live:   client.Live,
		Events: !slices.Contains(off, rbac.PodEvents),
		Nodes:  !slices.Contains(off, rbac.Nodes),
	}
	if slices.Contains(off, rbac.Events) {
		shared.Events = noEvents{}
	}
	for feature, setup := range map[rbac.Feature]func() error{
		rbac.Clusters: func() error { return raycluster.Setup(shared, c.DefaultAutoscaler) },
		rbac.Jobs:     func() error { return rayjob.Setup(shared, c.Jobs) },
		rbac.CronJobs: func() error { return raycronjob.Setup(shared, c.Clock) },
		rbac.Services: func() error { return rayservice.Setup(shared, c.Services) },
	} {
		if !slices.Contains(off, feature) {
			err = errors.Join(err, setup())
		}
	}
	return set, err
}

// noEvents is the recorder of an install that may write none. The same messages still go to the log.
type noEvents struct{}

func (noEvents) Eventf(_, _ runtime.Object, _, _, _, _ string, _ ...any) {}
