package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// structs holds the struct types that a package declares, by name. Its other types map to nil.
type structs map[string]*ast.StructType

// structField is a field under its JSON name. Its type is the one behind any pointers, slices and maps.
type structField struct {
	name string
	// typeName is set for a type of the same package, and importedName for any other.
	typeName, importedName string
}

// parseFolder parses the Go files of a folder, but for tests.
func parseFolder(dir string) (sources []*ast.File, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		source, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func structsOf(sources []*ast.File) structs {
	found := structs{}
	for _, source := range sources {
		for node := range ast.Preorder(source) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				found[spec.Name.Name], _ = spec.Type.(*ast.StructType)
			}
		}
	}
	return found
}

// keepOwnDescriptions removes the descriptions inside embedded Kubernetes types from the schema
// of the named type. With them, a CRD would be too large for etcd and for Helm's release Secret.
func (s structs) keepOwnDescriptions(schema *apiextensionsv1.JSONSchemaProps, typeName string) {
	if element := elementSchema(schema); element != nil {
		element.Description = ""
		s.keepOwnDescriptions(element, typeName)
	}
	fieldTypes := map[string]string{}
	for _, field := range s.fields(typeName) {
		fieldTypes[field.name] = field.typeName
	}
	for name, property := range schema.Properties {
		fieldType, own := fieldTypes[name]
		if !own {
			property.Description = ""
		}
		s.keepOwnDescriptions(&property, fieldType)
		schema.Properties[name] = property
	}
}

// fields returns the fields of one of the package's types, in the order of the source.
func (s structs) fields(typeName string) (fields []structField) {
	if s[typeName] == nil {
		return nil
	}
	for _, declared := range s[typeName].Fields.List {
		field := fieldOfType(declared.Type)
		if len(declared.Names) == 0 {
			fields = append(fields, s.fields(field.typeName)...)
		} else if declared.Tag != nil {
			tag := reflect.StructTag(strings.Trim(declared.Tag.Value, "`"))
			field.name, _, _ = strings.Cut(tag.Get("json"), ",")
			fields = append(fields, field)
		}
	}
	return fields
}

func fieldOfType(expr ast.Expr) structField {
	switch expr := expr.(type) {
	case *ast.Ident:
		return structField{typeName: expr.Name}
	case *ast.SelectorExpr:
		return structField{importedName: expr.Sel.Name}
	case *ast.StarExpr:
		return fieldOfType(expr.X)
	case *ast.ArrayType:
		return fieldOfType(expr.Elt)
	case *ast.MapType:
		return fieldOfType(expr.Value)
	}
	return structField{}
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
