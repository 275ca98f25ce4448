package console

import (
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/create"
	"github.com/raykeeper/raykeeper/internal/task/edit"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

// shortForm creates a cluster or a job from a few choices.
type shortForm struct{ section pages.Section }

var shortForms = []shortForm{{pages.Clusters}, {pages.Jobs}}

// groups returns the fields with their defaults. Those of a cluster have the names of the flags of create cluster.
func (f shortForm) groups(namespace string, namespaces, clusters []string) []pages.FieldGroup {
	defaults := create.New()
	worker := defaults.Groups[0]
	first := pages.FieldGroup{Title: "The " + f.section.Noun, Fields: []pages.Field{
		{Name: "name", Label: "Name", Width: "half", Required: true},
		{Name: "namespace", Label: "Namespace", Width: "half", Required: true, Value: namespace, Choices: namespaces},
	}}
	size := pages.FieldGroup{Title: "Its Pods", Fields: []pages.Field{
		{Name: "image", Label: "Image", Width: "wide", Required: true, Value: "rayproject/ray:" + create.DefaultRayVersion},
		{Name: "head-cpu", Label: "Head CPUs", Width: "half", Value: defaults.Head.CPU},
		{Name: "head-memory", Label: "Head memory", Width: "half", Value: defaults.Head.Memory},
		{Name: "worker-replicas", Label: "Workers", Width: "half", Number: true, Required: true, Value: "1"},
		{Name: "worker-max-replicas", Label: "Autoscale up to", Width: "half", Number: true, Placeholder: "no autoscaling"},
		{Name: "worker-cpu", Label: "CPUs per worker", Value: worker.CPU},
		{Name: "worker-memory", Label: "Memory per worker", Value: worker.Memory},
		{Name: "worker-gpu", Label: "GPUs per worker", Value: worker.GPU},
	}}
	if f.section == pages.Jobs {
		size.Title, size.Unless = "Its own cluster, which is deleted when the job ends", "cluster"
		first.Fields = append(first.Fields,
			pages.Field{Name: "entrypoint", Label: "Entrypoint", Width: "wide", Required: true, Placeholder: "python train.py --epochs 10"},
			pages.Field{
				Name: "runtime-env", Label: "Runtime environment", Width: "wide", Lines: 3, Placeholder: "pip: [pandas]",
				Help: "Optional, in YAML. Its working_dir can be the URL of an archive with your code.",
			},
			pages.Field{
				Name: "cluster", Label: "Existing cluster", Width: "wide", Choices: clusters,
				Help: "Leave this empty to give the job a cluster of its own.",
			})
	}
	return []pages.FieldGroup{first, size}
}

func (f shortForm) show(v *visit) error {
	namespace := v.likelyNamespace()
	namespaces, _ := v.namespaces(v.ctx()) // The frame tells of a failure.
	var clusters []string
	if seen, err := v.see(v.ctx(), live.KindCluster, namespace); err == nil {
		for _, row := range seen.where(func(row *live.Row) bool { return row.Owner.Kind == "" }) {
			clusters = append(clusters, row.Name)
		}
	}
	title := "New " + f.section.Noun
	form := pages.ShortForm("new/"+f.section.Noun, "Create "+f.section.Noun, f.groups(namespace, namespaces, clusters))
	return v.show(page{title: title, section: f.section.Path, parts: []part{fixed(pages.Title(title, "")), fixed(form)}})
}

func (f shortForm) submit(v *visit) error {
	values := v.r.PostForm
	text, problems := manifestOf(f.section.Kind, values)
	review := &edit.Review{Problems: problems}
	if len(problems) == 0 {
		review = edit.CheckNew(v.Operator, text)
	}
	switch do := values.Get("do"); {
	case do == doYAML && text != "":
		back := pages.With(f.section.Path, "namespace", v.namespace)
		return v.feedback(pages.Editor{Address: "new/yaml", Text: text, Back: back, Review: review}.Show())
	case do == doApply && review.Valid():
		return v.create(text, "", func(refused *edit.Review) error { return f.answer(v, refused, true) })
	default:
		return f.answer(v, review, do != doCheck)
	}
}

// answer puts each finding at its field, and any other below the form. While one types, a field that is still empty has none.
func (f shortForm) answer(v *visit, review *edit.Review, submitted bool) error {
	var elements []templ.Component
	rest := slices.Clone(review.Problems)
	for _, group := range f.groups("", nil, nil) {
		for _, field := range group.Fields {
			isOwn := func(p manifest.Problem) bool { return fieldOf(p.Field) == field.Name }
			own := slices.DeleteFunc(slices.Clone(rest), func(p manifest.Problem) bool { return !isOwn(p) })
			if !submitted && strings.TrimSpace(v.r.PostFormValue(field.Name)) == "" {
				own = nil
			}
			rest, elements = slices.DeleteFunc(rest, isOwn), append(elements, pages.FieldFindings(field.Name, own))
		}
	}
	for i := range rest {
		rest[i].Line = 0
	}
	return v.feedback(append(elements, pages.Verdict(&edit.Review{Problems: rest, Outcome: review.Outcome}, false))...)
}
