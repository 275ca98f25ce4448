// Package shellword carries a manifest's text to a program's arguments, through Kubernetes' $(VAR)
// expansion and then bash.
package shellword

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxParsed bounds the text given to the parser, whose recursion follows the text's nesting.
const maxParsed = 128 << 10

var (
	plain     = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]*$`)
	reference = regexp.MustCompile(`\$\([A-Za-z_][A-Za-z0-9_.-]*\)`)
)

// Word is the value of one option.
type Word struct {
	// Text is what the program receives or, if Expands, the shell source that produces it.
	Text string
	// Expands says that the value is known only in the container.
	Expands bool
}

// Literal returns the word that reaches a program as text.
func Literal(text string) Word { return Word{Text: text} }

// Parse reads the value of an option. A JSON object or array is literal, any other value that is
// exactly one shell word has its shell meaning, and everything else is literal.
func Parse(value string) Word {
	if IsJSON(value) || plain.MatchString(value) {
		return Literal(value)
	}
	source, word := oneWord(value)
	switch {
	case word == nil:
		return Literal(value)
	case expands(word.Parts) || reference.MatchString(source):
		// Kubernetes replaces $(NAME) before the shell sees any quotes around it.
		return Word{Text: source, Expands: true}
	default:
		return Literal(unquote(source))
	}
}

// Source returns the word as part of a bash script in a container's command, args or env.
func (w Word) Source() string {
	if w.Expands {
		return w.Text
	}
	return Escape(Quote(w.Text))
}

// IsJSON reports whether text is a JSON object or array.
func IsJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && (text[0] == '{' || text[0] == '[') && json.Valid([]byte(text))
}

// IsWord reports whether text is exactly one shell word.
func IsWord(text string) bool {
	_, word := oneWord(text)
	return word != nil
}

// Quote protects text from the shell. Unlike syntax.Quote it leaves key=value lists bare, so that
// they also survive in a variable that is expanded without eval.
func Quote(text string) string {
	if text != "" && plain.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Escape protects text from Kubernetes' expansion of a container's command, args and env.
func Escape(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// Splits reports whether script runs the named variable unquoted and without eval, so that the
// shell splits its value at spaces and interprets nothing in it.
func Splits(script, variable string) bool {
	file := parse(script)
	if file == nil {
		return false
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && runsBare(call, variable) {
			return true
		}
	}
	return false
}

func runsBare(call *syntax.CallExpr, variable string) bool {
	for _, arg := range call.Args {
		switch arg.Lit() {
		case "eval", "echo", "printf":
			return false
		}
		if p, ok := arg.Parts[0].(*syntax.ParamExp); ok && p.Param != nil && p.Param.Value == variable {
			return true
		}
	}
	return false
}

func parse(script string) *syntax.File {
	if len(script) > maxParsed {
		return nil
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	return file
}

// oneWord parses value where it will stand: after "=", where # and ~ mean nothing, and before
// another argument. It returns value without trailing space, and its syntax; nil if not one word.
func oneWord(value string) (string, *syntax.Word) {
	const before, after = "ray --option=", " --next"
	for _, source := range []string{strings.TrimRight(value, " \t\n"), value} {
		file := parse(before + source + after)
		if file == nil || len(file.Stmts) != 1 || len(file.Stmts[0].Redirs) > 0 {
			continue
		}
		call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
		if !ok || len(call.Args) != 3 || call.Args[2].Lit() != after[1:] {
			continue
		}
		if word := call.Args[1]; int(word.End().Offset()) == len(before)+len(source) && !slices.ContainsFunc(word.Parts, isExtGlob) {
			return source, word
		}
	}
	return "", nil
}

// isExtGlob finds patterns such as @(a|b), which are a syntax error in a non-interactive bash.
func isExtGlob(part syntax.WordPart) bool {
	_, ok := part.(*syntax.ExtGlob)
	return ok
}

func expands(parts []syntax.WordPart) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
		case *syntax.SglQuoted:
			if part.Dollar {
				return true
			}
		case *syntax.DblQuoted:
			if part.Dollar || expands(part.Parts) {
				return true
			}
		default:
			return true
		}
	}
	return false
}

// unquote removes the quoting of a word that has no expansions. It reads the source because the
// parser's tree drops carriage returns that bash keeps.
func unquote(source string) string {
	var text strings.Builder
	var quote byte
	for i := 0; i < len(source); i++ {
		c := source[i]
		escapes := c == '\\' && i+1 < len(source) &&
			(quote == 0 || quote == '"' && strings.IndexByte("$`\"\\\n", source[i+1]) >= 0)
		switch {
		case escapes:
			i++
			if source[i] != '\n' {
				text.WriteByte(source[i])
			}
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			text.WriteByte(c)
		}
	}
	return text.String()
}
