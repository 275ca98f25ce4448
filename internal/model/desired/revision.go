package desired

import (
	"encoding/json"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// RevisionName names the ControllerRevision of the spec with this hash.
func RevisionName(c *rayv1.RayCluster, hash string) string { return c.Name + "-" + digest(hash, 5) }

// BaselineName names the ControllerRevision that stands for every spec of which there is no record, as for Pods
// that KubeRay made. It holds the spec that the cluster had when such a Pod was first seen.
func BaselineName(c *rayv1.RayCluster) string { return c.Name + "-baseline" }

// Revision returns a record of the cluster's present spec, under one of those names.
func Revision(c *rayv1.RayCluster, name string, o Options) *appsv1.ControllerRevision {
	text, _ := json.Marshal(Recorded(c)) // What was decoded can be encoded.
	revision := &appsv1.ControllerRevision{
		ObjectMeta: ChildMeta(c, name, appName), Data: runtime.RawExtension{Raw: text}, Revision: c.Generation,
	}
	revision.Annotations = map[string]string{rayv1.AnnotationSpecHash: o.specHash(c)}
	return revision
}

// Recorded returns a copy of the spec in which digests stand for the passwords that RedisSecret keeps out of Pods.
func Recorded(c *rayv1.RayCluster) *rayv1.RayClusterSpec {
	spec, plain := c.Spec.DeepCopy(), plainPasswords(c)
	groups := []Group{HeadGroup(spec, c.Annotations)}
	for i := range spec.WorkerGroupSpecs {
		groups = append(groups, WorkerGroup(&spec.WorkerGroupSpecs[i], c.Annotations))
	}
	for _, g := range groups {
		if password, has := plain[paramKey(g)]; has {
			g.Params[ParamRedisPassword] = digest(string(password), 8)
		}
		password, has := plain[variableKey(g)]
		if option := orEmpty(spec.GCSFaultToleranceOptions).RedisPassword; has && g.Head && option != nil {
			option.Value = digest(string(password), 8)
		} else if has {
			setValue(firstContainer(&g.Template.Spec), EnvRedisPassword, digest(string(password), 8))
		}
	}
	return spec
}

// ChangedFields returns the sorted paths of the fields that give a group's Pods something else under the updated
// spec than under the old. A worker group stands in them by name, and one that either spec lacks is named as a whole.
func ChangedFields(old, updated *rayv1.RayClusterSpec, group string) []string {
	paths := UpgradeFields(shaping(old, group), shaping(updated, group))
	for i := range paths {
		paths[i] = strings.Replace(paths[i], "workerGroupSpecs[0]", "workerGroupSpecs["+group+"]", 1)
	}
	return paths
}

// shaping returns the parts of a spec that reach the Pods of one group. It shares memory with the spec.
func shaping(spec *rayv1.RayClusterSpec, group string) *rayv1.RayClusterSpec {
	part, head := &rayv1.RayClusterSpec{}, &spec.HeadGroupSpec
	copyCommon(part, spec)
	if group != rayv1.HeadGroupName {
		if port, set := head.RayStartParams["port"]; set {
			part.HeadGroupSpec.RayStartParams = map[string]string{"port": port}
		}
		if g := rayspec.Group(spec, group); g != nil {
			part.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{*g}
		}
		return part
	}
	part.HeadGroupSpec = rayv1.HeadGroupSpec{
		Template: head.Template, RayStartParams: head.RayStartParams, Resources: head.Resources, Labels: head.Labels,
	}
	part.EnableInTreeAutoscaling, part.AutoscalerOptions = spec.EnableInTreeAutoscaling, spec.AutoscalerOptions
	part.GCSFaultToleranceOptions = spec.GCSFaultToleranceOptions.DeepCopy()
	if options := part.GCSFaultToleranceOptions; options != nil && options.Storage != nil {
		// The other fields describe the claim, and not how the head mounts it.
		options.Storage = &rayv1.GCSStorage{ClaimName: options.Storage.ClaimName, SubPath: options.Storage.SubPath}
	}
	return part
}

// copyCommon copies the fields in which the head and all workers must agree.
func copyCommon(to, from *rayv1.RayClusterSpec) {
	to.RayVersion, to.HistoryServerOptions = from.RayVersion, from.HistoryServerOptions
	to.AuthOptions, to.TLSOptions = from.AuthOptions, from.TLSOptions
}

// WithWorkersOf returns a spec that has the sizes and the head of the present one, but makes the workers that an
// older one made. A group that the older one lacks stays as it is.
func WithWorkersOf(present, older *rayv1.RayClusterSpec) *rayv1.RayClusterSpec {
	spec, older := present.DeepCopy(), older.DeepCopy()
	copyCommon(spec, older)
	for i := range spec.WorkerGroupSpecs {
		g := &spec.WorkerGroupSpecs[i]
		was := rayspec.Group(older, g.GroupName)
		if was == nil {
			continue
		}
		// A hash leaves these two out, so a revision does not follow their edits.
		was.Template.Spec.Tolerations, was.Template.Spec.SchedulingGates = g.Template.Spec.Tolerations, g.Template.Spec.SchedulingGates
		g.Template, g.NumOfHosts = was.Template, was.NumOfHosts
		g.RayStartParams, g.Resources, g.Labels = was.RayStartParams, was.Resources, was.Labels
	}
	return spec
}
