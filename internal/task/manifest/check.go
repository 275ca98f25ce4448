package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// Check returns the object's Problems, and those that an operator with these settings would report.
// As in a cluster, the operator's rules apply only once the schema is met, and it warns only of an
// object that it accepts.
func (o *Object) Check(options desired.Options) Problems {
	problems := slices.Clone(o.Problems)
	if o.Version != rayv1.GroupVersion.Version {
		message := "ray.io/" + o.Version + " is deprecated; write ray.io/v1, which has the same fields"
		problems.add(o.problem(Warning, Schema, "apiVersion", message))
	}
	if !o.incomplete && !slices.ContainsFunc(o.Problems, func(p Problem) bool { return p.Source == Schema }) {
		errs, notes := o.judge(options)
		o.addErrors(&problems, Operator, errs)
		for _, note := range notes {
			if problems.full(Warning) {
				break
			}
			problems.add(o.problem(Warning, Operator, note.Field, note.Message))
		}
	}
	problems.sort()
	if len(problems) > 0 {
		redact.Of(o.Written()).Fields(&problems)
	}
	return problems
}

func (o *Object) judge(options desired.Options) (errs field.ErrorList, notes []validate.Note) {
	spec := field.NewPath("spec")
	switch object := o.created().(type) {
	case *rayv1.RayCluster:
		errs = validate.ClusterUnder(object, options)
		if len(errs) == 0 {
			notes = slices.Concat(validate.Unsupported(object), validate.Warnings(object),
				validate.GangWarnings(object, options), validate.Traps(&object.Spec, spec))
		}
	case *rayv1.RayJob:
		errs = validate.JobUnder(object, options)
		if len(errs) == 0 {
			notes = slices.Concat(validate.JobUnsupported(object), validate.JobWarnings(object),
				validate.JobGangWarnings(object, options), validate.JobTraps(&object.Spec, spec))
		}
	case *rayv1.RayService:
		errs = validate.ServiceUnder(object, options)
		if len(errs) == 0 {
			notes = slices.Concat(validate.ServiceUnsupported(object), validate.ServiceWarnings(object),
				validate.ServiceGangWarnings(object, options),
				validate.Traps(&object.Spec.RayClusterConfig, spec.Child("rayClusterConfig")))
		}
	case *rayv1.RayCronJob:
		errs = slices.Concat(validate.CronJobGates(object, options.Gates), validate.CronJob(object))
		if len(errs) == 0 {
			notes = slices.Concat(validate.CronJobWarnings(object),
				validate.JobTraps(&object.Spec.JobTemplate, spec.Child("jobTemplate")))
		}
	}
	return errs, notes
}

// Report is the verdict on an input.
type Report struct {
	// Valid is set if there is no error.
	Valid bool `json:"valid"`
	Files int  `json:"files"`
	// Objects counts the ray.io objects, and Skipped those of other groups.
	Objects  int      `json:"objects"`
	Skipped  int      `json:"skipped"`
	Errors   int      `json:"errors"`
	Warnings int      `json:"warnings"`
	Problems Problems `json:"problems"`
}

// Passes says whether a check succeeded. A strict one also fails on warnings, and on input with no ray.io
// object. Input with no object at all always fails: a pipe holds that when the program before it failed.
func (r Report) Passes(strict bool) bool {
	if strict {
		return r.Valid && r.Objects > 0 && r.Warnings == 0
	}
	return r.Valid && r.Objects+r.Skipped > 0
}

// Check applies Object.Check to every object, and lists all problems by file and line.
func (in *Input) Check(options desired.Options) Report {
	problems := append(Problems{}, in.Problems...)
	first := map[[4]string]*Object{}
	for _, o := range in.Objects {
		problems = append(problems, o.Check(options)...)
		// Files side by side are often alternatives, so only a repeat within one file is suspect.
		id := [4]string{o.File, o.Kind, o.Typed.GetNamespace(), o.Typed.GetName()}
		if earlier := first[id]; earlier == nil {
			first[id] = o
		} else if o.Typed.GetName() != "" {
			problems = append(problems, o.problem(Warning, Syntax, "metadata.name",
				fmt.Sprintf("also names the object on line %d, which this one would overwrite; rename one of them", earlier.Line(""))))
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return Report{
		Valid: problems.Count(Error) == 0, Files: len(in.Files), Objects: len(in.Objects), Skipped: in.Skipped,
		Errors: problems.Count(Error), Warnings: problems.Count(Warning), Problems: problems,
	}
}
