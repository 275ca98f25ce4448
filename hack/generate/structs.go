package main

import (
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var apiPackage = reflect.TypeFor[rayv1.RayCluster]().PkgPath()

// structField is a field under its JSON name. Its type is the one behind any pointers, slices and maps.
type structField struct {
	name string
	of   reflect.Type
}

// ownFields returns the fields of one of the API's structs, in the order of the source. Any other type has none.
func ownFields(t reflect.Type) (fields []structField) {
	if t == nil || t.PkgPath() != apiPackage || t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		of := field.Type
		for of.Name() == "" {
			of = of.Elem()
		}
		if field.Anonymous {
			fields = append(fields, ownFields(of)...)
		} else {
			fields = append(fields, structField{jsonName(field), of})
		}
	}
	return fields
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// keepOwnDescriptions removes the descriptions inside embedded Kubernetes types from the schema
// of a type. With them, a CRD would be too large for etcd and for Helm's release Secret.
func keepOwnDescriptions(schema *apiextensionsv1.JSONSchemaProps, t reflect.Type) {
	if element := elementSchema(schema); element != nil {
		element.Description = ""
		keepOwnDescriptions(element, t)
	}
	fieldTypes := map[string]reflect.Type{}
	for _, field := range ownFields(t) {
		fieldTypes[field.name] = field.of
	}
	for name, property := range schema.Properties {
		fieldType, own := fieldTypes[name]
		if !own {
			property.Description = ""
		}
		keepOwnDescriptions(&property, fieldType)
		schema.Properties[name] = property
	}
}

func elementSchema(schema *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	switch {
	case schema.Items != nil:
		return schema.Items.Schema
	case schema.AdditionalProperties != nil:
		return schema.AdditionalProperties.Schema
	}
	return nil
}
