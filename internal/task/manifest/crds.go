package manifest

import (
	"cmp"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/charts"
)

// Kinds lists the kinds of ray.io. RayCluster is first, since a bare name in a command means one.
func Kinds() []string { return []string{"RayCluster", "RayJob", "RayService", "RayCronJob"} }

// CRD returns the definition that the chart installs for one of Kinds. It is built in, so a fault in it is a bug, and panics.
func CRD(kind string) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	text, err := charts.CRDs.ReadFile("raykeeper/crds/" + strings.ToLower(kind) + "s.yaml")
	utilruntime.Must(cmp.Or(err, yaml.Unmarshal(text, crd)))
	return crd
}

// compiledSchema is one version of a CRD, in the forms that the API server's packages take.
type compiledSchema struct {
	structural *structuralschema.Structural
	openAPI    *spec.Schema
	rules      *cel.Validator
}

// schemas has a function for each kind, which parses its CRD on first use.
var schemas = map[string]func() versions{}

func init() {
	for _, kind := range Kinds() {
		schemas[kind] = sync.OnceValue(func() versions { return versionsOf(kind) })
	}
}

// versions has a function for each served version, which compiles its schema on first use.
type versions map[string]func() *compiledSchema

func versionsOf(kind string) versions {
	served := versions{}
	for _, version := range CRD(kind).Spec.Versions {
		served[version.Name] = sync.OnceValue(func() *compiledSchema { return mustCompile(*version.Schema.OpenAPIV3Schema) })
	}
	return served
}

func mustCompile(root apiextensionsv1.JSONSchemaProps) *compiledSchema {
	root.Properties["metadata"] = metadataSchema()
	var internal apiextensions.JSONSchemaProps
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&root, &internal, nil))
	structural, err := structuralschema.NewStructural(&internal)
	utilruntime.Must(err)
	_, openAPI, err := validation.NewSchemaValidator(&internal)
	utilruntime.Must(err)
	return &compiledSchema{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}
}

// metadataSchema describes an object's own metadata. The API server checks that by decoding it, and
// its errors name no field. With a schema, a mistake there gets the same help as any other.
func metadataSchema() apiextensionsv1.JSONSchemaProps {
	type schema = apiextensionsv1.JSONSchemaProps
	text, number, flag := schema{Type: "string"}, schema{Type: "integer"}, schema{Type: "boolean"}
	time := schema{Type: "string", Format: "date-time"}
	texts := schema{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &text}}
	listOf := func(item schema) schema {
		return schema{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item}}
	}
	return schema{Type: "object", Properties: map[string]schema{
		"name": text, "generateName": text, "namespace": text, "selfLink": text, "uid": text, "resourceVersion": text,
		"generation": number, "creationTimestamp": time, "deletionTimestamp": time, "deletionGracePeriodSeconds": number,
		"labels": texts, "annotations": texts, "finalizers": listOf(text),
		"managedFields": listOf(schema{Type: "object", XPreserveUnknownFields: new(true)}),
		"ownerReferences": listOf(schema{Type: "object", Properties: map[string]schema{
			"apiVersion": text, "kind": text, "name": text, "uid": text, "controller": flag, "blockOwnerDeletion": flag,
		}}),
	}}
}
