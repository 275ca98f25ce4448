package permissions

import (
	"fmt"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// shownGaps bounds the permissions that one message names.
const shownGaps = 6

// Explain names missing permissions and gives the rules to add. It returns nil for none.
func Explain(missing []rbac.Need) *diagnose.Finding {
	gaps := rbac.Gaps(missing)
	if len(gaps) == 0 {
		return nil
	}
	var lacks, rules []string
	for _, gap := range gaps[:min(len(gaps), shownGaps)] {
		lacks, rules = append(lacks, gap.String()), append(rules, gap.Rule())
	}
	if more := len(gaps) - shownGaps; more > 0 {
		lacks = append(lacks, fmt.Sprintf("use %d more that its log names", more))
	}
	return &diagnose.Finding{
		Reason:  rayv1.ReasonPermissionDenied,
		Message: "the operator may not " + strings.Join(lacks, "; nor "),
		Fix:     "Add to its role, or to the chart's rbac.extraRules: [" + strings.Join(rules, ",") + "]",
	}
}
