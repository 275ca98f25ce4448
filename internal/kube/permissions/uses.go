package permissions

import (
	"slices"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// Affecting returns the needs that one ray.io object has a part in.
func Affecting(needs []rbac.Need, object client.Object) []rbac.Need {
	return slices.DeleteFunc(slices.Clone(needs), func(n rbac.Need) bool {
		return (n.Namespace != "" && n.Namespace != object.GetNamespace()) || !uses(object, n)
	})
}

func uses(object client.Object, n rbac.Need) bool {
	switch o := object.(type) {
	case *apiclient.RayCluster:
		return rayv1.ManagedHere(o.Spec.ManagedBy) && clusterUses(&o.Spec, o.Annotations, n)
	case *apiclient.RayJob:
		return rayv1.ManagedHere(o.Spec.ManagedBy) && jobUses(&o.Spec, o.Annotations, n)
	case *apiclient.RayService:
		return rayv1.ManagedHere(o.Spec.ManagedBy) && (n.Feature == rbac.Services || n.Feature == rbac.Proxy ||
			(n.Feature == rbac.Gateways && rayspec.Incremental(&o.RayService)) || clusterUses(&o.Spec.RayClusterConfig, o.Annotations, n))
	case *apiclient.RayCronJob:
		return n.Feature == rbac.CronJobs || jobUses(&o.Spec.JobTemplate, o.Annotations, n)
	}
	return false
}

func jobUses(spec *rayv1.RayJobSpec, annotations map[string]string, n rbac.Need) bool {
	switch {
	case n.Feature == rbac.Jobs && n.Resource == "jobs":
		return spec.SubmissionMode == "" || spec.SubmissionMode == rayv1.K8sJobMode
	case n.Feature == rbac.Jobs || n.Feature == rbac.Proxy:
		return true
	case spec.RayClusterSpec == nil:
		return n.Feature == rbac.Clusters
	}
	return clusterUses(spec.RayClusterSpec, annotations, n)
}

func clusterUses(spec *rayv1.RayClusterSpec, annotations map[string]string, n rbac.Need) bool {
	switch n.Feature {
	case rbac.Protection:
		return rayspec.Protected(annotations)
	case rbac.IdleDeletion:
		return annotations[rayv1.AnnotationIdleAction] == rayv1.IdleDelete
	case rbac.Clusters, rbac.Revisions, rbac.Volcano, rbac.SchedulerPlugins, rbac.Workloads:
		return true
	case rbac.Autoscaling, rbac.RoleRepair:
		return rayspec.Autoscaled(spec) && (n.Resource == "rayclusters" || rayspec.ModeOf(spec, annotations) != rayv1.AutoscalerNative)
	case rbac.Ingress, rbac.Routes:
		return ptr.Deref(spec.HeadGroupSpec.EnableIngress, false)
	case rbac.RedisCleanup:
		return rayspec.FaultTolerant(spec, annotations) && !rayspec.Embedded(spec)
	case rbac.RedisPassword:
		return desired.HasPlainPassword(spec, annotations)
	case rbac.EmbeddedStorage:
		return rayspec.Embedded(spec)
	case rbac.TokenAuth:
		return rayspec.WantsToken(spec)
	case rbac.MutualTLS:
		return rayspec.WantsTLS(spec)
	case rbac.NetworkPolicy:
		return spec.NetworkPolicy != nil
	default:
		return false
	}
}
