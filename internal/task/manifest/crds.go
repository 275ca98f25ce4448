package manifest

import (
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/charts"
)

type schema = apiextensionsv1.JSONSchemaProps

// Kinds lists the kinds of ray.io. RayCluster is first, since a bare name in a command means one.
func Kinds() []string { return []string{"RayCluster", "RayJob", "RayService", "RayCronJob"} }

// CRD returns the definition that the chart installs for one of Kinds. Each is parsed on first
// use and then shared: do not change it.
func CRD(kind string) (*apiextensionsv1.CustomResourceDefinition, error) {
	if crd, parsed := parsedCRDs.Load(kind); parsed {
		return crd.(*apiextensionsv1.CustomResourceDefinition), nil
	}
	text, err := charts.CRDs.ReadFile("raykeeper/crds/" + strings.ToLower(kind) + "s.yaml")
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err == nil {
		err = yaml.Unmarshal(text, crd)
	}
	if err != nil {
		return nil, fmt.Errorf("read the built-in CRD of %s: %w", kind, err)
	}
	parsedCRDs.Store(kind, crd)
	return crd, nil
}

var parsedCRDs sync.Map

// metadataSchema describes an object's own metadata, which the API server checks outside the CRD.
func metadataSchema() schema {
	text, number, flag := schema{Type: "string"}, schema{Type: "integer"}, schema{Type: "boolean"}
	time := schema{Type: "string", Format: "date-time"}
	texts := schema{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Schema: &text}}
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
