package rayservice

import (
	"fmt"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// FirstCluster returns the cluster that a new service gets, if this is the random end of its name.
func FirstCluster(service *rayv1.RayService, suffix string) *rayv1.RayCluster {
	f := &facts{service: service, pending: side{name: service.Name + "-" + suffix}}
	config, _ := serveconfig.Parse(service.Spec.ServeConfigV2) // An error leaves no config.
	f.proxy = serveconfig.ProxyOf(config)
	return f.newPending()
}

// Forecast is what the next passes would do to a service's clusters.
type Forecast struct {
	Refusal             *diagnose.Finding
	Suspended, TimedOut bool
	// NewCluster means that one is started, and Abandoned names a pending one that is given up.
	NewCluster bool
	Abandoned  string
	// Synced holds the clusters that follow the spec, with the edits that are copied to them.
	Synced []*rayv1.RayCluster
	// Unfit means that the spec calls for a new cluster, which the strategy rules out.
	Unfit bool
	// Config is the Serve config that those clusters are sent.
	Config    string
	Inherited bool
}

// Foresee steps through edited, which is to take the place of live. clusters are the service's
// own, by name. It makes no request.
func Foresee(live, edited *apiclient.RayService, clusters map[string]*apiclient.RayCluster, o desired.Options, settings Settings, now time.Time) Forecast {
	edited = edited.DeepCopyObject().(*apiclient.RayService)
	service := &edited.RayService
	takeover.Carry(&service.ObjectMeta, takeover.Of(live, kindRayService), fmt.Sprint(service.Generation))
	f := &facts{Settings: settings, service: service, now: now, suffix: "next", inherited: takeover.Of(service, kindRayService), children: len(clusters)}
	f.judge(edited, o)
	f.active.name, f.pending.name = service.Status.ActiveServiceStatus.RayClusterName, service.Status.PendingServiceStatus.RayClusterName
	for _, s := range []*side{&f.active, &f.pending} {
		if cluster := clusters[s.name]; cluster != nil {
			s.take(cluster)
		}
	}
	f.weighSpec()
	plan := step(f)
	forecast := Forecast{
		Refusal: f.invalid, Suspended: plan.phase == suspending || plan.phase == suspended, TimedOut: plan.phase == timedOut,
		Config: f.config, Inherited: f.inherited != nil,
	}
	if plan.phase != serving || f.invalid != nil {
		return forecast
	}
	if plan.dropPending || plan.rollingBack {
		forecast.Abandoned, f.pending, service.Status.PendingServiceStatus = f.pending.name, side{}, rayv1.ServeClusterStatus{}
		f.weighSpec()
		plan = step(f)
	}
	forecast.NewCluster = f.pending.name == "" && plan.status.PendingServiceStatus.RayClusterName != ""
	forecast.Unfit = f.active.cluster != nil && !f.activeFits && !f.upgrades()
	for _, s := range []*side{&f.active, &f.pending} {
		if s.cluster != nil && (f.follows(s) || f.paused()) {
			forecast.Synced = append(forecast.Synced, f.synced(s))
		}
	}
	return forecast
}
