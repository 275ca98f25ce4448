package redact

import (
	"regexp"
	"strings"
)

var (
	// tokenFormat matches the keys of Hugging Face, GitHub, GitLab, OpenAI and its like, Slack, Google and AWS,
	// and a JWT. It leaves names such as hf_hub_download and sk-learn-cluster-head.
	tokenFormat = regexp.MustCompile(`^(?:(?:hf_|gh[pousr]_)[A-Za-z0-9]{20,}|(?:github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{20,}|` +
		`sk-(?:[\w-]*[A-Z][\w-]{15,}|[\w-]*[a-z0-9]{24}[\w-]*)|(?:AKIA|ASIA)[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w.-]*|eyJ[\w-]{16,})`)
	webhookPath = regexp.MustCompile(`^hooks\.slack\.com/services/`)

	keyStart = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----`)
	keyEnd   = regexp.MustCompile(`-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----`)
)

// knownFormat records a word that is a secret by its format alone.
func (s *scanner) knownFormat(w span) int {
	if w.end-w.start < len("hooks") {
		return 0
	}
	switch s.text[w.start : w.start+3] {
	case "hf_", "ghp", "gho", "ghu", "ghs", "ghr", "git", "glp", "xox", "AIz", "sk-", "AKI", "ASI", "eyJ":
		if match := tokenFormat.FindStringIndex(s.text[w.start:]); match != nil {
			return s.hide(span{w.start, w.start + match[1]})
		}
	case "hoo":
		if start := s.after(webhookPath, w.start); start > 0 {
			return s.hide(s.valueAt(start))
		}
	}
	return 0
}

// isScheme reports whether a word names the kind of credentials in an Authorization header.
func (s *scanner) isScheme(w span) bool {
	word := w.in(s.text)
	if len(word) > len("bearer") || !strings.HasPrefix(s.text[w.end:], " ") {
		return false
	}
	if !equalsAny(word, "basic", "token") {
		return strings.EqualFold(word, "bearer")
	}
	const header = "authorization"
	before := strings.TrimRight(s.text[:w.start], ` :="'\`)
	return len(before) >= len(header) && strings.EqualFold(before[len(before)-len(header):], header)
}

func (s *scanner) credentials(scheme span) int {
	value := s.valueAt(s.after(optionGap, scheme.end))
	if equalsAny(value.in(s.text), "token", "tokens", "auth", "authentication", "scheme", "header") {
		return 0
	}
	return s.hide(value)
}

var (
	portAndPath = regexp.MustCompile(`^\d*(?:[/?#]|\.\.\.|$)`)
	// beforeHost matches an @ that is sure to end a password, which may hold others.
	beforeHost = regexp.MustCompile(`@[\w-]+(?:\.[\w-]+)+[/:]`)
)

const (
	maxCredentials = 2048
	// longestUser tells a user's name from a token, which some services take in its place.
	longestUser = 15
)

// url records the credentials of the URL whose "://" is at i, and returns where to go on.
func (s *scanner) url(i int) int {
	start := i + len("://")
	rest := s.text[start:min(len(s.text), start+maxCredentials)]
	if end := strings.IndexAny(rest, " \t\r\n\"'"); end >= 0 {
		rest = rest[:end]
	}
	rest, _, _ = strings.Cut(rest, "://")
	userEnd := strings.IndexAny(rest, ":@/[")
	if userEnd < 0 || rest[userEnd] == '/' || rest[userEnd] == '[' {
		return start
	}
	user := span{start, start + userEnd}
	if rest[userEnd] == '@' {
		// Other schemes, such as ssh and abfs, have a name there.
		if endsInAny(s.text[:i], []string{"http", "https", "redis", "rediss", "nats"}) {
			s.hide(user)
		}
		return user.end
	}
	length := passwordLength(rest[userEnd+1:])
	if length < 0 {
		return start
	}
	password := span{user.end + 1, user.end + 1 + length}
	if userEnd > longestUser || length == 0 {
		s.hide(user)
	}
	s.hide(password)
	return password.end
}

// passwordLength reads what follows the first colon of a URL's authority. It returns -1 if that is a port.
func passwordLength(rest string) int {
	if portAndPath.MatchString(rest) {
		return -1
	}
	if match := beforeHost.FindStringIndex(rest); match != nil {
		return match[0]
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		return at
	}
	// The URL may have been cut before its @.
	return strings.LastIndex(rest, "...")
}

// privateKeys finds PEM blocks, also those that have lost their first or their last line.
func privateKeys(text string) (spans []span) {
	if !strings.Contains(text, "PRIVATE KEY") {
		return nil
	}
	done := 0
	for _, end := range keyEnd.FindAllStringIndex(text, -1) {
		before := text[done:end[0]]
		start := len(strings.TrimRightFunc(before, inKeyBody))
		if first := keyStart.FindStringIndex(before); first != nil {
			start = first[0]
		} else if line := strings.IndexByte(before[start:], '\n'); start > 0 && line >= 0 {
			start += line + 1
		}
		spans = append(spans, span{done + start, end[1]})
		done = end[1]
	}
	if first := keyStart.FindStringIndex(text[done:]); first != nil {
		spans = append(spans, span{done + first[0], len(text)})
	}
	return spans
}

func inKeyBody(r rune) bool {
	return r < 128 && (isAlphanumeric(byte(r)) || strings.ContainsRune("+/=\\\r\n", r))
}
