package validate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// ClusterUnder returns the reasons for an operator with these settings to refuse a RayCluster.
func ClusterUnder(c *rayv1.RayCluster, o desired.Options) field.ErrorList {
	gates := gateCheck{set: o.Gates}
	gates.cluster(&c.Spec, field.NewPath("spec"))
	return bounded(gates.errs, Cluster(c), gangErrors(&c.ObjectMeta, o))
}

// JobUnder is ClusterUnder for a RayJob.
func JobUnder(job *rayv1.RayJob, o desired.Options) field.ErrorList {
	gates := gateCheck{set: o.Gates}
	gates.job(&job.Spec, field.NewPath("spec"))
	return bounded(gates.errs, Job(job), gangErrors(&job.ObjectMeta, o))
}

// ServiceUnder is ClusterUnder for a RayService.
func ServiceUnder(svc *rayv1.RayService, o desired.Options) field.ErrorList {
	gates, spec := gateCheck{set: o.Gates}, field.NewPath("spec")
	gates.need(featuregate.IncrementalUpgrade, rayspec.Incremental(svc), spec.Child("upgradeStrategy", "type"))
	gates.cluster(&svc.Spec.RayClusterConfig, spec.Child("rayClusterConfig"))
	return bounded(gates.errs, Service(svc), gangErrors(&svc.ObjectMeta, o))
}

// CronJobGates returns the reasons for an operator with these gates to refuse a RayCronJob.
func CronJobGates(cronJob *rayv1.RayCronJob, set featuregate.Set) field.ErrorList {
	gates := gateCheck{set: set}
	gates.need(featuregate.CronJob, true, field.NewPath("kind"))
	gates.job(&cronJob.Spec.JobTemplate, field.NewPath("spec", "jobTemplate"))
	return bounded(gates.errs)
}

// gateCheck refuses the fields that are in use while their feature gates are off.
type gateCheck struct {
	set  featuregate.Set
	errs errorList
}

func (g *gateCheck) need(gate featuregate.Gate, used bool, path *field.Path) {
	const format = "needs the feature gate %s, which this operator has off; " +
		"remove it, or start the operator with --feature-gates=%[1]s=true"
	if used && !g.set.On(gate) {
		g.errs.forbid(path, fmt.Sprintf(format, gate))
	}
}

func (g *gateCheck) cluster(spec *rayv1.RayClusterSpec, path *field.Path) {
	g.need(featuregate.EmbeddedStorage, rayspec.Embedded(spec), path.Child("gcsFaultToleranceOptions", "backend"))
	g.need(featuregate.MutualTLS, rayspec.WantsTLS(spec), path.Child("tlsOptions"))
	g.need(featuregate.NetworkPolicy, spec.NetworkPolicy != nil, path.Child("networkPolicy"))
	g.need(featuregate.HistoryServer, spec.HistoryServerOptions != nil, path.Child("historyServerOptions"))
	for i := range spec.WorkerGroupSpecs {
		suspended := ptr.Deref(spec.WorkerGroupSpecs[i].Suspend, false)
		g.need(featuregate.JobDeletionPolicy, suspended, path.Child("workerGroupSpecs").Index(i).Child("suspend"))
	}
}

func (g *gateCheck) job(spec *rayv1.RayJobSpec, path *field.Path) {
	g.need(featuregate.JobDeletionPolicy, spec.DeletionStrategy != nil, path.Child("deletionStrategy"))
	if spec.RayClusterSpec != nil {
		g.cluster(spec.RayClusterSpec, path.Child("rayClusterSpec"))
	}
}
