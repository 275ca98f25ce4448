package install

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/charts"
)

const applyCRDs = "Apply the CRDs of the operator's version: kubectl apply --server-side --force-conflicts -f charts/raykeeper/crds"

// groupKey ends the name of what a CRD lacks when its list of worker groups is atomic.
const groupKey = " keyed by groupName"

// definition is the part of a CRD that is compared.
type definition struct {
	Spec struct{ Versions []version }
}

type version struct {
	Name         string
	Subresources struct{ Status *struct{} }
	Schema       struct{ OpenAPIV3Schema schema }
}

type schema struct {
	Description string
	Properties  map[string]schema
	Items       *schema
	Enum        []any
	Open        bool     `json:"x-kubernetes-preserve-unknown-fields"`
	Keys        []string `json:"x-kubernetes-list-map-keys"`
}

func (d definition) current() version {
	if i := slices.IndexFunc(d.Spec.Versions, func(v version) bool { return v.Name == rayv1.GroupVersion.Version }); i >= 0 {
		return d.Spec.Versions[i]
	}
	return version{}
}

// crds finds the missing ones through discovery, which everyone may read.
func (l *look) crds(ctx context.Context, operators []*install) (findings []Finding) {
	var served metav1.APIResourceList
	if err := l.read(ctx, &served, "/apis/"+rayv1.GroupVersion.String()); err != nil && !apierrors.IsNotFound(err) {
		l.skip("the CRDs", err)
		return nil
	}
	// While KubeRay does the work, its CRDs are the right ones.
	kubeRay := slices.ContainsFunc(operators, func(in *install) bool { return in.Product == KubeRay && in.Working })
	ours := !kubeRay && slices.ContainsFunc(operators, func(in *install) bool { return in.Product == Raykeeper })
	fix := applyCRDs
	if len(operators) > 0 && !ours {
		fix = "Apply the CRDs of KubeRay's version, which Helm does not upgrade."
	}
	var (
		missing []string
		needed  bool
	)
	for _, kind := range []string{"RayCluster", "RayJob", "RayService", "RayCronJob"} {
		plural := strings.ToLower(kind) + "s"
		name, asked := plural+"."+rayv1.GroupVersion.Group, slices.Contains(l.question.Kinds, kind)
		off := len(operators) > 0 && !slices.ContainsFunc(operators, func(in *install) bool { return !in.turnedOff(kind) })
		// Older KubeRays have no RayCronJob, and raykeeper runs without.
		optional := kind == "RayCronJob" && !asked
		switch {
		case (off && !asked) || (optional && !ours):
		case !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == plural }):
			missing, needed = append(missing, name), needed || !optional
		case ours:
			if lacks, err := l.compare(ctx, plural); err != nil {
				l.skip("whether the CRDs are up to date", err)
			} else if len(lacks) > 0 {
				findings = append(findings, *outdated(name, fix, lacks))
			}
		}
	}
	if len(missing) == 0 {
		return findings
	}
	list := strings.Join(missing, ", ")
	f := finding("CRD "+list, ReasonCRDMissing, "the CRD "+list+" is not installed", fix, "the API server does not serve that under "+rayv1.GroupVersion.String())
	if len(missing) > 1 {
		f.Message = "the CRDs " + list + " are not installed"
	}
	var older metav1.APIResourceList
	if len(served.APIResources) == 0 && l.read(ctx, &older, "/apis/"+rayv1.GroupVersion.Group+"/v1alpha1") == nil && len(older.APIResources) > 0 {
		f.Reason, f.Message = ReasonCRDOutdated, "the ray.io CRDs are outdated: they have only v1alpha1"
	}
	f.Warning = !needed
	return slices.Insert(findings, 0, *f)
}

// outdated only warns of what KubeRay's CRDs lack too, since raykeeper is made to run under those.
func outdated(name, fix string, lacks []string) *Finding {
	var effects []string
	others := slices.DeleteFunc(slices.Clone(lacks), func(lack string) bool { return strings.HasPrefix(lack, "status.") })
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
	f := finding("CRD "+name, ReasonCRDOutdated, "the CRD "+name+" "+message, fix, "it lacks "+some(lacks, 5))
	f.Warning = warning
	return f
}

func (l *look) read(ctx context.Context, into any, path string) error {
	result := l.client.Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	text, _ := result.Raw()
	return json.Unmarshal(text, into)
}

// compare returns what the cluster's CRD lacks of this program's.
func (l *look) compare(ctx context.Context, plural string) ([]string, error) {
	var live, want definition
	if err := l.read(ctx, &live, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+plural+"."+rayv1.GroupVersion.Group); err != nil {
		return nil, err
	}
	text, err := charts.CRDs.ReadFile("raykeeper/crds/" + plural + ".yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &want)
	}
	if err != nil {
		return nil, err
	}
	lacks := lacksOf("", want.current().Schema.OpenAPIV3Schema, live.current().Schema.OpenAPIV3Schema)
	if live.current().Subresources.Status == nil {
		lacks = slices.Insert(lacks, 0, "the status subresource")
	}
	return lacks, nil
}

// lacksOf lists the fields and values that live has no place for. Only Ray's own fields have
// descriptions: those of Kubernetes' types, such as a Pod's, come and go with its versions.
func lacksOf(path string, want, live schema) (lacks []string) {
	if want.Items != nil && live.Items != nil {
		if strings.HasSuffix(path, ".workerGroupSpecs") && len(live.Keys) == 0 {
			lacks = append(lacks, path+groupKey)
		}
		return append(lacks, lacksOf(path+"[]", *want.Items, *live.Items)...)
	}
	for _, value := range want.Enum {
		if text, ok := value.(string); ok && len(live.Enum) > 0 && !slices.Contains(live.Enum, value) {
			lacks = append(lacks, fmt.Sprintf("%s=%s", path, text))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want.Properties)) {
		field, below := want.Properties[name], strings.TrimPrefix(path+"."+name, ".")
		if field.Description == "" && below != "spec" && below != "status" {
			continue
		}
		if found, present := live.Properties[name]; present {
			lacks = append(lacks, lacksOf(below, field, found)...)
		} else if !live.Open {
			lacks = append(lacks, below)
		}
	}
	return lacks
}
