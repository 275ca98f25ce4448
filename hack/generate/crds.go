package main

import (
	"bytes"
	"errors"
	"maps"
	"reflect"

	yamlv3 "go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// kinds are the types that have CRDs. Each comes after those that it embeds, which is the order of the page.
var kinds = []any{rayv1.RayCluster{}, rayv1.RayJob{}, rayv1.RayService{}, rayv1.RayCronJob{}}

// crds returns the CRDs, and the page that describes their fields.
func crds() files {
	// The "dangerous" types are floats, such as entrypointNumCpus. Without the second option
	// the API server would prune the labels and annotations of Pod templates.
	out := controllerGen("crd:allowDangerousTypes=true,generateEmbeddedObjectMeta=true", "api/v1")
	definitions := map[string]apiextensionsv1.CustomResourceDefinition{}
	for _, document := range bytes.Split(out, []byte("\n---\n")) {
		var crd apiextensionsv1.CustomResourceDefinition
		check(yaml.Unmarshal(document, &crd), "read controller-gen's CRDs")
		definitions[crd.Spec.Names.Kind] = crd
	}
	if len(definitions) != len(kinds) {
		check(errors.New("the list of kinds in hack/generate/crds.go does not match api/v1"))
	}
	generated, sections := files{}, apiSections{}
	for _, kind := range kinds {
		t := reflect.TypeOf(kind)
		crd := definitions[t.Name()]
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		sections.describe(t, schema, true)
		keepOwnDescriptions(schema, t)
		// RayCronJob came after v1alpha1.
		if t.Name() != "RayCronJob" {
			serveOlderVersion(&crd.Spec)
		}
		generated[crdDir+"/"+crd.Spec.Names.Plural+".yaml"] = marshalCRD(crd)
	}
	maps.Copy(generated, page("api", sections))
	return generated
}

// serveOlderVersion adds v1alpha1 as a copy of v1, so that it needs no conversion and prunes nothing.
func serveOlderVersion(spec *apiextensionsv1.CustomResourceDefinitionSpec) {
	older := spec.Versions[0]
	older.Name, older.Storage, older.Deprecated = "v1alpha1", false, true
	spec.Versions = append(spec.Versions, older)
}

// marshalCRD leaves out the status, which GitOps tools would see as drift.
func marshalCRD(crd apiextensionsv1.CustomResourceDefinition) []byte {
	text := must(yaml.Marshal(map[string]any{
		"apiVersion": crd.APIVersion,
		"kind":       crd.Kind,
		"metadata":   map[string]any{"name": crd.Name},
		"spec":       crd.Spec,
	}))
	var document yamlv3.Node
	check(yamlv3.Unmarshal(text, &document))
	foldEmbeddedTypes(&document)
	// `helm show crds` joins files as they are, so each starts its own document.
	out := bytes.NewBufferString("---\n" + header)
	encoder := yamlv3.NewEncoder(out)
	encoder.SetIndent(2)
	check(errors.Join(encoder.Encode(&document), encoder.Close()))
	return out.Bytes()
}

// foldEmbeddedTypes puts each set of properties that has no description on one line, and reports
// whether node holds a description. Indentation would otherwise be three quarters of the file.
func foldEmbeddedTypes(node *yamlv3.Node) (described bool) {
	for i, child := range node.Content {
		var key string
		if node.Kind == yamlv3.MappingNode && i%2 == 1 {
			key = node.Content[i-1].Value
		}
		if foldEmbeddedTypes(child) || key == "description" && child.Kind == yamlv3.ScalarNode {
			described = true
		} else if key == "properties" {
			child.Style = yamlv3.FlowStyle
		}
	}
	return described
}
