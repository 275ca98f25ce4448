package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// apiSection is one of our struct types.
type apiSection struct {
	Name string
	// Kind is true for a type that has a CRD. Only there is the description shown.
	Kind        bool
	Description string
	Fields      []apiField
}

type apiField struct{ Name, Type, Default, Description string }

// apiSections describes each type under the first kind that holds it.
type apiSections []*apiSection

// describe adds a type's section, and then those of the types that it holds.
func (s *apiSections) describe(t reflect.Type, schema *apiextensionsv1.JSONSchemaProps, kind bool) {
	section := &apiSection{Name: t.Name(), Kind: kind, Description: schema.Description}
	*s = append(*s, section)
	for _, field := range ownFields(t) {
		property := schema.Properties[field.name]
		row := apiField{Name: field.name, Type: s.typeOf(&property, field.of), Description: property.Description}
		switch {
		case property.Default != nil && !kind:
			row.Default = code(strings.Trim(string(property.Default.Raw), `"`))
		case slices.Contains(schema.Required, field.name):
			row.Default = "Required"
		}
		section.Fields = append(section.Fields, row)
	}
}

// typeOf names a field's type, and describes it if it is one of ours that is new.
func (s *apiSections) typeOf(schema *apiextensionsv1.JSONSchemaProps, t reflect.Type) string {
	switch element := elementSchema(schema); {
	case element != nil && schema.Type == "array":
		return "list of " + s.typeOf(element, t)
	case element != nil:
		return "map of " + s.typeOf(element, t)
	case ownFields(t) != nil:
		if !slices.ContainsFunc(*s, func(known *apiSection) bool { return known.Name == t.Name() }) {
			s.describe(t, schema, false)
		}
		return fmt.Sprintf("[%s](#%s)", t.Name(), strings.ToLower(t.Name()))
	case len(schema.Enum) > 0:
		var choices []string
		for _, choice := range schema.Enum {
			choices = append(choices, strings.Trim(string(choice.Raw), `"`))
		}
		return code(choices)
	case t.PkgPath() != "" && t.PkgPath() != apiPackage:
		return t.Name()
	}
	return schema.Type
}
