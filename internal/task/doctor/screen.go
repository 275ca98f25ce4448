package doctor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	width = 100
	// stateColumn is the furthest that a state is indented to line up with the others.
	stateColumn = 62
	labelWidth  = 12

	// Without Style.All, the screen shows so many Pods in one state, healthy trees, and findings in full.
	shownPods     = 2
	shownHealthy  = 8
	shownFindings = 4

	bold, red, green, yellow, faint = "1", "1;31", "32", "33", "2"
)

// Style says how a report is laid out.
type Style struct {
	Colour bool
	// Namespaces puts the namespace before the names of the top objects.
	Namespaces bool
	// All folds nothing.
	All bool
}

type screen struct {
	Style
	strings.Builder
}

// Screen lays the report out for a person, in 100 columns unless a name is too long.
func (r *Report) Screen(style Style) string {
	s := &screen{Style: style}
	for _, operator := range r.Operators {
		s.field("Operator", bold, operator.String())
	}
	if len(r.Objects) > 0 {
		s.blankLine()
		s.tree(r.Objects)
	}
	for i, f := range r.Findings {
		// The findings that are shown by their titles alone form one block.
		if s.All || i <= shownFindings {
			s.blankLine()
		}
		s.finding(f, i)
	}
	if len(r.Findings) > shownFindings && !s.All {
		s.field("", "", "For their evidence and fixes, add -o wide.")
	}
	for i, gap := range r.Unchecked {
		label := ""
		if i == 0 {
			s.blankLine()
			label = "Not checked"
		}
		s.field(label, yellow, strings.TrimSuffix(gap.Check+": "+gap.Why, ": "))
	}
	if !r.Faulty() {
		s.blankLine()
		s.WriteString(r.verdict() + "\n")
	}
	return s.String()
}

func (r *Report) verdict() string {
	verdict := "No fault found"
	if len(r.Unchecked) > 0 {
		verdict += " in what could be checked"
	}
	if slices.ContainsFunc(r.Objects, func(n *Node) bool { return n.has(Waiting) }) {
		return verdict + ". What is marked … is still under way."
	}
	if len(r.Objects) == 0 {
		return verdict + ". There are no Ray objects here."
	}
	return verdict + "."
}

func (n *Node) has(health Health) bool {
	return n.Health == health || slices.ContainsFunc(n.Children, func(child *Node) bool { return child.has(health) })
}

func (s *screen) blankLine() {
	if s.Len() > 0 {
		s.WriteString("\n")
	}
}

func (s *screen) finding(f Finding, index int) {
	label, colour := "Also", red
	if f.Severity == Warning {
		label, colour = "Warning", yellow
	} else if index == 0 {
		label = "Root cause"
	}
	title := f.Reason
	if f.Object.Name != "" {
		title += " in " + strings.TrimSpace(f.Object.Kind+" "+s.name(f.Object))
	}
	s.field(label, colour, title)
	if index >= shownFindings && !s.All {
		return
	}
	s.field("", "", f.Message)
	label = "  Evidence"
	for _, line := range f.Evidence {
		s.field(label, bold, line)
		label = ""
	}
	if f.Fix != "" {
		s.field("  Fix", bold, f.Fix)
	}
	// A command is broken as a shell allows, which inside single quotes is without a backslash.
	for _, command := range f.Commands {
		lines, quotes := wrap(clean(command), width-labelWidth-4), 0
		for i, line := range lines {
			quotes += strings.Count(line, "'")
			if i < len(lines)-1 && quotes%2 == 0 {
				line += ` \`
			}
			fmt.Fprintf(s, "%*s%s\n", labelWidth+2, "", line)
		}
	}
}

func (s *screen) field(label, colour, text string) {
	for _, line := range wrap(clean(text), width-labelWidth) {
		// A long word, such as a URL, is cut.
		for part := range slices.Chunk([]rune(line), width-labelWidth) {
			fmt.Fprintf(s, "%s%*s%s\n", s.paint(colour, label), labelWidth-len(label), "", string(part))
			label = ""
		}
	}
}

func (s *screen) name(ref Ref) string {
	if s.Namespaces && ref.Namespace != "" {
		return ref.Namespace + "/" + ref.Name
	}
	return ref.Name
}

func (s *screen) paint(colour, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func wrap(text string, limit int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && length(lines[last])+1+length(word) <= limit {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func length(text string) int { return utf8.RuneCountInString(text) }

// clean keeps text from the cluster from steering the terminal.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, redact.Uncoloured(text))
}
