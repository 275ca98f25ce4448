package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// apiSection is one of our struct types.
type apiSection struct {
	Name string
	// Kind and Description are set for a type that has a CRD.
	Kind        bool
	Description string
	Fields      []apiField
}

type apiField struct{ Name, Type, Default, Description string }

// apiWriter describes each type under the first kind that holds it.
type apiWriter struct {
	types    structs
	sections []*apiSection
}

func apiPage(types structs, definitions []apiextensionsv1.CustomResourceDefinition) (files, error) {
	// A kind comes after those that it embeds.
	order := []string{"RayCluster", "RayJob", "RayService", "RayCronJob"}
	slices.SortFunc(definitions, func(a, b apiextensionsv1.CustomResourceDefinition) int {
		return cmp.Compare(slices.Index(order, a.Spec.Names.Kind), slices.Index(order, b.Spec.Names.Kind))
	})
	w := &apiWriter{types: types}
	for _, crd := range definitions {
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		w.describe(&apiSection{Name: crd.Spec.Names.Kind, Kind: true, Description: schema.Description}, schema)
	}
	return page("api", w.sections)
}

// describe adds a type's section, and then those of the types that it holds.
func (w *apiWriter) describe(section *apiSection, schema *apiextensionsv1.JSONSchemaProps) {
	w.sections = append(w.sections, section)
	for _, field := range w.types.fields(section.Name) {
		property := schema.Properties[field.name]
		row := apiField{Name: field.name, Type: w.typeOf(&property, field), Description: property.Description}
		switch {
		case property.Default != nil && !section.Kind:
			row.Default = code(strings.Trim(string(property.Default.Raw), `"`))
		case slices.Contains(schema.Required, field.name):
			row.Default = "Required"
		}
		section.Fields = append(section.Fields, row)
	}
}

// typeOf names a field's type, and describes it if it is one of ours that is new.
func (w *apiWriter) typeOf(schema *apiextensionsv1.JSONSchemaProps, field structField) string {
	switch element := elementSchema(schema); {
	case element != nil && schema.Type == "array":
		return "list of " + w.typeOf(element, field)
	case element != nil:
		return "map of " + w.typeOf(element, field)
	case w.types[field.typeName] != nil:
		if !slices.ContainsFunc(w.sections, func(s *apiSection) bool { return s.Name == field.typeName }) {
			w.describe(&apiSection{Name: field.typeName}, schema)
		}
		return fmt.Sprintf("[%s](#%s)", field.typeName, strings.ToLower(field.typeName))
	case len(schema.Enum) > 0:
		var choices []string
		for _, choice := range schema.Enum {
			choices = append(choices, strings.Trim(string(choice.Raw), `"`))
		}
		return code(choices)
	case field.importedName != "":
		return field.importedName
	}
	return schema.Type
}
