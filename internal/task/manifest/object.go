package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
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
	// partial is set when Content lacks something that was written or is required.
	partial bool
}

// Line returns the line of a field, named as field.Path prints it. For a field that is absent, it
// is the line of the nearest one around it. The empty path gives the object's first line.
func (o *Object) Line(path string) int { return o.root.find("." + path).line }

// Written returns the object as the file has it, without defaults: what kubectl would send.
func (o *Object) Written() map[string]any { return o.root.plain().(map[string]any) }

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

// collect sorts a document, or an item of a List, by its kind. syntax is what the converter found in it.
func (in *Input) collect(file string, root *node, syntax Problems) {
	apiVersion, kind := root.child("apiVersion").text(), root.child("kind").text()
	group, version, _ := strings.Cut(apiVersion, "/")
	items, isList := root.child("items").value.([]*node)
	switch {
	case root.value == nil:
	case root.fields() == nil:
		in.refuse(file, root.line, "is not a Kubernetes object; write a mapping with apiVersion and kind, and put --- between objects")
	case isList && strings.HasSuffix(kind, "List"):
		for _, item := range items {
			// The API server leaves these out of the items of a list of one kind.
			if fields := item.fields(); fields != nil && kind != "List" && fields["kind"] == nil && fields["apiVersion"] == nil {
				fields["apiVersion"] = &node{line: item.line, value: apiVersion}
				fields["kind"] = &node{line: item.line, value: strings.TrimSuffix(kind, "List")}
			}
			in.collect(file, item, nil)
		}
	case kind == "" || apiVersion == "":
		if !strings.HasPrefix(strings.ToLower(file[strings.LastIndexAny(file, `/\`)+1:]), "kustomization.") {
			in.refuse(file, root.line, "needs both apiVersion and kind, such as ray.io/v1 and RayCluster; check their spelling, and for a stray --- above")
		}
	case group == rayv1.GroupVersion.Group && slices.Contains(Kinds(), kind):
		o := &Object{File: file, Kind: kind, Version: version, root: root}
		if err := o.admit(syntax); err != nil {
			in.refuse(file, root.child("apiVersion").line, err.Error())
			break
		}
		in.Objects = append(in.Objects, o)
		return
	case group == rayv1.GroupVersion.Group && strings.HasSuffix(kind, "List") && root.child("items").value == nil:
	case group == rayv1.GroupVersion.Group:
		in.refuse(file, root.child("kind").line, fmt.Sprintf("ray.io has no kind %q; %s", short(kind), choose(kind, Kinds())))
	case slices.Contains(Kinds(), kind) && (version == "" || closest(group, []string{rayv1.GroupVersion.Group}) != ""):
		in.refuse(file, root.child("apiVersion").line, fmt.Sprintf("%q has no %s; did you mean ray.io/v1?", short(apiVersion), kind))
	default:
		in.Others = append(in.Others, root.plain().(map[string]any))
	}
	for _, p := range syntax {
		p.File = file
		in.Problems = append(in.Problems, p)
	}
}

// admit does what the API server does with a new object. It fails if the version is not served.
func (o *Object) admit(syntax Problems) error {
	crd, err := CRD(o.Kind)
	if err != nil {
		return err
	}
	var root schema
	for _, served := range crd.Spec.Versions {
		if served.Name == o.Version {
			root = *served.Schema.OpenAPIV3Schema
		}
	}
	if root.Properties == nil {
		return fmt.Errorf("ray.io has no version %q of %s; use ray.io/v1", short(o.Version), o.Kind)
	}
	root.Properties = maps.Clone(root.Properties)
	root.Properties["metadata"] = metadataSchema()

	for _, p := range syntax {
		p.File, p.Object = o.File, o.String()
		o.Problems.add(p)
	}
	w := walker{object: o}
	o.Content = w.mapping(o.root, &root, nil)
	delete(o.Content, "status")
	if err := o.decode(); err != nil {
		return err
	}
	if !w.badMetadata {
		for _, err := range apivalidation.ValidateObjectMetaAccessor(o.created(), true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")) {
			o.Problems.add(o.fieldProblem(Schema, err))
		}
	}
	o.Problems.sort()
	return nil
}

func (o *Object) decode() error {
	var (
		into   json.Unmarshaler
		damage *apiclient.Damage
	)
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
	text, err := json.Marshal(o.Content)
	if err == nil {
		err = into.UnmarshalJSON(text)
	}
	if err != nil {
		return fmt.Errorf("decode %s: %w", o, err)
	}
	o.Typed.GetObjectKind().SetGroupVersionKind(rayv1.GroupVersion.WithKind(o.Kind))
	for _, err := range damage.Unreadable {
		o.partial = true
		o.Problems.add(o.fieldProblem(Operator, err))
	}
	return nil
}

// created returns a copy of Typed with the name and the namespace that creating it would fill in.
func (o *Object) created() client.Object {
	const longestPrefix = 58
	object := o.Typed.DeepCopyObject().(client.Object)
	if prefix := object.GetGenerateName(); object.GetName() == "" && prefix != "" {
		object.SetName(prefix[:min(len(prefix), longestPrefix)] + "xxxxx")
	}
	if object.GetNamespace() == "" {
		object.SetNamespace("default")
	}
	return object
}

func (o *Object) problem(severity Severity, source Source, path, message string) Problem {
	return Problem{File: o.File, Line: o.Line(path), Severity: severity, Source: source, Object: o.String(), Field: path, Message: message}
}

func (o *Object) fieldProblem(source Source, err *field.Error) Problem {
	if text, isText := err.BadValue.(string); isText {
		err.BadValue = short(text)
	}
	return o.problem(Error, source, err.Field, err.ErrorBody())
}
