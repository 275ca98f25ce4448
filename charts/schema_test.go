package charts_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	rayv1alpha1 "github.com/raykeeper/raykeeper/api/v1alpha1"
)

func TestCRDFiles(t *testing.T) {
	t.Parallel()
	scheme := runtime.NewScheme()
	check(t, rayv1.AddToScheme(scheme))
	check(t, rayv1alpha1.AddToScheme(scheme))
	for _, kind := range []string{"RayCluster", "RayJob", "RayService", "RayCronJob"} {
		t.Run(kind, func(t *testing.T) {
			text, err := os.ReadFile("raykeeper/crds/" + strings.ToLower(kind) + "s.yaml")
			check(t, err)
			var crd apiextensionsv1.CustomResourceDefinition
			check(t, yaml.UnmarshalStrict(text, &crd))
			sent, err := json.Marshal(crd)
			check(t, err)
			if len(text) >= mebibyte || len(sent) >= mebibyte {
				t.Errorf("%d bytes as a file and %d as JSON, want both under 1 MiB", len(text), len(sent))
			}

			current := crd.Spec.Versions[0]
			want := []apiextensionsv1.CustomResourceDefinitionVersion{current}
			if scheme.Recognizes(rayv1alpha1.GroupVersion.WithKind(kind)) {
				want = append(want, current)
				want[1].Name, want[1].Storage, want[1].Deprecated = "v1alpha1", false, true
			}
			if !reflect.DeepEqual(want, crd.Spec.Versions) {
				t.Errorf("versions (-want +got):\n%s", cmp.Diff(want, crd.Spec.Versions))
			}
			checkDescriptions(t, kind, current.Schema.OpenAPIV3Schema, scheme.KnownTypes(rayv1.GroupVersion)[kind])
		})
	}
}

// checkDescriptions demands a description for each of ray.io's own fields, and for no other.
// goType is nil inside an embedded Kubernetes type.
func checkDescriptions(t *testing.T, path string, schema *apiextensionsv1.JSONSchemaProps, goType reflect.Type) {
	if schema.Items != nil {
		checkDescriptions(t, path+"[]", schema.Items.Schema, goType)
	}
	if schema.AdditionalProperties != nil {
		checkDescriptions(t, path+".*", schema.AdditionalProperties.Schema, goType)
	}
	own := ownFields(goType)
	for name, property := range schema.Properties {
		if isOwn := own[name] != nil; isOwn != (property.Description != "") {
			t.Errorf("%s.%s: own field is %t, but the description is %q", path, name, isOwn, property.Description)
		}
		checkDescriptions(t, path+"."+name, &property, own[name])
	}
}

func ownFields(goType reflect.Type) map[string]reflect.Type {
	if goType == nil {
		return nil
	}
	if kind := goType.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
		return ownFields(goType.Elem())
	}
	ours := reflect.TypeFor[rayv1.RayCluster]().PkgPath()
	if goType.Kind() != reflect.Struct || goType.PkgPath() != ours {
		return nil
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(goType) {
		if !field.Anonymous && (len(field.Index) == 1 || goType.Field(field.Index[0]).Type.PkgPath() == ours) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			fields[name] = field.Type
		}
	}
	return fields
}
