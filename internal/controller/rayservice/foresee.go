package rayservice

import (
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// FirstCluster returns the cluster that a new service gets, if this is the random end of its name.
func FirstCluster(service *rayv1.RayService, suffix string) *rayv1.RayCluster {
	config, _ := serveconfig.Parse(service.Spec.ServeConfigV2) // An error leaves no config.
	seen := &observation{
		service: service,
		proxy:   serveconfig.ProxyOf(config),
		pending: clusterState{role: rolePending, name: service.Name + "-" + suffix},
	}
	return seen.newPending()
}

// Forecast is what the next passes would do to a service's clusters.
type Forecast struct {
	Refusal             *diagnose.Finding
	Suspended, TimedOut bool
	// NewCluster means that one is started, and Abandoned names a pending one that is given up.
	NewCluster bool
	Abandoned  string
	// Reused names a retiring cluster that gets the traffic back, in place of a new one.
	Reused string
	// Synced holds the clusters that follow the spec, with the edits that are copied to them.
	Synced []*rayv1.RayCluster
	// Unfit means that the spec calls for a new cluster, which the strategy rules out.
	Unfit bool
	// Config is the Serve config that those clusters are sent.
	Config    string
	Inherited bool
}

// Foresee plans for edited, which is to take the place of live. clusters are the service's own, by
// name. It makes no request.
func Foresee(
	live, edited *apiclient.RayService, clusters map[string]*apiclient.RayCluster, o desired.Options, settings Settings, now time.Time,
) Forecast {
	edited = reconcile.AsEdited(&reconciler{}, live, edited)
	look := func() (*observation, step) {
		seen := newObservation(edited, o, settings, now)
		for _, c := range seen.both() {
			if cluster := clusters[c.name]; cluster != nil {
				c.setCluster(cluster)
			}
		}
		for _, cluster := range clusters {
			seen.clusters = append(seen.clusters, *cluster)
		}
		seen.compareSpec()
		return seen, nextStep(seen, outcome{})
	}
	seen, next := look()
	forecast := Forecast{
		Refusal:   seen.Refusal,
		Suspended: next.phase == suspending || next.phase == suspended,
		TimedOut:  next.phase == timedOut,
		Config:    seen.config,
		Inherited: seen.inherited != nil,
	}
	if next.phase != serving || seen.Refusal != nil {
		return forecast
	}
	if next.abandonsPending || next.rollingBack {
		forecast.Abandoned = seen.pending.name
		edited.Status.PendingServiceStatus = rayv1.ServeClusterStatus{}
		seen, next = look()
	}
	if name := next.pendingStatus.RayClusterName; seen.pending.name == "" && clusters[name] != nil {
		forecast.Reused = name
	} else {
		forecast.NewCluster = seen.pending.name == "" && name != ""
	}
	forecast.Unfit = seen.upgradeRuledOut()
	for _, c := range seen.both() {
		if c.cluster != nil && (seen.follows(c) || seen.paused()) {
			forecast.Synced = append(forecast.Synced, seen.synced(c))
		}
	}
	return forecast
}
