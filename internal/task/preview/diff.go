package preview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// Differ predicts what kubectl apply would do. Its only writes are dry runs.
type Differ struct {
	Settings
	Client client.Client
	// ServerSide and ForceConflicts are kubectl's flags.
	ServerSide, ForceConflicts bool
	Now                        time.Time
}

// Diff returns what applying a manifest, which has its namespace, would do.
// The API server's refusals quote values, so the manifest's secrets are taken out of the result.
func (d Differ) Diff(ctx context.Context, manifest *unstructured.Unstructured) (Outcome, error) {
	outcome, err := d.diff(ctx, manifest)
	known := redact.Of(manifest.Object)
	known.Fields(&outcome)
	return outcome, known.Error(err)
}

func (d Differ) diff(ctx context.Context, manifest *unstructured.Unstructured) (Outcome, error) {
	manifest = manifest.DeepCopy()
	manifest.SetAPIVersion(rayv1.GroupVersion.String()) // The older version has the same fields.
	outcome := Outcome{Kind: manifest.GetKind(), Namespace: manifest.GetNamespace(), Name: manifest.GetName(), Effect: Nothing}
	live := manifest.NewEmptyInstance().(*unstructured.Unstructured)
	if outcome.Name == "" {
		outcome.Name, live = manifest.GetGenerateName(), nil
		outcome.Notes = []string{"it has no name, so it takes kubectl create, not apply"}
	} else if err := d.Client.Get(ctx, client.ObjectKeyFromObject(manifest), live); apierrors.IsNotFound(err) {
		live = nil
	} else if err != nil {
		return outcome, err
	}
	applied, err := d.dryRun(ctx, manifest, live)
	stored := err == nil
	outcome, err = d.judge(ctx, outcome, edit{live, applied}, err)
	if live != nil && stored && err == nil {
		outcome.Notes = append(outcome.Notes, groupsLeftOver(manifest, applied)...)
	}
	return outcome, err
}

// Edit returns what it would do to put edited in the place of live, as kubectl edit does, or with a nil live to create it.
// A name that is taken is an error.
func (d Differ) Edit(ctx context.Context, live, edited *unstructured.Unstructured) (Outcome, error) {
	applied, strict := edited.DeepCopy(), client.FieldValidation("Strict")
	var err error
	if live == nil {
		err = d.Client.Create(ctx, applied, client.DryRunAll, strict)
	} else {
		err = d.Client.Patch(ctx, applied, client.MergeFrom(live), client.DryRunAll, strict)
	}
	outcome := Outcome{Kind: edited.GetKind(), Namespace: edited.GetNamespace(), Name: edited.GetName(), Effect: Nothing}
	outcome, err = d.judge(ctx, outcome, edit{live, applied}, err)
	outcome.Notes = slices.DeleteFunc(outcome.Notes, func(note string) bool { return note == noteNotApplied })
	known := redact.Of(edited.Object)
	known.Fields(&outcome)
	return outcome, known.Error(err)
}

// judge completes an outcome from the result of a dry run, which may have failed.
func (d Differ) judge(ctx context.Context, outcome Outcome, e edit, err error) (Outcome, error) {
	switch {
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " resource \""):
		return outcome, fmt.Errorf("%w. As with kubectl diff, a dry run takes the right to make the change", err)
	case isRefusal(err):
		outcome.Changes = []Change{{Effect: Refused, Message: "the API server refuses it: " + err.Error(), Fields: causesOf(err)}}
		err = nil
	case err != nil:
		return outcome, err
	case e.live == nil:
		outcome.Changes, err = d.creation(e.applied)
	default:
		outcome.Changes, outcome.Notes, err = d.update(ctx, e)
	}
	if len(outcome.Changes) > 0 {
		outcome.Effect = outcome.Changes[0].Effect
	}
	return outcome, err
}

func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) ||
		apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

// dryRun sends kubectl's own request, so that defaults, webhooks and the server's rules all apply.
func (d Differ) dryRun(ctx context.Context, manifest, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	applied, strict := manifest.DeepCopy(), client.FieldValidation("Strict")
	if !d.ServerSide {
		recordLastApplied(applied)
	}
	modified := encode(applied)
	switch {
	case d.ServerSide && manifest.GetName() != "":
		options := []client.PatchOption{client.DryRunAll, strict, client.FieldOwner("kubectl")}
		if d.ForceConflicts {
			options = append(options, client.ForceOwnership)
		}
		return applied, d.Client.Patch(ctx, applied, client.RawPatch(types.ApplyPatchType, modified), options...)
	case live == nil:
		applied.SetResourceVersion("")
		return applied, d.Client.Create(ctx, applied, client.DryRunAll, strict)
	}
	lastApplied := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(lastApplied), modified, encode(live))
	if err != nil {
		return nil, fmt.Errorf("merging the file with the annotation %s: %w", corev1.LastAppliedConfigAnnotation, err)
	}
	return applied, d.Client.Patch(ctx, applied, client.RawPatch(types.MergePatchType, patch), client.DryRunAll, strict)
}

// recordLastApplied adds kubectl's annotation. Without it, a file with no annotations would remove everybody's.
func recordLastApplied(u *unstructured.Unstructured) {
	annotations := map[string]string{}
	maps.Copy(annotations, u.GetAnnotations())
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	u.SetAnnotations(annotations)
	annotations[corev1.LastAppliedConfigAnnotation] = string(encode(u))
	u.SetAnnotations(annotations)
}

func encode(u *unstructured.Unstructured) []byte {
	text, _ := u.MarshalJSON() // It was read from JSON.
	return text
}

func causesOf(err error) (fields []string) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if cause.Field != "" && cause.Field != "<nil>" {
				fields = append(fields, redact.Text(strings.TrimPrefix(cause.Field, ".")))
			}
		}
	}
	return fields
}

func (d Differ) creation(applied *unstructured.Unstructured) ([]Change, error) {
	created := []Change{{Effect: Create, Message: "it does not exist yet"}}
	if managedElsewhere(applied.Object["spec"]) != "" {
		return created, nil
	}
	predict, err := d.predictor(applied, observation{})
	if err != nil {
		return nil, err
	}
	if changes, err := predict(applied.Object); err != nil || refuses(changes) {
		return changes, err
	}
	return created, nil
}

func (d Differ) update(ctx context.Context, e edit) (changes []Change, notes []string, err error) {
	fields := e.fields()
	if len(fields) == 0 {
		return nil, nil, nil
	}
	if manager := managedElsewhere(e.applied.Object["spec"]); manager != "" {
		return []Change{{Effect: UpdateInPlace, Message: "stored for " + manager + ", which manages it", Fields: fields}}, nil, nil
	}
	if e.live.GetDeletionTimestamp() != nil {
		return []Change{{Effect: Nothing, Message: "it is being deleted: apply again once it has gone", Fields: fields}}, nil, nil
	}
	seen, err := d.observe(ctx, e.live)
	if err != nil {
		return nil, nil, err
	}
	predict, err := d.predictor(e.live, seen)
	if err != nil {
		return nil, nil, err
	}
	changes, err = explain(e, predict)
	return changes, notesOn(e.live), err
}

func managedElsewhere(spec any) string {
	fields, _ := spec.(map[string]any)
	if manager, found := fields["managedBy"].(string); found && !rayv1.ManagedHere(&manager) {
		return manager
	}
	return ""
}

const noteNotApplied = "it was not made by kubectl apply, so fields that the file leaves out stay, except within lists"

func notesOn(live *unstructured.Unstructured) (notes []string) {
	byServer := slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Operation == "Apply" })
	if _, applied := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; !applied && !byServer {
		notes = append(notes, noteNotApplied)
	}
	reported := condition(live, rayv1.ConditionReady) != nil || live.GetAnnotations()[rayv1.AnnotationInherited] != ""
	if !reported && live.GetKind() != kindCronJob {
		notes = append(notes, "raykeeper has not reported on it: if KubeRay still runs it, what happens may differ")
	}
	return notes
}

func condition(u *unstructured.Unstructured, kind string) map[string]any {
	conditions, _, _ := unstructured.NestedSlice(u.Object, "status", "conditions")
	for _, item := range conditions {
		if fields, _ := item.(map[string]any); fields["type"] == kind {
			return fields
		}
	}
	return nil
}
