// Package redact takes secrets out of objects, and out of any text that may quote them. It is pure.
//
// A secret is known in three ways: by the name before it, by its format, or by its value, which a
// manifest gave under such a name. Text knows the first two, and a Scrubber all three.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// Removed stands where a value was.
	Removed = "[removed]"
	// Redacted stands for a value in a manifest, where brackets would need quoting or be refused.
	Redacted = "REDACTED"

	// maxRounds bounds the work on a text in which each removal uncovers something more.
	maxRounds = 5
)

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// usualVariable matches a name such as HF_TOKEN, with or without a separator and more after it.
	usualVariable = regexp.MustCompile(`^(?:[A-Z_]+\d?[A-Z_]*|[a-z]+(?:_[a-z]+)+)(?:$|[=: ])`)
)

// Text returns text without what looks like a secret. Its result passes a second call unchanged.
// Call it before a text is cut: a part of a secret may have lost the sign that marks it.
func Text(text string) string { return (*Scrubber)(nil).Text(text) }

// Uncoloured returns text without a terminal's colour codes. Text removes them too.
func Uncoloured(text string) string {
	if !strings.Contains(text, "\x1b[") {
		return text
	}
	return colour.ReplaceAllString(text, "")
}

// Key returns a mapping's key as an error may show it. A typo such as {TOKEN=abc} or {TOKEN:abc}
// makes a value part of the key, so all that follows a separator is removed, whatever the name.
func Key(key string) string {
	if end := strings.IndexAny(key, "=: \t\n"); end >= 0 && end+1 < len(key) {
		return Text(key[:end+1]) + Removed
	}
	return Text(key)
}

// Variable returns a name in env_vars as an error may show it. An unquoted
// comma, as in {TOKEN: ab,cd}, makes a name with no value of the rest of a secret.
func Variable(name string, hasValue bool) string {
	if !hasValue && !usualVariable.MatchString(name) {
		return Removed
	}
	return Key(name)
}

// span is the place of a secret in a text.
type span struct{ start, end int }

func (s span) in(text string) string { return text[s.start:s.end] }

// replace writes the mark for each run of spans that touch or overlap. It splits no character.
func replace(text string, spans []span, mark string) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, s := range spans {
		for s.start > done && !utf8.RuneStart(text[s.start]) {
			s.start--
		}
		if i == 0 || s.start > done {
			out.WriteString(text[done:s.start])
			out.WriteString(mark)
		}
		done = max(done, s.end)
		for done < len(text) && !utf8.RuneStart(text[done]) {
			done++
		}
	}
	out.WriteString(text[done:])
	return out.String()
}
