package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
)

// labelSelector is the flag -l. parsed is nil unless it was given.
type labelSelector struct{ parsed labels.Selector }

func addSelector(cmd *cobra.Command) *labelSelector {
	s := new(labelSelector)
	cmd.Flags().VarP(s, "selector", "l", "only those with these labels, such as team=search,tier!=test")
	return s
}

func (s *labelSelector) Type() string { return "labels" }

func (s *labelSelector) String() string {
	if s.parsed == nil {
		return ""
	}
	return s.parsed.String()
}

func (s *labelSelector) Set(text string) (err error) {
	s.parsed, err = labels.Parse(text)
	if err != nil {
		return fmt.Errorf("%w; write it like team=search,tier!=test", err)
	}
	return nil
}
