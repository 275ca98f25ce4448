package doctor

import (
	"fmt"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// row is a line of the tree.
type row struct {
	branch, label, state string
	health               Health
}

// tree gives a healthy object one line when there are several, so that the others fit the screen.
func (s *screen) tree(roots []*Node) {
	var rows []row
	healthy := 0
	for _, root := range roots {
		line := row{"", root.Kind + " " + s.name(root.Ref), root.State, root.Health}
		if s.All || len(roots) == 1 || root.has(Broken) || root.has(Waiting) {
			rows = s.branches(append(rows, line), root, "")
			continue
		}
		healthy++
		if healthy <= shownHealthy {
			rows = append(rows, line)
		}
	}
	if more := healthy - shownHealthy; more > 0 {
		rows = append(rows, row{"", fmt.Sprintf("%d more", more), "no fault", Healthy})
	}
	column := 0
	for _, r := range rows {
		column = min(max(column, length(r.branch+r.label)), stateColumn)
	}
	for _, r := range rows {
		mark := s.paint(marks[r.health].colour, marks[r.health].sign)
		padding := strings.Repeat(" ", max(column-length(r.branch+r.label), 0))
		fmt.Fprintf(s, "%s%s %s%s  %s\n", s.paint(faint, r.branch), mark, clean(r.label), padding, clean(r.state))
	}
}

func (s *screen) branches(rows []row, parent *Node, indent string) []row {
	children := parent.Children
	if parent.Kind == kindGroup && !s.All {
		children = fold(children)
	}
	for i, child := range children {
		branch, below := "├─ ", "│  "
		if i == len(children)-1 {
			branch, below = "└─ ", "   "
		}
		label := strings.TrimSpace(child.Kind + " " + child.Name)
		if child.Kind == kindGroup {
			label = "group " + child.Name
			if child.Name == rayv1.HeadGroupName {
				label = "head"
			}
		}
		rows = s.branches(append(rows, row{indent + branch, label, child.State, child.Health}), child, indent+below)
	}
	return rows
}

// fold replaces many Pods in one state by a count.
func fold(pods []*Node) (folded []*Node) {
	type status struct {
		Health
		state string
	}
	counts := map[status]int{}
	for _, pod := range pods {
		counts[status{pod.Health, pod.State}]++
	}
	for _, pod := range pods {
		key := status{pod.Health, pod.State}
		if n := counts[key]; n > shownPods {
			folded = append(folded, &Node{Ref: Ref{Name: diagnose.Count(n, kindPod)}, Health: pod.Health, State: pod.State})
			counts[key] = 0
		} else if n > 0 {
			folded = append(folded, pod)
		}
	}
	return folded
}

var marks = map[Health]struct{ sign, colour string }{
	Healthy: {"✓", green}, Idle: {"-", faint}, Waiting: {"…", yellow}, Unknown: {"?", yellow}, Broken: {"✗", red},
}
