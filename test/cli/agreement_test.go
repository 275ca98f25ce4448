package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

type crdSchema = apiextensionsv1.JSONSchemaProps

// admission returns an object as it would be stored, or why it is refused.
type admission func(sent []byte) (stored map[string]any, refusal error)

// agree demands that validate refuses what admit does, and fills in the same defaults.
func agree(t *testing.T, what string, text []byte, admit admission) (accepted bool) {
	t.Helper()
	sent, err := yaml.YAMLToJSON(text)
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	stored, refusal := admit(sent)
	object := manifest.Parse("file", text).Objects[0]
	ours := slices.DeleteFunc(object.Problems, func(p manifest.Problem) bool { return p.Source == manifest.Operator }).Err()
	if (ours == nil) != (refusal == nil) {
		t.Errorf("%s:\n  validate: %v\n  API server: %v", what, ours, refusal)
	} else if diff := cmp.Diff(stored["spec"], object.Content["spec"]); refusal == nil && diff != "" {
		t.Errorf("%s: the spec differs (-API server +validate):\n%s", what, diff)
	}
	return refusal == nil
}

// TestValidateAgreesWithTheLibrary gives every trial to the API server's packages as a whole object,
// where validate gives them one value at a time.
func TestValidateAgreesWithTheLibrary(t *testing.T) {
	t.Parallel()
	verdicts, tried := map[bool]int{}, map[string]bool{}
	for _, kind := range manifest.Kinds() {
		schema := schemaOf(kind)
		admit := inProcess(t, schema)
		eachTrial(kind, schema, tried, func(what string, text []byte) { verdicts[agree(t, what, text, admit)]++ })
	}
	if verdicts[true] < 200 || verdicts[false] < 200 {
		t.Errorf("%d objects were accepted and %d refused: want many of each", verdicts[true], verdicts[false])
	}
}

// TestValidateAgreesWithTheAPIServer gives a real server a sample of the trials, the examples, and the
// cases of metadata, status and YAML that the packages do not judge.
func TestValidateAgreesWithTheAPIServer(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an API server")
	}
	t.Parallel()
	check(t, startAPIServer())
	const sampleEvery = 23
	trials, tried := 0, map[string]bool{}
	for _, kind := range manifest.Kinds() {
		eachTrial(kind, schemaOf(kind), tried, func(what string, text []byte) {
			trials++
			if trials%sampleEvery == 0 {
				agree(t, what, text, dryRun(t, kind, "v1"))
			}
		})
	}
	for _, rest := range outsideTheSchema {
		for _, version := range []string{"v1", "v1alpha1"} {
			agree(t, rest, fmt.Appendf(nil, "apiVersion: ray.io/%s\nkind: RayJob\n%s", version, rest), dryRun(t, "RayJob", version))
		}
	}
	examples, _ := filepath.Glob("../../examples/ray*.yaml")
	for _, file := range examples {
		text, err := os.ReadFile(file)
		check(t, err)
		for _, object := range manifest.Parse(file, text).Objects {
			agree(t, file, mustJSON(object.Written()), dryRun(t, object.Kind, object.Version))
		}
	}
}

var outsideTheSchema = []string{
	"",
	"metadata: {}",
	"metadata: []",
	"metadata: {generateName: a-}",
	"metadata: {name: A}",
	"metadata: {name: a.b}",
	"metadata: {name: 1}",
	"metadata: {name: a, label: {}}",
	"metadata: {name: a, labels: {a: 1}}",
	"metadata: {name: a, labels: {a: yes}}",
	"metadata: {name: a, labels: {a: 'yes'}}",
	"metadata: {name: a, labels: {a: b c}}",
	"metadata: {name: a, labels: {a: 2026-01-02}}",
	"metadata: {name: a, annotations: {a b: c}}",
	"metadata: {name: a, creationTimestamp: null}",
	"metadata: {name: a, creationTimestamp: soon}",
	"metadata: {name: a, finalizers: [a b]}",
	"metadata: {name: a, ownerReferences: [{name: b}]}",
	"metadata: {name: a}\nspecs: {}",
	"metadata: {name: a}\nstatus: {jobId: 1}",
	"metadata: {name: a}\nstatus: {other: 1}",
	"metadata: {name: a}\nspec: {suspend: on, backoffLimit: 010, activeDeadlineSeconds: 1_000}",
	"metadata: {name: a}\nspec: {ttlSecondsAfterFinished: 2.0, entrypointNumCpus: 1e3}",
	"metadata: {name: a}\nspec: {metadata: {y: a, 0x10: b, 1.50: c, at: 12:30:45}}",
	"metadata: {name: a}\nspec: {clusterSelector: &a {k: one}, metadata: {k: two, <<: *a}}",
	"metadata: {name: a}\nspec: {clusterSelector: &a {k: one}, metadata: {<<: [*a, {k: two, l: two}], l: three}}",
}

func dryRun(t *testing.T, kind, version string) admission {
	return func(sent []byte) (stored map[string]any, _ error) {
		answer := admin.RESTClient().Post().AbsPath("/apis/ray.io", version, "namespaces/default", strings.ToLower(kind)+"s").
			Param("dryRun", "All").Param("fieldValidation", "Strict").SetHeader("Content-Type", "application/json").
			Body(sent).Do(t.Context())
		body, err := answer.Raw()
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			return nil, answer.Error()
		}
		check(t, err)
		check(t, kjson.Unmarshal(body, &stored))
		return stored, nil
	}
}

// inProcess takes the API server's steps for a new custom resource.
func inProcess(t *testing.T, schema *crdSchema) admission {
	var internal apiextensions.JSONSchemaProps
	check(t, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, &internal, nil))
	structural, err := structuralschema.NewStructural(&internal)
	check(t, err)
	validator, _, err := validation.NewSchemaValidator(&internal)
	check(t, err)
	rules := cel.NewValidator(structural, true, celconfig.PerCallLimit)
	return func(sent []byte) (object map[string]any, _ error) {
		check(t, kjson.Unmarshal(sent, &object))
		options := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
		if unknown := pruning.PruneWithOptions(object, structural, true, options); len(unknown) > 0 {
			return nil, fmt.Errorf("unknown fields %q", unknown)
		}
		defaulting.PruneNonNullableNullsWithoutDefaults(object, structural)
		defaulting.Default(object, structural)
		// validate reports a number that overflows its format as the operator's problem, not the schema's.
		errs := validation.ValidateCustomResource(nil, object, validator).Filter(func(err error) bool {
			return strings.Contains(err.Error(), "Checked value must be")
		})
		errs = append(errs, listtype.ValidateListSetsAndMaps(nil, structural, object)...)
		if len(errs) == 0 {
			errs, _ = rules.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
		}
		return object, errs.ToAggregate()
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func schemaOf(kind string) *crdSchema {
	return manifest.CRD(kind).Spec.Versions[0].Schema.OpenAPIV3Schema
}

// eachTrial makes objects with right and wrong values in one field of each shape that the CRD has, so a
// new constraint is tried with no change here.
func eachTrial(kind string, schema *crdSchema, tried map[string]bool, try func(what string, text []byte)) {
	eachShape(schema.Properties["spec"], kind+".spec", tried, func(what string, spec any) {
		try(what, mustJSON(map[string]any{"apiVersion": "ray.io/v1", "kind": kind, "metadata": map[string]any{"name": "a"}, "spec": spec}))
	})
}

// eachShape calls try with values of s that vary in one field, for each shape of field not yet tried.
func eachShape(s crdSchema, path string, tried map[string]bool, try func(what string, value any)) {
	shape := s
	shape.Description, shape.Properties, shape.Items, shape.AdditionalProperties, shape.Required = "", nil, nil, nil, nil
	if key := fmt.Sprint(string(mustJSON(shape)), len(s.Required), s.AdditionalProperties != nil); !tried[key] {
		tried[key] = true
		for _, value := range trialValues(s) {
			try(fmt.Sprintf("%s = %.200s", path, mustJSON(value)), value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		eachShape(s.Properties[name], path+"."+name, tried, func(what string, value any) {
			around := leastValue(s).(map[string]any)
			around[name] = value
			try(what, around)
		})
	}
	if s.Items != nil {
		eachShape(*s.Items.Schema, path+"[0]", tried, func(what string, value any) { try(what, []any{value}) })
	}
	if s.AdditionalProperties != nil {
		eachShape(*s.AdditionalProperties.Schema, path+"[k]", tried, func(what string, value any) {
			try(what, map[string]any{"k": value})
		})
	}
}

func trialValues(s crdSchema) []any {
	values := []any{leastValue(s), nil, "", "x", "4Gi", "4GB", -1, 1 << 40, 1.5, true, map[string]any{}, map[string]any{"other": nil}}
	// The API server admits a list in place of a time. The operator cannot read that, so validate refuses it.
	if s.Format != "date-time" {
		values = append(values, []any{}, []any{nil})
	}
	for _, choice := range s.Enum {
		values = append(values, json.RawMessage(choice.Raw))
	}
	for _, bound := range []*float64{s.Minimum, s.Maximum} {
		if bound != nil {
			values = append(values, *bound-1, *bound, *bound+1)
		}
	}
	if s.MaxLength != nil {
		values = append(values, strings.Repeat("a", int(*s.MaxLength)), strings.Repeat("a", int(*s.MaxLength)+1))
	}
	if s.Items != nil {
		for _, n := range []*int64{new(int64(2)), s.MaxItems} {
			if n != nil {
				item := []any{leastValue(*s.Items.Schema)}
				values = append(values, slices.Repeat(item, int(*n)), slices.Repeat(item, int(*n)+1))
			}
		}
	}
	if len(s.XValidations) > 0 {
		values = append(values, "ray.io/kuberay-operator", "kueue.x-k8s.io/multikueue")
		// Every combination of the fields, for the rules on which go together.
		names := slices.Sorted(maps.Keys(s.Properties))
		for chosen := range 1 << len(names) {
			fields := map[string]any{}
			for i, name := range names {
				if chosen>>i&1 == 1 {
					fields[name] = leastValue(s.Properties[name])
				}
			}
			values = append(values, fields)
		}
	}
	return values
}

// leastValue returns a small value that s admits.
func leastValue(s crdSchema) any {
	switch {
	case len(s.Enum) > 0:
		return json.RawMessage(s.Enum[0].Raw)
	case s.Format == "date-time":
		return "2026-01-02T03:04:05Z"
	case s.Type == "string":
		return "a"
	case s.Type == "boolean":
		return false
	case s.Type == "array":
		return []any{leastValue(*s.Items.Schema)}
	case s.Type == "object":
		fields := map[string]any{}
		for name, inner := range s.Properties {
			if slices.Contains(s.Required, name) || len(s.XValidations) > 0 && (name == "deletionRules" || name == "jobStatus") {
				fields[name] = leastValue(inner)
			}
		}
		return fields
	case s.Minimum != nil:
		return *s.Minimum
	}
	return 1
}

func mustJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
