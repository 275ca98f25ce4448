package install

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

const applyCRDs = "Apply the CRDs of the operator's version: kubectl apply --server-side --force-conflicts -f charts/raykeeper/crds"

// groupKey follows the path of workerGroupSpecs, in the list of what a CRD lacks, if that field is an atomic list.
const groupKey = " keyed by groupName"

type schema = apiextensionsv1.JSONSchemaProps

// installedCRDs is what the cluster has of the ray.io CRDs.
type installedCRDs struct {
	// served has the plurals that the API server serves under ray.io/v1.
	served []string
	// onlyAlpha says that it serves nothing there, but something under v1alpha1.
	onlyAlpha bool
	// lacks has, for each kind that was compared, what its CRD lacks of ours.
	lacks map[string][]string
}

func (c *installedCRDs) has(kind string) bool {
	return slices.Contains(c.served, rayspec.Resource(kind))
}

func crdName(kind string) string { return rayspec.Resource(kind) + "." + rayv1.GroupVersion.Group }

// needsOurCRDs reports whether raykeeper is in charge. While KubeRay does the work, its CRDs are the right ones.
func (s *snapshot) needsOurCRDs(concerned []*instance) bool {
	kubeRayWorks := slices.ContainsFunc(concerned, func(in *instance) bool { return in.Product == KubeRay && s.works(in) })
	return !kubeRayWorks && slices.ContainsFunc(concerned, func(in *instance) bool { return in.Product == Raykeeper })
}

// optional reports whether the install works without a kind: older KubeRays have no RayCronJob, and raykeeper runs without.
func (q Question) optional(kind string) bool {
	return kind == "RayCronJob" && !slices.Contains(q.Kinds, kind)
}

// kindsNeeded returns the kinds whose CRDs are checked.
func (s *snapshot) kindsNeeded(q Question, concerned []*instance) []string {
	return slices.DeleteFunc(manifest.Kinds(), func(kind string) bool {
		unused := turnedOffInAll(concerned, kind) && !slices.Contains(q.Kinds, kind)
		return unused || (q.optional(kind) && !s.needsOurCRDs(concerned))
	})
}

// judgeCRDs gives one finding for all that are missing, and then one for each that is outdated.
func (s *snapshot) judgeCRDs(q Question, concerned []*instance) (findings []Finding) {
	if s.crds == nil {
		return nil
	}
	fix := applyCRDs
	if len(concerned) > 0 && !s.needsOurCRDs(concerned) {
		fix = "Apply the CRDs of KubeRay's version, which Helm does not upgrade."
	}
	var missing []string
	required := false
	for _, kind := range s.kindsNeeded(q, concerned) {
		if !s.crds.has(kind) {
			missing = append(missing, crdName(kind))
			required = required || !q.optional(kind)
		} else if lacks := s.crds.lacks[kind]; len(lacks) > 0 {
			findings = append(findings, *outdated(crdName(kind), fix, lacks))
		}
	}
	if len(missing) == 0 {
		return findings
	}
	list := strings.Join(missing, ", ")
	f := finding("CRD "+list, ReasonCRDMissing, "the CRD "+list+" is not installed", fix,
		"the API server does not serve that under "+rayv1.GroupVersion.String())
	if s.crds.onlyAlpha {
		f.Reason, f.Message = ReasonCRDOutdated, "the ray.io CRDs are outdated: they have only v1alpha1"
	} else if len(missing) > 1 {
		f.Message = "the CRDs " + list + " are not installed"
	}
	f.Warning = !required
	return slices.Insert(findings, 0, *f)
}

// outdated only warns of what KubeRay's CRDs lack too, since raykeeper is made to run under those.
func outdated(name, fix string, lacks []string) *Finding {
	var effects []string
	others := matching(lacks, func(lack string) bool { return !strings.HasPrefix(lack, "status.") })
	if len(others) < len(lacks) {
		effects = append(effects, "some of the status cannot be stored")
	}
	if i := slices.IndexFunc(others, func(lack string) bool { return strings.HasSuffix(lack, groupKey) }); i >= 0 {
		effects = append(effects, "server-side apply and Helm 4 fail with a conflict once an autoscaler has scaled")
		others = slices.Delete(others, i, i+1)
	}
	warning := len(others) == 0
	message := "is outdated, so the API server drops or refuses what it does not know"
	if warning {
		message = "is outdated or KubeRay's, so " + strings.Join(effects, ", and ")
	}
	f := finding("CRD "+name, ReasonCRDOutdated, "the CRD "+name+" "+message, fix, "it lacks "+joinFirst(lacks, 5))
	f.Warning = warning
	return f
}

// currentSchema returns the schema of ray.io/v1, which is empty if the CRD has none.
func currentSchema(crd *apiextensionsv1.CustomResourceDefinition) schema {
	if found, _ := apihelpers.GetSchemaForVersion(crd, rayv1.GroupVersion.Version); found != nil {
		return ptr.Deref(found.OpenAPIV3Schema, schema{})
	}
	return schema{}
}

// crdLacks returns what a live CRD lacks of another.
func crdLacks(want, live *apiextensionsv1.CustomResourceDefinition) (lacks []string) {
	if has, _ := apihelpers.GetSubresourcesForVersion(live, rayv1.GroupVersion.Version); has == nil || has.Status == nil {
		lacks = []string{"the status subresource"}
	}
	return append(lacks, lacksOf("", currentSchema(want), currentSchema(live))...)
}

// lacksOf lists the fields and values that live has no place for. Only Ray's own fields have
// descriptions: those of Kubernetes' types, such as a Pod's, come and go with its versions.
func lacksOf(path string, want, live schema) (lacks []string) {
	if want.Items != nil && live.Items != nil && live.Items.Schema != nil {
		if strings.HasSuffix(path, ".workerGroupSpecs") && len(live.XListMapKeys) == 0 {
			lacks = append(lacks, path+groupKey)
		}
		return append(lacks, lacksOf(path+"[]", *want.Items.Schema, *live.Items.Schema)...)
	}
	for _, value := range want.Enum {
		admitted := slices.ContainsFunc(live.Enum, func(other apiextensionsv1.JSON) bool { return bytes.Equal(other.Raw, value.Raw) })
		if text, err := strconv.Unquote(string(value.Raw)); err == nil && len(live.Enum) > 0 && !admitted {
			lacks = append(lacks, path+"="+text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want.Properties)) {
		field, below := want.Properties[name], strings.TrimPrefix(path+"."+name, ".")
		if field.Description == "" && below != "spec" && below != "status" {
			continue
		}
		if found, present := live.Properties[name]; present {
			lacks = append(lacks, lacksOf(below, field, found)...)
		} else if !ptr.Deref(live.XPreserveUnknownFields, false) {
			lacks = append(lacks, below)
		}
	}
	return lacks
}
