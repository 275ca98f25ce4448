// Package install finds what is wrong with an install of raykeeper or KubeRay: its operators, CRDs
// and permissions. It stores nothing in the cluster. What it may not read is never taken for a fault.
//
// The files read*.go fill a snapshot from the API server. All other code is pure, and judges that snapshot.
package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// The doctor's findings on the install.
const (
	// ReasonNoOperator means that no Deployment runs an operator, and nothing renews a Lease `ray-operator-leader`.
	// Fix: Install the operator.
	ReasonNoOperator = "NoOperator"
	// ReasonOperatorDown means that the operator is scaled to zero, has no ready Pod, or has no leader. Only a warning
	// if another operator serves the namespace, or if it has been starting for under 5 minutes, or without a leader for
	// under 45 seconds.
	// Fix: Scale it up, or read its log.
	ReasonOperatorDown = "OperatorDown"
	// ReasonHeldBack means that another operator holds its Lease, or leads for the same namespaces. Only a warning if
	// the other one serves the namespace.
	// Fix: Stop one of the two, or give them different namespaces.
	ReasonHeldBack = "OperatorHeldBack"
	// ReasonNotWatched means that every operator's `--watch-namespace` leaves the namespace out.
	// Fix: Add it to `watchNamespace`.
	ReasonNotWatched = "NamespaceNotWatched"
	// ReasonKindOff means that a kind is in use, and raykeeper's `--unused-features` names it.
	// Fix: Take it out of `rbac.unusedFeatures`.
	ReasonKindOff = "KindTurnedOff"
	// ReasonCRDMissing means that the API server does not serve one of the four kinds. Only a warning for RayCronJob,
	// unless you ask about one.
	// Fix: Apply the CRDs.
	ReasonCRDMissing = "CRDMissing"
	// ReasonCRDOutdated means that a CRD lacks what the running raykeeper uses: a field, an enum value, the key of
	// `workerGroupSpecs` or the status subresource. Or the CRDs have only `v1alpha1`. Only a warning if just status
	// fields or that key are lacking, as under KubeRay's CRDs.
	// Fix: Apply the CRDs.
	ReasonCRDOutdated = "CRDOutdated"
	// ReasonPermissionMissing means that the API server refuses the operator's ServiceAccount something that its
	// settings need. Only a warning if that operator is idle, and another serves the namespace.
	// Fix: Add the rule that the finding gives.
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
	q.Namespaces = sets.List(sets.New(q.Namespaces...).Delete(""))
	r, err := newReader(server)
	if err != nil {
		return Report{Unchecked: []string{"the install: " + err.Error()}}
	}
	return r.read(ctx, q).judge(q)
}

// judge lists causes before their effects: the CRDs, then the permissions, then the operators.
func (s *snapshot) judge(q Question) Report {
	concerned := s.concerned(q)
	report := Report{Findings: s.judgeCRDs(q, concerned), Unchecked: s.unchecked}
	for _, in := range concerned {
		operator := in.Operator
		operator.Working = s.works(in)
		report.Operators = append(report.Operators, operator)
		if f := in.missingPermissions(); f != nil {
			f.Warning = !operator.Working && s.covers(q.Namespaces)
			report.Findings = append(report.Findings, *f)
		}
	}
	report.Findings = append(report.Findings, s.judgeOperators(q, concerned)...)
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(rank[a.Warning], rank[b.Warning]) })
	return report
}

func finding(subject, reason, message, fix string, evidence ...string) *Finding {
	return &Finding{Finding: diagnose.Finding{Reason: reason, Message: message, Fix: fix}, Subject: subject, Evidence: evidence}
}

// matching returns a new list of the items that pass the test.
func matching[T any](list []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !test(item) })
}

// joinFirst joins the first few of a list.
func joinFirst(list []string, most int) string {
	if len(list) <= most {
		return strings.Join(list, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
}
