package controller

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// edit is one step of a JSON patch. Tests write manifests and not Go types, as users do, and so
// can hold values that the types cannot.
type edit struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// set writes a field, making its parents as needed. In a list it inserts, and "-" is the end.
func set(path string, value any) edit { return edit{"add", path, value} }
func remove(path string) edit         { return edit{Op: "remove", Path: path} }

func nameIs(name string) edit   { return set("/metadata/name", name) }
func ownerIs(owner object) edit { return set("/metadata/ownerReferences", owner.ownerReference()) }

func annotate(key, value string) edit { return set(annotation(key), value) }
func annotation(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}

func label(key string) string { return "/metadata/labels/" + strings.ReplaceAll(key, "/", "~1") }

// inline is a value written in YAML.
type inline string

func (y inline) MarshalJSON() ([]byte, error) { return yaml.YAMLToJSON([]byte(y)) }

// object is a handle on one object of the scene's namespace.
type object struct {
	s    *scene
	kind schema.GroupVersionKind
	name string
}

func (s *scene) object(apiVersion, kind, name string) object {
	return object{s, schema.FromAPIVersionAndKind(apiVersion, kind), name}
}

func (s *scene) manifest(file string) inline {
	s.Helper()
	text, err := os.ReadFile(file)
	s.must(err)
	return inline(text)
}

func (s *scene) edited(manifest any, edits []edit) *unstructured.Unstructured {
	s.Helper()
	document, err := json.Marshal(manifest)
	s.must(err)
	steps, err := json.Marshal(edits)
	s.must(err)
	patch, err := jsonpatch.DecodePatch(steps)
	s.must(err)
	document, err = patch.ApplyWithOptions(document, &jsonpatch.ApplyOptions{EnsurePathExistsOnAdd: true})
	s.must(err)
	u := &unstructured.Unstructured{}
	s.must(u.UnmarshalJSON(document))
	return u
}

func (s *scene) create(manifest inline, edits ...edit) object {
	s.Helper()
	u := s.edited(manifest, edits)
	s.must(s.client.Create(s.Context(), u, client.FieldValidation(metav1.FieldValidationStrict)))
	return object{s, u.GroupVersionKind(), u.GetName()}
}

func (o object) find() (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(o.kind)
	return u, o.s.client.Get(o.s.Context(), client.ObjectKey{Name: o.name}, u)
}

// get waits for the object to exist.
func (o object) get() (u *unstructured.Unstructured) {
	o.s.Helper()
	o.s.eventually(func() (err error) {
		u, err = o.find()
		return err
	})
	return u
}

// read decodes one top-level field, such as "spec".
func (o object) read(field string, into any) {
	o.s.Helper()
	o.s.must(decodeField(o.get(), field, into))
}

func decodeField(u *unstructured.Unstructured, field string, into any) error {
	value, _ := u.Object[field].(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(value, into)
}

func (o object) edit(edits ...edit) {
	o.s.Helper()
	o.s.eventually(func() error {
		err := o.s.client.Update(o.s.Context(), o.s.edited(o.get(), edits), client.FieldValidation(metav1.FieldValidationStrict))
		if !apierrors.IsConflict(err) {
			o.s.must(err)
		}
		return err
	})
}

func (o object) delete(options ...client.DeleteOption) {
	o.s.Helper()
	o.s.must(o.s.client.Delete(o.s.Context(), o.get(), options...))
}

func (o object) waitGone() {
	o.s.Helper()
	o.s.eventually(func() error {
		_, err := o.find()
		if err == nil {
			return fmt.Errorf("%s %s still exists", o.kind.Kind, o.name)
		}
		return client.IgnoreNotFound(err)
	})
}

// ownerReference is what a child of this object carries.
func (o object) ownerReference() []metav1.OwnerReference {
	o.s.Helper()
	return []metav1.OwnerReference{*metav1.NewControllerRef(o.get(), o.kind)}
}

type commonStatus struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

// condition returns nil if the condition is absent.
func (o object) condition(kind string) *metav1.Condition {
	o.s.Helper()
	var status commonStatus
	o.read("status", &status)
	return meta.FindStatusCondition(status.Conditions, kind)
}

// waitCondition waits for a condition about the present spec. An empty reason stands for any.
func (o object) waitCondition(kind string, holds metav1.ConditionStatus, reason string, phrases ...string) *unstructured.Unstructured {
	o.s.Helper()
	var u *unstructured.Unstructured
	o.s.eventually(func() error {
		u = o.get()
		var status commonStatus
		o.s.must(decodeField(u, "status", &status))
		c := meta.FindStatusCondition(status.Conditions, kind)
		if c == nil || status.ObservedGeneration != u.GetGeneration() || c.Status != holds || (reason != "" && c.Reason != reason) ||
			!containsAll(c.Message, phrases) {
			text, _ := yaml.Marshal(status)
			want := fmt.Sprintf("%s=%s %s %q", kind, holds, reason, phrases)
			return fmt.Errorf("%s: want %s at generation %d, got\n%s", o.name, want, u.GetGeneration(), text)
		}
		return nil
	})
	return u
}

func containsAll(text string, phrases []string) bool {
	return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
}

func (o object) waitReady() {
	o.s.Helper()
	o.s.equal("kstatus", o.s.kstatus(o.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, "")), kstatus.CurrentStatus)
}

// waitNotReady waits for a cause to show in the Ready condition and in what `kubectl get` prints.
func (o object) waitNotReady(reason string, phrases ...string) {
	o.s.Helper()
	if o.s.kstatus(o.waitCondition(rayv1.ConditionReady, metav1.ConditionFalse, reason, phrases...)) == kstatus.CurrentStatus {
		o.s.Errorf("kstatus is Current in spite of %s", reason)
	}
	o.s.eventually(func() error {
		if row := o.row(); !strings.Contains(row, reason) {
			return fmt.Errorf("kubectl get does not show %s: %s", reason, row)
		}
		return nil
	})
}

func (s *scene) kstatus(u *unstructured.Unstructured) kstatus.Status {
	s.Helper()
	result, err := kstatus.Compute(u)
	s.must(err)
	return result.Status
}

// row returns the cells that `kubectl get` prints without -o wide.
func (o object) row() string {
	o.s.Helper()
	resource, _ := meta.UnsafeGuessKindToResource(o.kind)
	text, err := adminTyped.RESTClient().Get().
		AbsPath("apis", resource.Group, resource.Version, "namespaces", o.s.namespace, resource.Resource, o.name).
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").DoRaw(o.s.Context())
	o.s.must(err)
	var table metav1.Table
	o.s.must(json.Unmarshal(text, &table))
	var cells []string
	for i, column := range table.ColumnDefinitions {
		if column.Priority == 0 {
			cells = append(cells, fmt.Sprintf("%s=%v", column.Name, table.Rows[0].Cells[i]))
		}
	}
	return strings.Join(cells, ", ")
}
