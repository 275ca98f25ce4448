package rayservice

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// Settings are the operator's settings for services.
type Settings struct {
	// NoUpgrades makes None the strategy of a service that names none.
	NoUpgrades bool
}

// facts are all that a step may depend on.
type facts struct {
	Settings
	service *rayv1.RayService
	now     time.Time
	// suffix is a random one, for the name of a new cluster.
	suffix string

	verdict reconcile.Verdict
	invalid *diagnose.Finding
	// inherited is set while the spec is the one that KubeRay ran. deferred lists what is left undone for that.
	inherited *takeover.Record
	deferred  []string
	// config is serveConfigV2 as JSON. It is empty while the spec is invalid, or has no application.
	config          string
	proxy           serveconfig.Proxy
	active, pending side
	// activeFits and pendingFits say whether each cluster can follow the spec. An invalid spec moves nothing.
	activeFits, pendingFits bool
	// children counts the clusters and Services that exist.
	children int
	// routing is why traffic does not go where status says, or nil.
	routing *diagnose.Finding
}

func (f *facts) weighSpec() {
	f.proxy = serveconfig.ProxyOf([]byte(f.config))
	runsApps := f.active.serve.Config != "" || len(f.service.Status.ActiveServiceStatus.ApplicationStatuses) > 0
	if f.withoutServe() && f.active.cluster != nil && runsApps {
		// A template that renders to nothing must not take a service down.
		f.invalid = new(diagnose.Invalid(field.ErrorList{field.Required(field.NewPath("spec", "serveConfigV2"),
			"the service runs applications, which are left alone; restore them here, or set spec.suspend to stop them")}))
	}
	f.completeRecord(&f.active)
	f.completeRecord(&f.pending)
	f.activeFits = f.invalid == nil && f.active.cluster != nil && f.fits(&f.active)
	f.pendingFits = f.invalid == nil && !f.activeFits && (f.pending.cluster == nil || f.fits(&f.pending))
	f.followKubeRay()
}

// withoutServe reports whether the service only runs a cluster, for a server of the user's own.
func (f *facts) withoutServe() bool { return f.invalid == nil && f.config == "" }

// upgrades reports whether an edit may start a new cluster.
func (f *facts) upgrades() bool {
	if strategy := f.service.Spec.UpgradeStrategy; strategy != nil && strategy.Type != "" {
		return strategy.Type != rayv1.ServiceUpgradeNone
	}
	return !f.NoUpgrades
}

// follows reports whether edits reach a cluster. One that is being replaced stays as it is, since
// the new config may need the new image.
func (f *facts) follows(s *side) bool {
	if s == &f.pending {
		return f.pendingFits
	}
	return f.invalid == nil && (f.activeFits || !f.upgrades())
}

// matchesSize reports whether s has to grow to the size of the cluster that it replaces.
func (f *facts) matchesSize(s *side) bool {
	return s == &f.pending && f.active.cluster != nil && !rayspec.Incremental(f.service) &&
		!strings.EqualFold(f.service.Annotations[rayv1.AnnotationMatchSize], "false")
}

// capacity returns the target_capacity to send to a cluster, or nil for none. Even at 100, it makes
// Serve hold a deployment at its initial_replicas, which only suits a cluster that waits for traffic.
func (f *facts) capacity(s *side) *int32 {
	status := &f.service.Status
	switch {
	case f.active.cluster == nil:
		return nil
	case s == &f.pending:
		return status.PendingServiceStatus.TargetCapacity
	case ptr.Deref(status.ActiveServiceStatus.TargetCapacity, full) < full:
		return status.ActiveServiceStatus.TargetCapacity
	}
	return nil
}

// ordersFor returns what Serve should run on a cluster.
func (f *facts) ordersFor(s *side) (in orders, err error) {
	compose := func(config string) (*order, error) {
		if config == "" {
			return nil, nil
		}
		var floors []serveconfig.Floor
		if config == s.serve.Config {
			floors = s.serve.Floors
		}
		body := []byte(config)
		if s.source.Proxy != nil {
			body = s.source.Proxy.Pin(body)
		}
		body, err := serveconfig.Compose(body, floors, f.matchesSize(s), f.capacity(s))
		return &order{config: config, body: body, digest: digest(body)}, err
	}
	in.record = s.serve
	in.fallback, err = compose(s.serve.Config)
	if err != nil {
		in.fallback = nil // A damaged record is as good as none.
	}
	in.wanted = in.fallback
	if !f.follows(s) {
		return in, nil
	}
	in.wanted, err = compose(f.config)
	return in, err
}
