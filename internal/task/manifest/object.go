package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// Object is one ray.io object of a file.
type Object struct {
	File string
	// Kind is one of Kinds. Version is as written: v1 or v1alpha1.
	Kind, Version string
	// Content is what the API server would store: it has the schema's defaults, and no status.
	// Fields that break the schema are left out. The namespace is empty unless the file gives one.
	Content map[string]any
	// Typed is Content as a *RayCluster, *RayJob, *RayService or *RayCronJob of api/v1.
	Typed client.Object
	// Problems are those of syntax and schema, and the values that Typed cannot hold.
	Problems Problems

	root *node
	// incomplete is set when Content lacks something that was written or is required.
	incomplete bool
}

// Line returns the line of a field, named as field.Path prints it. For a field that is absent, it
// is the line of the nearest one around it. The empty path gives the object's first line.
func (o *Object) Line(path string) int {
	found, _ := o.root.find(path)
	return found.line
}

// Written returns the object as the file has it, without defaults: what kubectl would send.
func (o *Object) Written() map[string]any { return runtime.DeepCopyJSON(o.root.mapping()) }

// String returns Kind/name.
func (o *Object) String() string {
	meta := o.root.child("metadata")
	if name := meta.child("name").text(); name != "" {
		return o.Kind + "/" + short(name)
	}
	if prefix := meta.child("generateName").text(); prefix != "" {
		return o.Kind + "/" + short(prefix) + "*"
	}
	return o.Kind
}

// admit does what the API server does with a new object. It fails if the version is not served.
func (o *Object) admit(syntax Problems) error {
	schema := schemas[o.Kind]()[o.Version]
	if schema == nil {
		return fmt.Errorf("ray.io has no version %q of %s; use ray.io/v1", short(o.Version), o.Kind)
	}
	for _, p := range syntax {
		p.File, p.Object = o.File, o.String()
		o.Problems.add(p)
	}
	o.applySchema(schema())
	// With a full list, the metadata may not have been read.
	metadataIsRead := !o.Problems.full(Error) && !slices.ContainsFunc(o.Problems, func(p Problem) bool {
		return p.Source == Schema && strings.HasPrefix(p.Field, "metadata")
	})
	if err := o.decode(); err != nil {
		return err
	}
	if metadataIsRead {
		errs := apivalidation.ValidateObjectMetaAccessor(o.created(), true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
		o.addErrors(&o.Problems, Schema, errs)
	}
	o.Problems.sort()
	return nil
}

func (o *Object) decode() error {
	var into any
	var damage *apiclient.Damage
	switch o.Kind {
	case "RayCluster":
		s := &apiclient.RayCluster{}
		into, o.Typed, damage = s, &s.RayCluster, &s.Damage
	case "RayJob":
		s := &apiclient.RayJob{}
		into, o.Typed, damage = s, &s.RayJob, &s.Damage
	case "RayService":
		s := &apiclient.RayService{}
		into, o.Typed, damage = s, &s.RayService, &s.Damage
	default:
		s := &apiclient.RayCronJob{}
		into, o.Typed, damage = s, &s.RayCronJob, &s.Damage
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Content, into); err != nil {
		return fmt.Errorf("decode %s: %w", o, err)
	}
	o.Typed.GetObjectKind().SetGroupVersionKind(rayv1.GroupVersion.WithKind(o.Kind))
	o.incomplete = o.incomplete || len(damage.Unreadable) > 0
	o.addErrors(&o.Problems, Operator, damage.Unreadable)
	return nil
}

// created returns a copy of Typed with the name and the namespace that creating it would fill in.
func (o *Object) created() client.Object {
	object := o.Typed.DeepCopyObject().(client.Object)
	if prefix := object.GetGenerateName(); object.GetName() == "" && prefix != "" {
		object.SetName(prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + "xxxxx")
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), "default"))
	return object
}

func (o *Object) problem(severity Severity, source Source, path, message string) Problem {
	return Problem{
		File: o.File, Line: o.Line(path), Severity: severity, Source: source, Object: o.String(), Field: path, Message: message,
	}
}

func (o *Object) addErrors(to *Problems, source Source, errs field.ErrorList) {
	for _, err := range errs {
		if to.full(Error) {
			return
		}
		if text, isText := err.BadValue.(string); isText {
			err.BadValue = short(text)
		}
		to.add(o.problem(Error, source, err.Field, err.ErrorBody()))
	}
}
