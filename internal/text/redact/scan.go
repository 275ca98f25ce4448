package redact

import (
	"regexp"
	"slices"
	"strings"
)

// scanner finds secrets by their names and their formats, in one pass over the words of a text. Most
// words cost a few comparisons, and no regular expression sees more than the surroundings of one.
type scanner struct {
	text string
	// script is set for a manifest's text, in which a shell's rules say where a value ends.
	script bool
	// program is the last word of the present command that is a key of passwordOptions.
	program string
	spans   []span
}

// passwordOptions has the programs that take a password in an option whose name does not say so.
var passwordOptions = map[string][]string{
	"curl":      {"-u", "-U", "--user", "--proxy-user"},
	"redis-cli": {"-a"}, "valkey-cli": {"-a"},
	"mysql": {"-p"}, "mysqldump": {"-p"}, "mysqladmin": {"-p"}, "sshpass": {"-p"}, "login": {"-p"},
}

func findPatterns(text string, script bool) []span {
	s := scanner{text: text, script: script, spans: privateKeys(text)}
	for i := 0; i < len(text); {
		if !inName(text[i]) {
			i = s.punctuation(i)
			continue
		}
		word := span{i, i}
		for word.end < len(text) && inName(text[word.end]) {
			word.end++
		}
		i = max(word.end, s.word(word))
	}
	return s.spans
}

// punctuation handles the byte at i, and returns where to go on.
func (s *scanner) punctuation(i int) int {
	switch rest := s.text[i:]; rest[0] {
	case ';', '&', '|', '\n':
		s.program = ""
	case '\\':
		// The letter of an escape is no part of the next word, and a continued line ends no command.
		if len(rest) > 1 && strings.IndexByte("nt\n", rest[1]) >= 0 {
			return i + 2
		}
	case ':':
		if strings.HasPrefix(rest, "://") {
			return s.url(i)
		}
	}
	return i + 1
}

// word records the secret that a word is or announces. It returns the end of what it has read, or 0.
func (s *scanner) word(w span) int {
	word := w.in(s.text)
	if end := s.knownFormat(w); end > 0 {
		return end
	}
	if word[0] == '-' {
		return s.option(w)
	}
	if word == "login" && strings.HasSuffix(s.text[:w.start], "wandb ") {
		return s.hide(s.valueAt(s.after(wandbOptions, w.end)))
	}
	if passwordOptions[word] != nil {
		s.program = word
	}
	if s.isScheme(w) {
		return s.credentials(w)
	}
	return s.named(w)
}

var (
	// optionGap parts an option from its value, in a command or in a list as Python or JSON prints it.
	optionGap    = regexp.MustCompile(`^(?:(?:[ \t]|\\\n)+|\\*["'], *)`)
	wandbOptions = regexp.MustCompile(`^ +(?:--\S+ +)*`)
)

func (s *scanner) option(w span) int {
	word := w.in(s.text)
	options := passwordOptions[s.program]
	switch {
	case slices.Contains(options, word) && strings.HasPrefix(s.text[w.end:], "="):
		return s.hide(s.valueAt(w.end + 1))
	case slices.Contains(options, word) || takesSecret(word):
		if start := s.after(optionGap, w.end); start > 0 {
			return s.hide(s.valueAt(start))
		}
	case len(word) > 2 && slices.Contains(options, word[:2]):
		return s.hide(s.valueAt(w.start + 2))
	}
	return s.named(w)
}

// maxGap bounds what lies between a name and its value.
const maxGap = 120

// after returns the end of an anchored expression's match at i, or 0 if there is none.
func (s *scanner) after(gap *regexp.Regexp, i int) int {
	if match := gap.FindStringIndex(s.text[i:min(len(s.text), i+maxGap)]); match != nil {
		return i + match[1]
	}
	return 0
}

// hide records a value unless it is harmless. It returns the end of what it recorded, or 0.
func (s *scanner) hide(value span) int {
	if harmless(value.in(s.text)) {
		return 0
	}
	s.spans = append(s.spans, value)
	return value.end
}
