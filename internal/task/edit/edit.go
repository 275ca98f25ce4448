// Package edit creates or changes one Ray object from a text that a person has typed. It says first what that would do.
package edit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/task/preview"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// file is what the problems call the text.
const file = "manifest"

// Open returns the part of an object that a person writes, and the base from which Change tells what was edited.
func Open(object *unstructured.Unstructured) (text, base string) {
	written := object.DeepCopy()
	annotations := written.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || annotation.Of(key).Written
	})
	if written.SetAnnotations(nil); len(annotations) > 0 {
		written.SetAnnotations(annotations)
	}
	fields := editable(written.Object)
	encoded, _ := json.Marshal(opened{string(object.GetUID()), fields}) // It was decoded from JSON.
	return asYAML(fields) + "\n", string(encoded)
}

type opened struct {
	UID    string         `json:"uid"`
	Fields map[string]any `json:"fields"`
}

// editable leaves out what the API server and the controllers write.
func editable(object map[string]any) map[string]any {
	fields := runtime.DeepCopyJSON(object)
	delete(fields, "status")
	fields["apiVersion"] = rayv1.GroupVersion.String() // The older version has the same fields.
	for _, key := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
		"managedFields", "ownerReferences", "finalizers",
	} {
		unstructured.RemoveNestedField(fields, "metadata", key)
	}
	return fields
}

// Review is the verdict on a text.
type Review struct {
	Problems manifest.Problems
	// Conflicts and Outcome are set only if the text is valid.
	Conflicts []Conflict
	Outcome   *preview.Outcome
	// Object is what Apply sends, and afterwards what the API server has stored.
	Object *unstructured.Unstructured

	text   string
	source *manifest.Object
	// live is nil for a new object.
	live *unstructured.Unstructured
}

// Check applies the rules of validate to a text, with no cluster.
func Check(settings preview.Settings, text string) *Review {
	in := manifest.Parse(file, []byte(text))
	r := &Review{text: text, Problems: in.Check(settings.Options).Problems}
	switch count := len(in.Objects) + in.Skipped; {
	case in.Problems.Count(manifest.Error) > 0:
	case count != 1 || len(in.Objects) != 1:
		r.refuse("", fmt.Sprintf("the text holds %d objects, %d of them Ray's: give just one %s, and create any others with kubectl",
			count, len(in.Objects), strings.Join(manifest.Kinds(), ", ")))
	default:
		r.source = in.Objects[0]
	}
	return r
}

func (r *Review) refuse(field, message string) {
	problem := manifest.Problem{File: file, Severity: manifest.Error, Field: field, Message: message}
	if r.source != nil {
		problem.Line = r.source.Line(field)
	}
	r.Problems = append(r.Problems, problem)
}

// CheckNew is Check for a new object. It refuses a copy from the history, until each value that was taken out of that has
// been written again.
func CheckNew(settings preview.Settings, text string) *Review {
	r := Check(settings, text)
	for i, line := range strings.Split(r.text, "\n") {
		if strings.Contains(line, redact.Removed) && len(r.Problems) < manifest.MaxProblems {
			message := "the history has not kept this value: write it in place of " + redact.Removed
			r.Problems = append(r.Problems, manifest.Problem{File: file, Line: i + 1, Severity: manifest.Error, Message: message})
		}
	}
	return r
}

// Valid reports whether nothing stands against Apply.
func (r *Review) Valid() bool {
	return r.Problems.Count(manifest.Error) == 0 && (r.Outcome == nil || r.Outcome.Effect != preview.Refused)
}

// Digest changes whenever the text does, or what it would lead to. So a person can be held to what was shown.
func (r *Review) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %v", r.text, r.Conflicts, r.Outcome)))
}

// New reviews a text as a new object, in the namespace that it names or else in this one. It writes nothing.
func New(ctx context.Context, differ preview.Differ, text, namespace string) (*Review, error) {
	r := CheckNew(differ.Settings, text)
	if !r.Valid() {
		return r, nil
	}
	r.Object, _ = r.source.InNamespace(editable(r.source.Written()), namespace, false) // Only an explicit namespace can clash.
	if r.Object.GetNamespace() == "" {
		r.refuse("metadata.namespace", "is missing: name the namespace")
		return r, nil
	}
	outcome, err := differ.Edit(ctx, nil, r.Object)
	if apierrors.IsAlreadyExists(err) {
		r.refuse("metadata.name", fmt.Sprintf("a %s of this name exists in namespace %s: choose another",
			r.Object.GetKind(), r.Object.GetNamespace()))
		return r, nil
	}
	r.Outcome = &outcome
	return r, err
}

// Change reviews a text as an edit of what Open gave. Whatever others have changed meanwhile is kept, unless the text
// changes it too. It writes nothing.
func Change(ctx context.Context, differ preview.Differ, text, base string) (*Review, error) {
	var before opened
	if err := json.Unmarshal([]byte(base), &before); err != nil || before.Fields == nil {
		return nil, errors.New("the edit does not say what it began with: copy the text, and open the editor again")
	}
	was, r := &unstructured.Unstructured{Object: before.Fields}, Check(differ.Settings, text)
	if !r.Valid() {
		return r, nil
	}
	mine, _ := r.source.InNamespace(editable(r.source.Written()), was.GetNamespace(), false)
	if mine.GetKind() != was.GetKind() || client.ObjectKeyFromObject(mine) != client.ObjectKeyFromObject(was) {
		r.refuse("metadata.name", fmt.Sprintf("an edit cannot change the kind, the name or the namespace: keep %s %s in %s",
			was.GetKind(), was.GetName(), was.GetNamespace()))
		return r, nil
	}
	r.live = was.NewEmptyInstance().(*unstructured.Unstructured)
	if err := differ.Client.Get(ctx, client.ObjectKeyFromObject(was), r.live); client.IgnoreNotFound(err) != nil {
		return nil, err
	} else if string(r.live.GetUID()) != before.UID {
		r.refuse("metadata.name", "the object has been deleted since the editor was opened: copy the text, and create it anew")
		return r, nil
	}
	// Taking out all annotations means those that were shown.
	if mine.GetAnnotations() == nil && r.live.GetAnnotations() != nil {
		mine.SetAnnotations(map[string]string{})
	}
	var m merger
	r.Object = &unstructured.Unstructured{Object: m.merge("", was.Object, mine.Object, r.live.DeepCopy().Object).(map[string]any)}
	outcome, err := differ.Edit(ctx, r.live, r.Object)
	r.Conflicts, r.Outcome = m.conflicts, &outcome
	return r, err
}

// Apply stores the object of a valid review. An edit fails with a conflict if the object has changed since the review.
func (r *Review) Apply(ctx context.Context, c client.Client) error {
	secrets, strict := redact.Of(r.Object.Object), client.FieldValidation("Strict")
	if r.live == nil {
		return secrets.Error(c.Create(ctx, r.Object, strict))
	}
	return secrets.Error(c.Patch(ctx, r.Object, client.MergeFromWithOptions(r.live, client.MergeFromWithOptimisticLock{}), strict))
}
