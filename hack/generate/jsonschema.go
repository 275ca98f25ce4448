package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"
)

// jsonSchema is a JSON Schema of draft 7, which Helm 3 and 4 both read.
type jsonSchema = map[string]any

// ownSchema is a type whose schema does not follow from its kind.
type ownSchema interface{ schema() jsonSchema }

// schemaWriter turns Go types into schemas that refuse every unknown key. A field's key is its name in
// lowerCamel, unless it has a tag "json". Its tag "schema" adds keywords, in YAML's flow style, and its
// tag "unused" says why the key has no effect.
//
// The schemas admit some values in the wrong type, such as a quoted number. The keywords x-meaning
// and x-unused tell read_values.tpl what to make of those.
type schemaWriter struct{ definitions jsonSchema }

// strictSchema returns the schema of T.
func strictSchema[T any]() jsonSchema {
	w := &schemaWriter{definitions: jsonSchema{}}
	root := w.object(reflect.TypeFor[T]())
	root["type"], root["definitions"] = "object", w.definitions
	root["$schema"], root["$comment"] = "http://json-schema.org/draft-07/schema#", strings.Trim(header, "# \n")
	return root
}

// typed admits null too: it is how a values file removes a default, and what a key with only comments under it holds.
func typed(names ...string) jsonSchema { return jsonSchema{"type": append(names, "null")} }

func meaning(what string, types ...string) jsonSchema {
	return extended(typed(types...), jsonSchema{"x-meaning": what})
}

// orQuoted admits text of a pattern in place of a number or a boolean.
func orQuoted(what, jsonType, pattern string) jsonSchema {
	return extended(meaning(what, jsonType, "string"), jsonSchema{"pattern": pattern})
}

// orEmpty admits any kind of nothing. KubeRay's defaults have had {} for a list.
func orEmpty(schema jsonSchema) jsonSchema {
	return jsonSchema{"if": jsonSchema{"enum": []any{jsonSchema{}, []any{}, ""}}, "else": schema}
}

func (w *schemaWriter) of(t reflect.Type) jsonSchema {
	if t.Kind() == reflect.Pointer {
		return w.of(t.Elem())
	}
	switch value := reflect.Zero(t).Interface().(type) {
	case ownSchema:
		return value.schema()
	case resource.Quantity:
		return meaning("quantity", "string", "number")
	case intstr.IntOrString:
		return meaning("number or name", "string", "integer")
	case metav1.Time:
		return typed("string")
	case metav1.FieldsV1:
		return typed("object")
	case corev1.ResourceList:
		// Kubernetes asks for a domain in the name of any other resource.
		const names = "^(cpu|memory|storage|ephemeral-storage|hugepages-.+|.+/.+)$"
		amounts := jsonSchema{names: w.of(t.Elem())}
		return extended(typed("object"), jsonSchema{"additionalProperties": false, "patternProperties": amounts})
	}
	switch t.Kind() {
	case reflect.Bool:
		const words = "^(true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)$"
		return orQuoted("boolean", "boolean", words)
	case reflect.String:
		return typed("string")
	case reflect.Int, reflect.Int32, reflect.Int64:
		return orQuoted("number", "integer", "^-?[0-9]+$")
	case reflect.Float64:
		return orQuoted("number", "number", `^-?[0-9]+(\.[0-9]+)?$`)
	case reflect.Interface:
		return jsonSchema{}
	case reflect.Slice:
		return extended(typed("array"), jsonSchema{"items": w.of(t.Elem())})
	case reflect.Map:
		return extended(typed("object"), jsonSchema{"additionalProperties": w.of(t.Elem())})
	case reflect.Struct:
		if t.Name() == "" {
			return w.object(t)
		}
		return w.reference(t)
	default:
		check(fmt.Errorf("no schema for the type %s", t))
		return nil
	}
}

// reference defines a named struct once, as "core.Affinity" or "probeValues".
func (w *schemaWriter) reference(t reflect.Type) jsonSchema {
	name := t.Name()
	if isForeign(t) {
		name = path.Base(path.Dir(t.PkgPath())) + "." + name
	}
	if _, defined := w.definitions[name]; !defined {
		w.definitions[name] = nil // A type may hold itself.
		w.definitions[name] = w.object(t)
	}
	return jsonSchema{"$ref": "#/definitions/" + name}
}

func (w *schemaWriter) object(t reflect.Type) jsonSchema {
	properties := jsonSchema{}
	object := extended(typed("object"), jsonSchema{"additionalProperties": false, "properties": properties})
	var required []string
	for field := range t.Fields() {
		name := jsonName(field)
		if field.Anonymous && name == "" {
			inner, _ := w.object(field.Type)["properties"].(jsonSchema)
			maps.Copy(properties, inner)
			continue
		}
		name = cmp.Or(name, lowerCamel(field.Name))
		properties[name] = w.field(t, field)
		if field.Tag.Get("required") != "" {
			required = append(required, name)
		}
	}
	if required != nil {
		object["required"] = required
	}
	return object
}

func (w *schemaWriter) field(parent reflect.Type, field reflect.StructField) jsonSchema {
	if why := field.Tag.Get("unused"); why != "" {
		return jsonSchema{"x-unused": why}
	}
	var keywords jsonSchema
	check(yaml.Unmarshal([]byte("{"+field.Tag.Get("schema")+"}"), &keywords), "the tag of "+field.Name)
	schema := extended(w.of(field.Type), keywords)
	// Within Kubernetes' own types, an empty value can mean something: emptyDir: {} does.
	kind := field.Type.Kind()
	collection := kind == reflect.Slice || kind == reflect.Map || kind == reflect.Struct && isForeign(field.Type)
	if collection && !isForeign(parent) {
		return orEmpty(schema)
	}
	return schema
}

// lowerCamel puts the first word of a Go name in lower case, as in nodeSelector, dnsConfig and qps.
func lowerCamel(name string) string {
	end := len(name)
	if lower := strings.IndexFunc(name, unicode.IsLower); lower >= 0 {
		end = max(lower-1, 1)
	}
	return strings.ToLower(name[:end]) + name[end:]
}

// isForeign reports whether a type is Kubernetes' or Ray's, and not the charts' own.
func isForeign(t reflect.Type) bool {
	return t.PkgPath() != "" && t.PkgPath() != reflect.TypeFor[schemaWriter]().PkgPath()
}

// extended adds keywords to a schema that was just made.
func extended(schema, keywords jsonSchema) jsonSchema {
	maps.Copy(schema, keywords)
	return schema
}
