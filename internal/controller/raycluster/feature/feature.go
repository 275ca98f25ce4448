// Package feature is what a feature of a RayCluster is given, and what it gives back.
//
// A feature is a folder beside this one, and a line in raycluster's newFeatures. It decides in pure
// functions of a [Cluster], writes through a [Pass], and returns a [Result].
package feature

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Feature keeps one part of a cluster. Each cluster has its own instance, whose fields last from one
// pass to the next. They may only spare requests and events, since a restart loses them.
type Feature interface {
	// Reconcile observes, plans and applies. It is not called while the spec is refused. A step that
	// fails goes through Pass.Try, which puts it in the status and tries it again.
	Reconcile(ctx context.Context, pass *Pass, c Cluster) Result
}

// Result is what the rest of the pass needs to know from a feature.
type Result struct {
	// HoldsPods stops this pass from creating any Pod.
	HoldsPods bool
	// Status, if set, adds the feature's fields and conditions to the new status.
	Status func(*rayv1.RayClusterStatus, diagnose.Conditions)
	// AutoscalerFault is why the autoscaler cannot work. AutoscalerLimit is a part of its work that it
	// cannot do, and is shown only while nothing else is wrong with it.
	AutoscalerFault, AutoscalerLimit *diagnose.Finding
}

// Cluster is the input of every plan. Nothing in it may be changed.
type Cluster struct {
	*rayv1.RayCluster
	// Pods are the cluster's own, as they were when the pass began.
	Pods raypod.Groups
	// Options has the hash of the present spec.
	Options desired.Options
	// Inherited means that the spec is still the one that KubeRay ran.
	Inherited bool
	Now       time.Time
}

// AsStarted returns the cluster with the ports of its head, unless that is about to be replaced.
func (c Cluster) AsStarted() *rayv1.RayCluster {
	if head := c.Pods.Head(); head != nil && !raypod.Terminating(head) {
		return desired.AsStarted(c.RayCluster, head)
	}
	return c.RayCluster
}

// Holds reports whether a condition of the stored status is True.
func (c Cluster) Holds(condition string) bool {
	return meta.IsStatusConditionTrue(c.Status.Conditions, condition)
}

// Suspends reports whether the cluster is to have no Pods. A suspension that has begun is finished,
// even if the spec no longer asks for it.
func (c Cluster) Suspends() bool {
	return rayspec.Suspended(c.RayCluster) || c.Holds(rayv1.ConditionSuspending)
}

// AutoscalerShrinks reports whether surplus workers are left for an autoscaler to name.
func (c Cluster) AutoscalerShrinks() bool {
	return rayspec.Autoscaled(&c.Spec) && !c.Options.RandomPodDelete
}

// KeepsHeadLost reports whether the cluster gets no other head if it loses the present one.
func (c Cluster) KeepsHeadLost() bool {
	return rayspec.ForbidsAnotherHead(c.Annotations) && c.Holds(rayv1.ConditionProvisioned)
}

// Recreates reports whether an edit of the spec replaces the Pods.
func (c Cluster) Recreates() bool {
	return c.Spec.UpgradeStrategy != nil && c.Spec.UpgradeStrategy.Type == rayv1.UpgradeRecreate
}

// RestartCommand is the command that restarts Ray, for the fix of a finding.
func (c Cluster) RestartCommand() string {
	return fmt.Sprintf("kubectl -n %s delete pods -l %s=%s", c.Namespace, rayv1.LabelCluster, c.Name)
}
