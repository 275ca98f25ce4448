package redact

import (
	"regexp"
	"strings"
)

// valueAt returns the value that starts at i, without its quotes. It is empty if there is none, or i is 0.
func (s *scanner) valueAt(i int) span {
	if i == 0 || i == len(s.text) {
		return span{}
	}
	if s.bytesAt(i) {
		i++
	}
	if quote := s.quote(i); quote != "" {
		return s.quoted(i+len(quote), quote)
	}
	return s.bare(i)
}

// quote returns the quote at i with the backslashes that it has within a JSON string, or "".
func (s *scanner) quote(i int) string {
	const deepest = len(`\\\"`)
	start := s.text[i:min(len(s.text), i+deepest)]
	rest := strings.TrimLeft(start, `\`)
	if rest == "" || (rest[0] != '"' && rest[0] != '\'') {
		return ""
	}
	return start[:len(start)-len(rest)+1]
}

func (s *scanner) quoteAt(i int) bool { return s.quote(i) != "" }

// bytesAt reports whether Python's b'...' starts at i.
func (s *scanner) bytesAt(i int) bool { return strings.HasPrefix(s.text[i:], "b") && s.quoteAt(i+1) }

// quoted reads up to the closing quote. A text that was cut has none, and then the line's end counts.
func (s *scanner) quoted(start int, quote string) span {
	if rest := s.text[start:]; rest == "" || rest[0] == ' ' || (len(rest) > 1 && rest[:2] == ", ") || closesCall(rest) {
		// This quote closes a string, as in input("password: ").
		return span{}
	}
	end := start
	for end < len(s.text) && (s.script || s.text[end] != '\n') {
		switch rest := s.text[end:]; {
		case strings.HasPrefix(rest, `'\''`):
			end += len(`'\''`)
		case strings.HasPrefix(rest, quote):
			return span{start, end}
		case rest[0] == '\\':
			end += 2
		default:
			end++
		}
	}
	return span{start, min(end, len(s.text))}
}

func closesCall(rest string) bool { return rest[0] == ')' && (len(rest) == 1 || rest[1] <= ' ') }

// nextSetting matches the start of the next pair in a=1;b=2.
var nextSetting = regexp.MustCompile(`^.(?:$|[\s&|]|[\w ]+=)`)

// bare reads a word, and leaves the punctuation after it.
func (s *scanner) bare(start int) span {
	if rest := s.text[start:]; strings.HasPrefix(rest, "$(") || strings.HasPrefix(rest, "${") || opensList(rest) {
		// What is inside is scanned like any other text.
		return span{}
	}
	end := start
	for end < len(s.text) && !s.endsWord(end) {
		if s.text[end] == '\\' && end+1 < len(s.text) {
			end++
		}
		end++
	}
	word := strings.TrimRight(s.text[start:end], ",.:)]}")
	if strings.HasSuffix(word, strings.TrimSuffix(Removed, "]")) && strings.HasPrefix(s.text[start+len(word):], "]") {
		word += "]"
	}
	return span{start, start + len(word)}
}

func opensList(rest string) bool {
	return len(rest) > 1 && (rest[0] == '{' || rest[0] == '[') && strings.IndexByte("\"'\\{[ \n", rest[1]) >= 0
}

// endsWord goes by a shell's rules in a script. A program prints a password as it is, whatever is in it.
func (s *scanner) endsWord(i int) bool {
	switch rest := s.text[i:]; rest[0] {
	case ' ', '\t', '\r', '\n':
		return true
	case '\\':
		return s.quoteAt(i) || strings.HasPrefix(rest, `\n`) || strings.HasPrefix(rest, "\\\n")
	case '"', '\'':
		return s.script || len(rest) == 1 || !isAlphanumeric(rest[1])
	case ';', '&', '|':
		return s.script || s.after(nextSetting, i) > 0
	}
	return false
}

// until reads up to any of the given bytes.
func (s *scanner) until(start int, ends string) span {
	if n := strings.IndexAny(s.text[start:], ends); n >= 0 {
		return span{start, start + n}
	}
	return span{start, len(s.text)}
}
