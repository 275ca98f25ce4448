package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// Severity says whether a problem makes the input invalid.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Source says who objects.
type Source string

// The sources.
const (
	// Syntax is the text of the file.
	Syntax Source = "syntax"
	// Schema is what the API server checks.
	Schema Source = "schema"
	// Operator is what the operator checks in an object that the API server admits.
	Operator Source = "operator"
)

// MaxProblems is the most errors, and the most warnings, that are listed for one document.
const MaxProblems = 50

// Problem is one thing wrong at one place. Its message gives the cause and then the fix.
type Problem struct {
	File string `json:"file"`
	// Line counts from 1, and is 0 for a problem with the whole file.
	Line     int      `json:"line,omitempty"`
	Severity Severity `json:"severity"`
	Source   Source   `json:"source"`
	// Object is Kind/name.
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Place is FILE:LINE, as editors read it.
func (p Problem) Place() string {
	if p.Line == 0 {
		return printable(p.File)
	}
	return printable(p.File) + ":" + strconv.Itoa(p.Line)
}

// Text is all that follows the place and the severity. It is one line, safe for a terminal.
func (p Problem) Text() string {
	parts := slices.DeleteFunc([]string{p.Object, p.Field, p.Message}, func(part string) bool { return part == "" })
	return printable(strings.Join(parts, ": "))
}

func (p Problem) String() string { return fmt.Sprintf("%s: %s: %s", p.Place(), p.Severity, p.Text()) }

// Problems is a list in the order of the input.
type Problems []Problem

// Count returns how many have a severity.
func (ps Problems) Count(severity Severity) (n int) {
	for _, p := range ps {
		if p.Severity == severity {
			n++
		}
	}
	return n
}

// Err returns the errors, one to a line, or nil if there are only warnings.
func (ps Problems) Err() error {
	var errs []error
	for _, p := range ps {
		if p.Severity == Error {
			errs = append(errs, errors.New(p.Place()+": "+p.Text()))
		}
	}
	return errors.Join(errs...)
}

// add skips a problem that is listed already, as the aliases of one anchor would be.
func (ps *Problems) add(p Problem) {
	if !ps.full(p.Severity) && !slices.Contains(*ps, p) {
		*ps = append(*ps, p)
	}
}

func (ps Problems) full(severity Severity) bool { return ps.Count(severity) >= MaxProblems }

func (ps Problems) sort() {
	slices.SortStableFunc(ps, func(a, b Problem) int { return a.Line - b.Line })
}

// printable spells out control codes and invisible characters, which may be the very mistake.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// short makes a user's text fit to quote.
func short(text string) string {
	const most = 80
	text = redact.Text(text)
	if cut := fmt.Sprintf("%.*s", most, text); cut != text {
		return cut + "..."
	}
	return text
}
