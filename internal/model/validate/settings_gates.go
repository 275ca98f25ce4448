package validate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// gated refuses a field that is in use while its feature gate is off.
func gated(set featuregate.Set, gate featuregate.Gate, used bool, path *field.Path) field.ErrorList {
	if !used || set.On(gate) {
		return nil
	}
	return field.ErrorList{field.Forbidden(path,
		"needs the feature gate "+string(gate)+", which this operator has off; remove it, or start the operator with --feature-gates="+string(gate)+"=true")}
}

func gatedInCluster(spec *rayv1.RayClusterSpec, set featuregate.Set, path *field.Path) (errs field.ErrorList) {
	if spec == nil {
		return nil
	}
	storage := spec.GCSFaultToleranceOptions
	errs = append(errs, gated(set, featuregate.EmbeddedStorage, storage != nil && storage.Backend == rayv1.GCSBackendRocksDB, path.Child("gcsFaultToleranceOptions", "backend"))...)
	errs = append(errs, gated(set, featuregate.MutualTLS, rayspec.WantsTLS(spec), path.Child("tlsOptions"))...)
	errs = append(errs, gated(set, featuregate.NetworkPolicy, spec.NetworkPolicy != nil, path.Child("networkPolicy"))...)
	errs = append(errs, gated(set, featuregate.HistoryServer, spec.HistoryServerOptions != nil, path.Child("historyServerOptions"))...)
	for i := range spec.WorkerGroupSpecs {
		if ptr.Deref(spec.WorkerGroupSpecs[i].Suspend, false) {
			errs = append(errs, gated(set, featuregate.JobDeletionPolicy, true, path.Child("workerGroupSpecs").Index(i).Child("suspend"))...)
		}
	}
	return errs
}

func gatedInJob(spec *rayv1.RayJobSpec, set featuregate.Set, path *field.Path) field.ErrorList {
	return append(gated(set, featuregate.JobDeletionPolicy, spec.DeletionStrategy != nil, path.Child("deletionStrategy")),
		gatedInCluster(spec.RayClusterSpec, set, path.Child("rayClusterSpec"))...)
}

func gatedInService(spec *rayv1.RayServiceSpec, set featuregate.Set, path *field.Path) field.ErrorList {
	incremental := spec.UpgradeStrategy != nil && spec.UpgradeStrategy.Type == rayv1.ServiceUpgradeIncremental
	return append(gated(set, featuregate.IncrementalUpgrade, incremental, path.Child("upgradeStrategy", "type")),
		gatedInCluster(&spec.RayClusterConfig, set, path.Child("rayClusterConfig"))...)
}

// CronJobGates returns the reasons for an operator with these gates to refuse a RayCronJob.
func CronJobGates(cron *rayv1.RayCronJob, set featuregate.Set) field.ErrorList {
	return bounded(append(gated(set, featuregate.CronJob, true, field.NewPath("kind")),
		gatedInJob(&cron.Spec.JobTemplate, set, field.NewPath("spec", "jobTemplate"))...))
}
