package shellword

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// Whatever the value, it stays one argument, and a literal comes through unchanged.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		``, `a b`, `it's`, `"{\"TPU\": 4}"`, `{"a": "$(B)"}`, `$(hostname -i)`, `${A:-a b}`, "a\\\n", `a\`, "`a`", `@(a|b)`, `<(a)`, `a #b`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) || strings.Contains(value, "\x00") || len(value) > maxParsed/8 {
			t.Skip("no argument can hold it")
		}
		Splits(value, "A")
		word := Parse(value)
		if word.Expands {
			if !IsWord(word.Source()) || !strings.HasPrefix(value, word.Text) {
				t.Fatalf("%q is left to the shell as %q", value, word.Source())
			}
			return
		}
		// Kubernetes turns $$ into $, and may expand any other.
		if strings.Contains(strings.ReplaceAll(word.Source(), "$$", ""), "$") {
			t.Fatalf("Kubernetes could expand %q", word.Source())
		}
		source, parsed := oneWord(strings.ReplaceAll(word.Source(), "$$", "$"))
		if parsed == nil || expands(parsed.Parts) || unquote(source) != word.Text {
			t.Fatalf("%q is written as %q, which the shell does not read as %q", value, word.Source(), word.Text)
		}
	})
}
