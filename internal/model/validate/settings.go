package validate

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// ClusterUnder returns the reasons for an operator with these settings to refuse a RayCluster.
func ClusterUnder(c *rayv1.RayCluster, o desired.Options) field.ErrorList {
	return bounded(slices.Concat(gatedInCluster(&c.Spec, o.Gates, field.NewPath("spec")), Cluster(c), gangErrors(&c.ObjectMeta, o)))
}

// JobUnder is ClusterUnder for a RayJob.
func JobUnder(job *rayv1.RayJob, o desired.Options) field.ErrorList {
	return bounded(slices.Concat(gatedInJob(&job.Spec, o.Gates, field.NewPath("spec")), Job(job), gangErrors(&job.ObjectMeta, o)))
}

// ServiceUnder is ClusterUnder for a RayService.
func ServiceUnder(service *rayv1.RayService, o desired.Options) field.ErrorList {
	return bounded(slices.Concat(gatedInService(&service.Spec, o.Gates, field.NewPath("spec")), Service(service), gangErrors(&service.ObjectMeta, o)))
}
