package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// explainViolation gives the place, the cause and the fix for an error of the schema validator.
// It words the kinds of constraint that the CRDs have, and passes on the validator's words for any other.
func explainViolation(n *node, err error) (at *node, message string) {
	schema, quoted := n.schema, short(n.text())
	switch code := codeOf(err); {
	case code == openapierrors.RequiredFailCode:
		violation, _ := errors.AsType[*openapierrors.Validation](err)
		missing := n.child(strings.TrimPrefix(violation.Name, "."))
		return missing, "is required; set it to " + expected(missing.schema)
	case code == openapierrors.EnumFailCode:
		return n, fmt.Sprintf("%q is not allowed; %s", quoted, choose(n.text(), choices(schema)))
	case code == openapierrors.PatternFailCode && isIntOrString(schema):
		return n, fmt.Sprintf("%q is not a quantity; write it like 500m, 2 or 4Gi", quoted)
	case code == openapierrors.InvalidTypeCode && schema.Format == "date-time":
		return n, fmt.Sprintf("%q is not a time; write it like 2026-01-31T09:00:00Z", quoted)
	case code == openapierrors.MinFailCode:
		return n, fmt.Sprintf("%v is too small; give at least %.0f", n.value, *schema.Minimum)
	case code == openapierrors.TooShortFailCode:
		return n, fmt.Sprintf("has %d characters; give at least %d", utf8.RuneCountInString(n.text()), *schema.MinLength)
	case code == openapierrors.MinItemsFailCode:
		return n, fmt.Sprintf("has %d items; give at least %d", len(n.list()), *schema.MinItems)
	}
	// The validator's words start with an empty path.
	return n, short(strings.TrimPrefix(err.Error(), " in body "))
}

func codeOf(err error) int32 {
	if violation, ok := errors.AsType[*openapierrors.Validation](err); ok {
		return violation.Code()
	}
	return 0
}

// hasWrongType reads the violations of a value.
func hasWrongType(value any, schema *spec.Schema, errs []error) bool {
	switch value.(type) {
	case string:
		// The validator gives a string in the wrong format the code of a wrong type.
		return !schema.Type.Contains("string")
	case []any:
		// The validator admits a list in place of a time, which the operator cannot read.
		return !schema.Type.Contains("array")
	}
	return slices.ContainsFunc(errs, func(err error) bool { return codeOf(err) == openapierrors.InvalidTypeCode })
}

// explainType never quotes the value, which could be a password.
func explainType(value any, schema *spec.Schema) string {
	is, fix := "a number", scalarFix(value, schema)
	switch value.(type) {
	case nil:
		is, fix = "empty", "fill it in or remove it"
	case string:
		is = "a string"
	case bool:
		is = "read as a boolean"
	case []any:
		is, fix = "a list", "give one value"
		if schema.Type[0] == "object" {
			fix = `write key: value lines, without "- "`
		}
	case map[string]any:
		is, fix = "a mapping", "check the indentation"
		switch schema.Type[0] {
		case "array":
			fix = `start each item with "- "`
		case "string":
			fix = "put it in quotes, or a | after the key to make a block of text"
		}
	}
	return fmt.Sprintf("is %s, but must be %s; %s", is, expected(schema), fix)
}

func scalarFix(value any, schema *spec.Schema) string {
	switch {
	case value == "":
		return "change the value"
	case schema.Type.Contains("string"):
		return "put it in quotes"
	case schema.Type.Contains("array"):
		return "put it in [brackets]"
	case schema.Type.Contains("object"):
		return "write key: value lines under it, with a space after each colon"
	}
	if text, isText := value.(string); isText {
		unquoted, err := readAsKubectl(short(text))
		if err == nil && !hasWrongType(unquoted, schema, violations(unquoted, schema)) {
			return "remove the quotes"
		}
	}
	return "change the value"
}

// explainRepeat words a list's repeated item. id is what must be unique: the item, or its keys.
func explainRepeat(item *node, id any) (at *node, message string) {
	list := item.parent
	first := slices.IndexFunc(list.list(), func(other any) bool { return hasID(other, id) })
	text, _ := json.Marshal(id)
	repeats := fmt.Sprintf("repeats %s from line %d", short(string(text)), list.item(max(first, 0)).line)
	if keys, _ := list.schema.Extensions.GetStringSlice("x-kubernetes-list-map-keys"); len(keys) == 1 {
		return item.child(keys[0]), fmt.Sprintf("%s; give each its own %s, or keep one of them", repeats, keys[0])
	}
	return item, repeats + "; keep one of them"
}

func hasID(item, id any) bool {
	keys, isKeyed := id.(map[string]any)
	if !isKeyed {
		return reflect.DeepEqual(item, id)
	}
	fields, _ := item.(map[string]any)
	for key, value := range keys {
		if !reflect.DeepEqual(fields[key], value) {
			return false
		}
	}
	return true
}

var typeNames = map[string]string{
	"object": "a mapping", "array": "a list", "string": "a string",
	"integer": "a whole number", "number": "a number", "boolean": "true or false",
}

// expected describes the values that a schema admits.
func expected(schema *spec.Schema) string {
	switch {
	case len(schema.Enum) > 0:
		return "one of " + strings.Join(choices(schema), ", ")
	case len(schema.Required) > 0:
		return "a mapping with " + strings.Join(schema.Required, " and ")
	}
	var names []string
	for _, name := range schema.Type {
		names = append(names, typeNames[name])
	}
	return strings.Join(names, " or ")
}

func choices(schema *spec.Schema) (allowed []string) {
	for _, choice := range schema.Enum {
		allowed = append(allowed, fmt.Sprint(choice))
	}
	return allowed
}

func isIntOrString(schema *spec.Schema) bool {
	return schema.Type.Contains("integer") && schema.Type.Contains("string")
}
