package doctor

import (
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// question asks the install to serve the target, and all that is in the tree.
func (r *Report) question(target Ref) (q install.Question) {
	for _, node := range append([]*Node{{Ref: target}}, r.Objects...) {
		q.Namespaces = append(q.Namespaces, node.Namespace)
		if node.Kind != "" && !slices.Contains(q.Kinds, node.Kind) {
			q.Kinds = append(q.Kinds, node.Kind)
		}
		if node.Kind == kindCronJob && !slices.Contains(q.Kinds, kindJob) {
			q.Kinds = append(q.Kinds, kindJob)
		}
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
			f.Evidence = append(f.Evidence, redact.Text(line))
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
	r.add(findings, gaps)
}
