package doctor

import (
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
)

// question asks the install to serve the target, and all that is in the tree.
func (r *Report) question(target Ref) install.Question {
	var q install.Question
	note := func(ref Ref) {
		if ref.Namespace != "" && !slices.Contains(q.Namespaces, ref.Namespace) {
			q.Namespaces = append(q.Namespaces, ref.Namespace)
		}
		if ref.Kind != "" && !slices.Contains(q.Kinds, ref.Kind) {
			q.Kinds = append(q.Kinds, ref.Kind)
		}
		if ref.Kind == kindCronJob && !slices.Contains(q.Kinds, kindJob) {
			q.Kinds = append(q.Kinds, kindJob)
		}
	}
	note(target)
	for _, node := range r.Objects {
		note(node.Ref)
	}
	return q
}

// prepend puts the findings on the install first, since they explain those on objects.
func (r *Report) prepend(checked install.Report) {
	findings, gaps := r.Findings, r.Unchecked
	r.Operators, r.Findings, r.Unchecked = checked.Operators, []Finding{}, []Gap{}
	for _, found := range checked.Findings {
		kind, name, _ := strings.Cut(found.Subject, " ")
		f := faultOf(found.Finding, Ref{Kind: kind, Name: name})
		for _, line := range found.Evidence {
			f.Evidence = append(f.Evidence, scrubbed(line))
		}
		if found.Warning {
			f.Severity = Warning
		}
		r.Findings = append(r.Findings, f)
	}
	for _, note := range checked.Unchecked {
		check, why, _ := strings.Cut(note, ": ")
		r.Unchecked = append(r.Unchecked, Gap{check, why})
	}
	r.Add(findings, gaps)
}
