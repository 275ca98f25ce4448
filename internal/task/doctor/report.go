// Package doctor answers why a Ray object is not working. It only reads, and it needs nothing from
// the operator: what it says follows from Pods, events, logs and RBAC, and then from conditions.
package doctor

import (
	"slices"

	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
)

// Severity says how much a finding matters.
type Severity string

const (
	// Fault is something broken. One is enough for exit status 1.
	Fault Severity = "fault"
	// Warning is something that does no harm yet, or that cannot be proved from here.
	Warning Severity = "warning"
)

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Finding is one cause, with its proof and its fix.
type Finding struct {
	Severity Severity `json:"severity"`
	// Reason is a stable word in CamelCase, for scripts.
	Reason string `json:"reason"`
	// Object is what the finding is about, if it is about one object.
	Object Ref `json:"object,omitzero"`
	// Message names the thing and the cause. It has no full stop.
	Message string `json:"message"`
	// Evidence is what was seen, a short line each.
	Evidence []string `json:"evidence,omitempty"`
	// Fix says what to do, in sentences.
	Fix string `json:"fix,omitempty"`
	// Commands go with the fix. They are never wrapped in a way that breaks pasting them.
	Commands []string `json:"commands,omitempty"`
	// Past is set on what is over, such as a job that has ended.
	Past bool `json:"past,omitempty"`

	// explains has the other reasons of which this is the cause. A condition that gives one would only repeat it.
	explains []string
}

func fault(object Ref, reason, message, fix string, evidence ...string) Finding {
	return Finding{Severity: Fault, Reason: reason, Object: object, Message: message, Evidence: evidence, Fix: fix}
}

func warning(object Ref, reason, message, fix string, evidence ...string) Finding {
	f := fault(object, reason, message, fix, evidence...)
	f.Severity = Warning
	return f
}

func (f Finding) isFault() bool { return f.Severity == Fault }

func (f Finding) rank() int {
	switch {
	case f.Severity != Fault:
		return 2
	case f.Past:
		return 1
	}
	return 0
}

// Gap is a check that could not be made.
type Gap struct {
	// Check completes "could not check …".
	Check string `json:"check"`
	// Why is such as "you may not list pods in namespace ml".
	Why string `json:"why"`
}

// Report is all that an examination found.
type Report struct {
	// Operators are those that may manage the objects.
	Operators []install.Operator `json:"operators,omitempty"`
	Objects   []*Node            `json:"objects"`
	// Findings has the root cause first.
	Findings  []Finding `json:"findings"`
	Unchecked []Gap     `json:"unchecked"`
}

// Faulty reports whether anything is broken.
func (r *Report) Faulty() bool { return slices.ContainsFunc(r.Findings, Finding.isFault) }

// Health is the state of a node in one word.
type Health string

// The values of Health, from best to worst.
const (
	Healthy Health = "healthy"
	Idle    Health = "idle"
	Waiting Health = "waiting"
	Unknown Health = "unknown"
	Broken  Health = "broken"
)

// Node is an object, a group or a Pod in the tree. A group has the Kind "Group".
type Node struct {
	Ref
	Health   Health  `json:"health"`
	State    string  `json:"state"`
	Children []*Node `json:"children,omitempty"`
}
