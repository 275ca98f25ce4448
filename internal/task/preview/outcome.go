package preview

import (
	"cmp"
	"slices"
	"strings"
)

// Effect is a kind of thing that applying a manifest does.
type Effect string

// The effects, from the least to the most severe.
const (
	Nothing       Effect = "Nothing"
	UpdateInPlace Effect = "UpdateInPlace"
	NewPodsOnly   Effect = "NewPodsOnly"
	Scale         Effect = "Scale"
	RollingUpdate Effect = "RollingUpdate"
	NeedsRestart  Effect = "NeedsRestart"
	ReplacePods   Effect = "ReplacePods"
	Stop          Effect = "Stop"
	NewCluster    Effect = "NewCluster"
	Create        Effect = "Create"
	Refused       Effect = "Refused"
)

var bySeverity = []Effect{
	Nothing, UpdateInPlace, NewPodsOnly, Scale, RollingUpdate, NeedsRestart, ReplacePods, Stop, NewCluster, Create, Refused,
}

func (e Effect) severity() int { return slices.Index(bySeverity, e) }

// Words names the effect for a person.
func (e Effect) Words() string {
	return cmp.Or(map[Effect]string{
		UpdateInPlace: "update in place", NewPodsOnly: "new Pods only", ReplacePods: "replace Pods", NewCluster: "start a new cluster",
		NeedsRestart: "needs a restart", RollingUpdate: "rolling update",
	}[e], strings.ToLower(string(e)))
}

// Outcome is what applying one manifest would do. It holds paths of fields, and none of their values.
type Outcome struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Effect is the most severe among the changes.
	Effect  Effect   `json:"effect"`
	Changes []Change `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Change is one consequence, and the fields that cause it.
type Change struct {
	Effect  Effect   `json:"effect"`
	Message string   `json:"message"`
	Fields  []string `json:"fields,omitempty"`
	// topic is the same for consequences that differ only in a number. It defaults to Message.
	topic string
}

func (c Change) like(other Change) bool {
	return c.Effect == other.Effect && cmp.Or(c.topic, c.Message) == cmp.Or(other.topic, other.Message)
}

func refuses(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Effect == Refused })
}

// predictor returns the consequences of storing an object in the place of the live one.
type predictor func(edited map[string]any) ([]Change, error)

// maxTraced bounds the work: each field costs two predictions.
const maxTraced = 100

// explain predicts an edit, and finds the causes of each consequence by trying the edit with each
// field alone, and without it. So it needs no rule about any field.
func explain(e edit, predict predictor) ([]Change, error) {
	fields := e.fields()
	// What the operator is about to do anyway is no consequence, but a refusal still stands.
	anyway, err := predict(e.live.Object)
	if err != nil {
		return nil, err
	}
	try := func(take func(string) bool) []Change {
		changes, failure := predict(e.part(take))
		err = cmp.Or(err, failure)
		return slices.DeleteFunc(changes, func(c Change) bool {
			return c.Effect != Refused && slices.ContainsFunc(anyway, func(a Change) bool { return a.Message == c.Message })
		})
	}
	changes := try(func(string) bool { return true })
	var harmless []string
	for _, field := range fields[:min(len(fields), maxTraced)] {
		alone := try(func(path string) bool { return path == field })
		without := try(func(path string) bool { return path != field })
		blamed := false
		for i, c := range changes {
			needed := !slices.ContainsFunc(without, c.like) && (c.Effect == Refused || !refuses(without))
			if needed || slices.ContainsFunc(alone, c.like) {
				changes[i].Fields = append(changes[i].Fields, field)
				blamed = true
			}
		}
		if !blamed {
			harmless = append(harmless, field)
		}
	}
	if len(harmless) > 0 && !refuses(changes) {
		changes = append(changes, Change{Effect: UpdateInPlace, Message: "stored, with no further effect now", Fields: harmless})
	}
	if len(fields) > maxTraced {
		const message = "more fields change, which were not traced one by one"
		changes = append(changes, Change{Effect: UpdateInPlace, Message: message, Fields: fields[maxTraced:]})
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return b.Effect.severity() - a.Effect.severity() })
	return changes, err
}
