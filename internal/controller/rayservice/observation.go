package rayservice

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// shownFields is how many fields a message names as the cause of an upgrade.
const shownFields = 8

// observation is all that a plan may depend on. Nothing changes it once observe has returned it.
type observation struct {
	service  *rayv1.RayService
	settings Settings
	options  desired.Options
	now      time.Time
	// suffix is the random end of the name of a cluster that this pass may start.
	suffix string

	reconcile.Verdict
	// inherited is set while the spec is the one that KubeRay ran.
	inherited *takeover.Record
	// config is serveConfigV2 as JSON. It is empty while the spec is invalid, or has no application.
	config string
	proxy  serveconfig.Proxy

	active, pending clusterState
	// activeFits and pendingFits say which cluster the spec asks for. An invalid spec asks for neither.
	activeFits, pendingFits bool
	// previous is the retiring cluster that the active one has replaced, if it exists. Its Pods are not read.
	previous clusterState
	// decided is what a person or a trial has decided about the upgrade.
	decided canary.Record
	// trial is nil unless a cluster's error rate is being judged, or is about to be.
	trial *trial

	// clusters and services are all that the service owns. They are the cache's own objects.
	clusters []apiclient.RayCluster
	services []corev1.Service
	// stale holds the names of the clusters whose cached copy lacks a write of ours.
	stale []string
	// labelled holds the clusters whose labels name the service as their origin, whoever owns them.
	labelled []apiclient.RayCluster
}

// newObservation holds what the service itself says. The caller adds the children, and calls compareSpec.
func newObservation(service *apiclient.RayService, options desired.Options, settings Settings, now time.Time) *observation {
	o := &observation{
		service:   &service.RayService,
		settings:  settings,
		options:   options,
		now:       now,
		Verdict:   reconcile.Judge(service, options),
		inherited: takeover.Of(service, kindRayService),
		active:    clusterState{role: roleActive, name: service.Status.ActiveServiceStatus.RayClusterName},
		pending:   clusterState{role: rolePending, name: service.Status.PendingServiceStatus.RayClusterName},
	}
	if config, err := serveconfig.Parse(service.Spec.ServeConfigV2); err == nil && o.Refusal == nil {
		o.config = string(config)
	}
	o.proxy = serveconfig.ProxyOf([]byte(o.config))
	return o
}

// compareSpec decides which cluster the spec asks for, and adds to the verdict what only the clusters can show.
func (o *observation) compareSpec() {
	runsApps := o.active.serve.Config != "" || len(o.service.Status.ActiveServiceStatus.ApplicationStatuses) > 0
	if o.withoutServe() && o.active.cluster != nil && runsApps {
		// A template that renders to nothing must not take a service down.
		fault := field.Required(field.NewPath("spec", "serveConfigV2"),
			"the service runs applications, which are left alone; restore them here, or set spec.suspend to stop them")
		o.Verdict = reconcile.Verdict{Refusal: new(diagnose.Invalid(field.ErrorList{fault})), Deferred: o.Deferred}
	}
	if o.Refusal != nil {
		return
	}
	o.completeRecord(&o.active)
	o.completeRecord(&o.pending)
	o.activeFits = o.active.cluster != nil && o.fits(&o.active)
	o.pendingFits = !o.activeFits && (o.pending.cluster == nil || o.fits(&o.pending))
	o.previous = o.findPrevious()
	o.decided = o.readDecisions()
	if o.aborted() {
		o.pendingFits = false
	}
	o.followKubeRay()
	if o.upgradeRuledOut() {
		o.Warnings = append(o.Warnings, validate.Note{
			Field: "spec.upgradeStrategy.type",
			Message: fmt.Sprintf("under None, these edits do not reach the running cluster: %s; choose NewCluster to apply them",
				o.changedFields()),
		})
	}
}

// both returns the active and the pending cluster, whether or not they exist.
func (o *observation) both() []*clusterState { return []*clusterState{&o.active, &o.pending} }

func (o *observation) hasService(name string) bool {
	return slices.ContainsFunc(o.services, func(s corev1.Service) bool { return s.Name == name })
}

// hasChildren also looks at the clusters that were read by name, since the cache's index may lag behind a create.
func (o *observation) hasChildren() bool {
	return len(o.clusters)+len(o.services) > 0 || o.active.cluster != nil || o.pending.cluster != nil
}

// withoutServe reports whether the service only runs a cluster, for a server of the user's own.
func (o *observation) withoutServe() bool { return o.Refusal == nil && o.config == "" }

// mayUpgrade reports whether an edit may start a new cluster.
func (o *observation) mayUpgrade() bool {
	if strategy := o.service.Spec.UpgradeStrategy; strategy != nil && strategy.Type != "" {
		return strategy.Type != rayv1.ServiceUpgradeNone
	}
	return !o.settings.NoUpgrades
}

// upgradeRuledOut reports whether the spec calls for a new cluster, which the strategy forbids.
func (o *observation) upgradeRuledOut() bool {
	return o.active.cluster != nil && !o.activeFits && !o.mayUpgrade()
}

// follows reports whether edits reach a cluster. One that is being replaced stays as it is, since
// the new config may need the new image.
func (o *observation) follows(c *clusterState) bool {
	if c.role == rolePending {
		return o.pendingFits
	}
	return o.Refusal == nil && (o.activeFits || !o.mayUpgrade())
}

// pendingWanted reports whether traffic is to move to the pending cluster: the spec asks for it, or an abort does.
func (o *observation) pendingWanted() bool {
	if o.aborted() {
		return o.decided.Cluster == o.active.name && o.returning()
	}
	return o.pendingFits
}

// matchesSize reports whether a cluster has to grow to the size of the one that it replaces.
func (o *observation) matchesSize(c *clusterState) bool {
	optedOut := strings.EqualFold(o.service.Annotations[rayv1.AnnotationMatchSize], "false")
	return c.role == rolePending && o.active.cluster != nil && !rayspec.Incremental(o.service) && !optedOut && !o.returning()
}

// changedFields lists the edits that the active cluster cannot take in place.
func (o *observation) changedFields() string {
	fields := desired.UpgradeFields(&o.active.cluster.Spec, &o.service.Spec.RayClusterConfig)
	for _, key := range o.proxyChanges(&o.active) {
		fields = append(fields, key+" in serveConfigV2")
	}
	if more := len(fields) - shownFields; more > 0 {
		fields = append(fields[:shownFields], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(fields, ", ")
}
