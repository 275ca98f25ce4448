// Package install finds what is wrong with an install of raykeeper or KubeRay: its operators, CRDs
// and permissions. It stores nothing in the cluster. What it may not read is never taken for a fault.
package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// The reasons of findings.
const (
	ReasonNoOperator        = "NoOperator"
	ReasonOperatorDown      = "OperatorDown"
	ReasonHeldBack          = "OperatorHeldBack"
	ReasonNotWatched        = "NamespaceNotWatched"
	ReasonKindOff           = "KindTurnedOff"
	ReasonCRDMissing        = "CRDMissing"
	ReasonCRDOutdated       = "CRDOutdated"
	ReasonPermissionMissing = "PermissionMissing"
)

// The values of Operator.Product.
const (
	Raykeeper = "raykeeper"
	KubeRay   = "KubeRay"
)

// Question says what the install has to serve.
type Question struct {
	// Namespaces hold the objects in question. With none, every operator is in question.
	Namespaces []string
	// Kinds are in use or asked for, such as "RayJob". RayCluster is implied.
	Kinds []string
}

// Report is the answer.
type Report struct {
	// Operators are those that may manage a namespace in question.
	Operators []Operator
	// Findings has faults before warnings, and causes before their effects.
	Findings []Finding
	// Unchecked says what could not be checked, and why.
	Unchecked []string
}

// Finding is one thing that is wrong with the install.
type Finding struct {
	diagnose.Finding
	Subject  string
	Evidence []string
	// Warning is set if the objects in question are served all the same, or may be.
	Warning bool
}

// Fault reports whether the finding is more than a warning.
func (f Finding) Fault() bool { return !f.Warning }

// Operator is one install of an operator, with all its replicas.
type Operator struct {
	Product   string `json:"product"`
	Namespace string `json:"namespace"`
	// Name is the Deployment's, or empty if only a Lease shows the operator.
	Name  string `json:"name,omitempty"`
	Image string `json:"image,omitempty"`
	// Holder is its name on the Lease, while it leads.
	Holder string `json:"holder,omitempty"`
	// Namespaces are the managed ones: none for all, and where they are not known.
	Namespaces []string `json:"namespaces,omitempty"`
	Working    bool     `json:"working"`
}

func (o Operator) String() string {
	if o.Name == "" {
		return fmt.Sprintf("%s (%q on the Lease in namespace %s)", o.Product, o.Holder, o.Namespace)
	}
	return fmt.Sprintf("%s (Deployment %s/%s)", o.Product, o.Namespace, o.Name)
}

// Run checks the install that server leads to.
func Run(ctx context.Context, server *rest.Config, q Question) Report {
	q.Namespaces = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(q.Namespaces))), func(name string) bool { return name == "" })
	l, err := newLook(server, q)
	if err != nil {
		return Report{Unchecked: []string{"the install: " + err.Error()}}
	}
	seen := l.operators(ctx)
	concerned, findings := seen.judge(q)

	report := Report{Findings: l.crds(ctx, concerned)}
	for _, in := range concerned {
		report.Operators = append(report.Operators, in.Operator)
		if f := l.permissions(ctx, in); f != nil {
			f.Warning = !in.Working && seen.covers(q)
			report.Findings = append(report.Findings, *f)
		}
	}
	report.Findings = append(report.Findings, findings...)
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(rank[a.Warning], rank[b.Warning]) })
	report.Unchecked = l.unchecked
	return report
}

func finding(subject, reason, message, fix string, evidence ...string) *Finding {
	return &Finding{Finding: diagnose.Finding{Reason: reason, Message: message, Fix: fix}, Subject: subject, Evidence: evidence}
}

// skip notes that something could not be checked.
func (l *look) skip(what string, err error) {
	why := diagnose.Quote(err.Error())
	if _, refused, found := strings.Cut(why, " cannot "); found && apierrors.IsForbidden(err) {
		why = "you may not " + refused
	}
	if note := what + ": " + why; !slices.Contains(l.unchecked, note) {
		l.unchecked = append(l.unchecked, note)
	}
}

// some joins the first few of a list.
func some(list []string, most int) string {
	if len(list) <= most {
		return strings.Join(list, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
}
