package startcmd

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// Node is what a group's spec says about how Ray starts.
type Node struct {
	Head bool
	// Address is where a worker finds the GCS.
	Address shellword.Word
	// Params, Resources and Labels are the group's rayStartParams, resources and labels.
	Params, Resources, Labels map[string]string
	// Container is the Ray container as the user wrote it.
	Container *corev1.Container
	// Overwrite says that an annotation asks to leave the container's command alone.
	Overwrite bool
}

// Flags holds the options of `ray start`, by name.
type Flags map[string]shellword.Word

// Flags returns the user's options, with what the operator derives, defaults and forces.
func (n Node) Flags() Flags {
	f := Flags{}
	for name, value := range n.Params {
		if IsName(name) {
			f[name] = shellword.Parse(value)
		}
	}
	f.addGroupResources(n.Resources)
	f.addContainerResources(n.Container.Resources)
	f.addLabels(n.Labels)
	f.setDefault("metrics-export-port", shellword.Literal(strconv.Itoa(MetricsPort)))
	f.setDefault("dashboard-agent-listen-port", shellword.Literal(strconv.Itoa(AgentPort)))
	if n.Head {
		f.setDefault("dashboard-host", shellword.Literal("0.0.0.0"))
	} else {
		f.setDefault("address", n.Address)
	}
	f["block"] = shellword.Literal("true")
	delete(f, "head")
	maps.DeleteFunc(f, Omitted)
	return f
}

func (f Flags) setDefault(name string, value shellword.Word) {
	if _, set := f[name]; !set {
		f[name] = value
	}
}

func (f Flags) addLabels(labels map[string]string) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	if len(pairs) > 0 {
		f["labels"] = shellword.Literal(strings.Join(pairs, ","))
	}
}

// Line returns the command as bash source, fit for a container's args or env.
func (f Flags) Line(head bool) string { return f.line(head, shellword.Word.Source) }

func (f Flags) line(head bool, write func(shellword.Word) string) string {
	words := []string{"ray start"}
	if head {
		words = append(words, "--head")
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		kind := KindOf(name)
		if (kind == Switch || kind == Unknown) && strings.EqualFold(f[name].Text, "true") {
			words = append(words, "--"+name)
		} else {
			words = append(words, "--"+name+"="+write(f[name]))
		}
	}
	return strings.Join(words, " ")
}
