package redact

import (
	"regexp"
	"strings"
)

var (
	// pairGap follows the name in a variable or header as JSON, YAML or Go prints it.
	pairGap = regexp.MustCompile(`^\\*["']?(?:,|\s|\\n)+\\*["']?[vV]alue\\*["']?: *`)
	// refusalGap follows the name in one of Kubernetes' field errors.
	refusalGap = regexp.MustCompile(`^\]?: (?:Invalid|Unsupported|Duplicate) value: `)
	assignGap  = regexp.MustCompile(`^(?:\\*["']\]?)? *[:=] *`)

	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]*$`)
	// generated matches what is too irregular or too long for a word of a sentence.
	generated  = regexp.MustCompile(`^(?:[\w.~+/=-]*\d[\w.~+/=-]*|[\w.~+/=-]{16,})$`)
	objectName = regexp.MustCompile(`^[a-z0-9]+(?:[-/.][a-z0-9]+)+$`)
)

// named records the value that follows the name of a secret, as in NAME=VALUE and "name": "value".
func (s *scanner) named(w span) int {
	name, rest := w.in(s.text), s.text[w.end:]
	if !mayPrecedeValue(rest) {
		return 0
	}
	if s.inQuery(w.start) && rest[0] == '=' && (secretName(name) || equalsAny(name, "sig", "key", "code", "auth")) {
		return s.hide(s.until(w.end+1, " \t\r\n&\"'\\"))
	}
	if !secretName(name) {
		return 0
	}
	if start := max(s.after(pairGap, w.end), s.after(refusalGap, w.end)); start > 0 {
		return s.hide(s.valueAt(start))
	}
	start := s.after(assignGap, w.end)
	if start == 0 || strings.HasPrefix(s.text[start:], "= ") {
		return 0
	}
	gap, quoted := s.text[w.end:start], s.quoteAt(start) || s.bytesAt(start)
	if gap != "=" && (s.endsFieldPath(w) || (gap == ":" && !passwordName(name) && !quoted)) {
		// The rest of a field error, or of an address such as vault-token:8200.
		return 0
	}
	value := s.valueAt(start)
	if gap != "=" && gap != ":" && !quoted && s.isProse(w, value) {
		return 0
	}
	return s.hide(value)
}

// mayPrecedeValue is a quick test that most words of a sentence fail, so that no regular expression runs on them.
func mayPrecedeValue(rest string) bool {
	for i := range min(len(rest), maxGap) {
		if rest[i] != ' ' {
			return strings.IndexByte("=:\"'\\],\n", rest[i]) >= 0 || (i > 0 && strings.HasPrefix(rest[i:], "value:"))
		}
	}
	return false
}

func (s *scanner) inQuery(i int) bool { return i > 0 && (s.text[i-1] == '?' || s.text[i-1] == '&') }

// endsFieldPath reports whether a word is the end of a path such as spec.headGroupSpec.rayStartParams.redis-password.
func (s *scanner) endsFieldPath(w span) bool {
	const longestPath = 300
	before := s.text[max(0, w.start-longestPath):w.start]
	path := before[strings.LastIndexAny(before, " \n")+1:]
	return strings.HasPrefix(path, "spec.") || strings.HasPrefix(path, "metadata.")
}

// isProse tells "invalid token: expired" from "token: 7f3a9c", where no quotes mark the value.
func (s *scanner) isProse(w, value span) bool {
	name, word, rest := w.in(s.text), value.in(s.text), s.text[value.end:]
	endsEntry := rest == "" || strings.IndexByte("\r\n\\}", rest[0]) >= 0
	switch {
	case strings.HasPrefix(rest, ":"):
		// The next clause of an error.
		return true
	case strings.EqualFold(name, "secret") && objectName.MatchString(word):
		return true
	case s.quoteAt(w.end):
		// A name in quotes is an object's, unless this is JSON with a number.
		return strings.Trim(word, "0123456789") != ""
	case passwordName(name) || strings.Contains(name, "_") || name == strings.ToUpper(name) || s.startsLine(w):
		return strings.HasSuffix(word, "(") || (plainWord.MatchString(word) && !endsEntry)
	}
	const shortestGenerated = 6
	return len(word) < shortestGenerated || !generated.MatchString(word)
}

func (s *scanner) startsLine(w span) bool {
	before := strings.TrimRight(s.text[:w.start], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}
