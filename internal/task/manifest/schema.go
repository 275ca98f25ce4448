package manifest

import (
	"cmp"
	"context"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// applySchema defaults, checks and prunes the object with the API server's own packages, under strict
// field validation. Their errors may quote a secret, so explain.go words each of them anew.
func (o *Object) applySchema(schema *compiledSchema) {
	o.Content = o.Written()
	root := &node{value: o.Content, outline: o.root.outline, schema: schema.openAPI}
	defaulting.PruneNonNullableNullsWithoutDefaults(o.Content, schema.structural)
	defaulting.Default(o.Content, schema.structural)

	// A new object's status is searched for unknown fields, and then dropped unchecked.
	statusOnly := map[string]any{"status": o.Content["status"]}
	delete(o.Content, "status")
	// Values of the wrong type go first, or else each of their fields would be called unknown.
	o.checkValue(root)
	o.pruneUnknown(root, o.Content, schema)
	o.pruneUnknown(root, statusOnly, schema)

	for _, err := range firstErrors(listtype.ValidateListSetsAndMaps(nil, schema.structural, o.Content)) {
		// An item that was dropped has been reported already.
		if item, _ := root.find(err.Field); item.value != nil {
			o.refuse(explainRepeat(item, err.BadValue))
		}
	}
	broken, _ := schema.rules.Validate(context.Background(), nil, schema.structural, o.Content, nil, celconfig.RuntimeCELCostBudget)
	for _, err := range firstErrors(broken) {
		at, _ := root.find(err.Field)
		o.refuse(at, err.Detail)
	}
}

func (o *Object) refuse(at *node, message string) {
	o.incomplete = true
	o.Problems.add(Problem{
		File: o.File, Line: at.line, Severity: Error, Source: Schema, Object: o.String(), Field: pathText(at.path), Message: message,
	})
}

// firstErrors returns as many errors as can be listed, and the same ones on every run.
func firstErrors(errs field.ErrorList) field.ErrorList {
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Field, b.Field) })
	return errs[:min(len(errs), MaxProblems)]
}

// checkValue validates a value and all that it holds, and says whether to keep it. It hands the validator
// one value at a time: given a whole object, that takes quadratic time in the number of errors.
func (o *Object) checkValue(n *node) (keep bool) {
	if len(n.schema.Type) == 0 {
		return true
	}
	if o.Problems.full(Error) {
		o.incomplete = true
		return false
	}
	errs := violations(n.value, n.schema)
	if hasWrongType(n.value, n.schema, errs) {
		o.refuse(n, explainType(n.value, n.schema))
		return false
	}
	for _, err := range errs {
		o.refuse(explainViolation(n, err))
	}
	for _, key := range sortedKeys(n.mapping()) {
		if !o.checkValue(n.child(key)) {
			delete(n.mapping(), key)
		}
	}
	for i := range n.list() {
		if !o.checkValue(n.item(i)) {
			n.list()[i] = nil
		}
	}
	// Decoding would report a malformed quantity a second time.
	return len(errs) == 0 || !isIntOrString(n.schema)
}

// violations returns the validator's errors for a value itself, and none for what it holds.
func violations(value any, schema *spec.Schema) []error {
	shallow := *schema
	shallow.Properties, shallow.AdditionalProperties, shallow.Items = nil, nil, nil
	if !schema.Type.Contains("string") {
		// Only recent API servers check that a number fits a format such as int32. Decoding reports it for all.
		shallow.Format = ""
	}
	return validation.NewSchemaValidatorFromOpenAPI(&shallow).Validate(value).Errors
}

// pruneUnknown removes the unknown fields from content, which is all or part of root's value.
func (o *Object) pruneUnknown(root *node, content map[string]any, schema *compiledSchema) {
	options := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	// As a resource's root, the object's metadata would be skipped.
	paths := pruning.PruneWithOptions(content, schema.structural, false, options)
	for _, path := range paths[:min(len(paths), MaxProblems)] {
		unknown, key := root.find(path)
		mapping := cmp.Or(unknown.parent, root)
		advice, meant := adviseOnUnknown(mapping, key)
		if meant != "" && mapping.fields[meant] == nil {
			// A misspelt field is one mistake, so it is not also reported as missing.
			missing := pathText(mapping.child(meant).path)
			o.Problems = slices.DeleteFunc(o.Problems, func(p Problem) bool { return p.Source == Schema && p.Field == missing })
		}
		unknown.path = mapping.path.Child(redact.Key(key))
		o.refuse(unknown, "unknown field; "+advice)
	}
}
