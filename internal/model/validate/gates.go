package validate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// CronJobGates returns the reasons for an operator with these gates to refuse a RayCronJob.
func CronJobGates(cronJob *rayv1.RayCronJob, set featuregate.Set) field.ErrorList {
	spec := newSpec()
	gates{set}.need(featuregate.CronJob, true, spec.top("kind"))
	gates{set}.checkJob(&cronJob.Spec.JobTemplate, spec.field("jobTemplate"))
	return spec.errors()
}

// gates refuses the fields that are in use while their feature gates are off.
type gates struct{ featuregate.Set }

func (g gates) need(gate featuregate.Gate, used bool, path place) {
	const format = "needs the feature gate %s, which this operator has off; " +
		"remove it, or start the operator with --feature-gates=%[1]s=true"
	if used && !g.On(gate) {
		path.forbid(fmt.Sprintf(format, gate))
	}
}

func (g gates) checkCluster(spec *rayv1.RayClusterSpec, path place) {
	g.need(featuregate.EmbeddedStorage, rayspec.Embedded(spec), path.field("gcsFaultToleranceOptions", "backend"))
	g.need(featuregate.MutualTLS, rayspec.WantsTLS(spec), path.field("tlsOptions"))
	g.need(featuregate.NetworkPolicy, spec.NetworkPolicy != nil, path.field("networkPolicy"))
	g.need(featuregate.HistoryServer, spec.HistoryServerOptions != nil, path.field("historyServerOptions"))
	for i := range spec.WorkerGroupSpecs {
		suspended := ptr.Deref(spec.WorkerGroupSpecs[i].Suspend, false)
		g.need(featuregate.JobDeletionPolicy, suspended, path.item("workerGroupSpecs", i).field("suspend"))
	}
}

func (g gates) checkJob(spec *rayv1.RayJobSpec, path place) {
	g.need(featuregate.JobDeletionPolicy, spec.DeletionStrategy != nil, path.field("deletionStrategy"))
	if spec.RayClusterSpec != nil {
		g.checkCluster(spec.RayClusterSpec, path.field("rayClusterSpec"))
	}
}
