package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// structs holds the struct types that a package declares, by name.
type structs map[string]*ast.StructType

func parseStructs(dir string) (structs, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	found := structs{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				if declared, ok := spec.Type.(*ast.StructType); ok {
					found[spec.Name.Name] = declared
				}
			}
		}
	}
	return found, nil
}

// keepOwnDescriptions removes the descriptions inside embedded Kubernetes types from the schema
// of the named type. With them, a CRD would be too large for etcd and for Helm's release Secret.
func (s structs) keepOwnDescriptions(schema *apiextensionsv1.JSONSchemaProps, typeName string) {
	if element := elementSchema(schema); element != nil {
		element.Description = ""
		s.keepOwnDescriptions(element, typeName)
	}
	fields := s.fields(typeName)
	for name, property := range schema.Properties {
		fieldType, own := fields[name]
		if !own {
			property.Description = ""
		}
		s.keepOwnDescriptions(&property, fieldType)
		schema.Properties[name] = property
	}
}

// fields maps the JSON names of a type's own fields to their [localName].
func (s structs) fields(typeName string) map[string]string {
	declared, ok := s[typeName]
	if !ok {
		return nil
	}
	fields := map[string]string{}
	for _, field := range declared.Fields.List {
		if len(field.Names) == 0 {
			maps.Copy(fields, s.fields(localName(field.Type)))
		} else if field.Tag != nil {
			name, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
			fields[name] = localName(field.Type)
		}
	}
	return fields
}

// localName looks through pointers, slices and maps. An imported type has no local name.
func localName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.StarExpr:
		return localName(expr.X)
	case *ast.ArrayType:
		return localName(expr.Elt)
	case *ast.MapType:
		return localName(expr.Value)
	}
	return ""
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
