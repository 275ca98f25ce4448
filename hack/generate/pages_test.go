package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTableRow(t *testing.T) {
	got := tableRow("a|b\n c", "<name> `<name>-*`", "See docs/reference/flags.md.", code([]string{"x", "y"}), code(""))
	want := "| a\\|b c | \\<name> `<name>-*` | See [flags](../reference/flags.md). | `x`, `y` |  |\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryReasonNeedsItsText(t *testing.T) {
	for _, tc := range []struct{ block, constant, want string }{
		{"// Title. More.", "// ReasonA means that it is\n// so.\n// Fix: Wait.\nReasonA", "[{Title More. false [{A It is so. Wait.}]}]"},
		{"// Title.\n// Fix: None.", "// ReasonA means that x.\nReasonA", "[{Title  false [{A X. None.}]}]"},
		{"// Title.", "// ConditionA means that x.\nConditionA", "[{Title  true [{A X. }]}]"},
		{"", "Reasonable", "[] <nil>"},
		{"// Title.", "// ReasonA means that x.\nReasonA", `ReasonA needs a line that starts with "Fix:"`},
		{"// Title.", "ConditionA", "ConditionA needs a comment"},
		{"", "// ConditionA means that x.\nConditionA", "ConditionA needs a comment"},
	} {
		text := fmt.Sprintf("package p\n%s\nconst (\n%s = \"A\"\n)", tc.block, tc.constant)
		source, err := parser.ParseFile(token.NewFileSet(), "", text, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(reasonSections([]*ast.File{source})); !strings.Contains(got, tc.want) {
			t.Errorf("%s\ngot %s, want %s", text, got, tc.want)
		}
	}
}

func TestValueRows(t *testing.T) {
	got, err := readValueRows([]byte(`# About the file.

# Whole.
probe: &probe
  period: 1
image:
  # Two
  # lines.
  tag: ""
  like: *probe
`))
	if err != nil {
		t.Fatal(err)
	}
	want := []valueRow{{"probe", "{period: 1}", "Whole."}, {"image.tag", `""`, "Two lines."}, {"image.like", "{period: 1}", ""}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("rows (-want +got):\n%s", diff)
	}
}
