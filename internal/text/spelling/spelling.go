// Package spelling finds the name that a user probably meant.
package spelling

import "strings"

// Closest returns the name that given is a likely misspelling of, or "". It ignores case, dashes and
// underscores, and allows one edit for every four characters, up to three.
func Closest(given string, names []string) (best string) {
	given = Fold(given)
	allowed := min(len(given)/4, 3)
	if len(given) == 3 {
		allowed = 1
	}
	for _, name := range names {
		folded := Fold(name)
		// The difference in length bounds the distance, so a huge input costs little.
		if len(given)-len(folded) > allowed {
			continue
		}
		if edits := Distance(given, folded); edits <= allowed {
			best, allowed = name, edits-1
		}
	}
	return best
}

var separators = strings.NewReplacer("_", "", "-", "")

// Fold hides the difference between minReplicas, min_replicas and min-replicas.
func Fold(name string) string { return strings.ToLower(separators.Replace(name)) }

// Distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func Distance(a, b string) int {
	// edits[i][j] is the distance between a[:i] and b[:j].
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		for j := range edits[i] {
			switch {
			case i == 0 || j == 0:
				edits[i][j] = i + j
			case a[i-1] == b[j-1]:
				edits[i][j] = edits[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				edits[i][j] = 1 + min(edits[i-2][j-2], edits[i-1][j], edits[i][j-1])
			default:
				edits[i][j] = 1 + min(edits[i-1][j-1], edits[i-1][j], edits[i][j-1])
			}
		}
	}
	return edits[len(a)][len(b)]
}
