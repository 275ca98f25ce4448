package redact

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

var (
	// hint matches any name that has a secret's word in it.
	hint = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|auth|key|dsn|cookie`)
	// inlineEnv matches an option whose value is a runtime env.
	inlineEnv   = regexp.MustCompile(`(--runtime-env-json[= ]+)('[^']*'|"(?:[^"\\]|\\.)*")`)
	assignment  = regexp.MustCompile(`(?:^|[\s;&("'])[A-Z][A-Z0-9_]+=`)
	requirement = regexp.MustCompile(`^[\w.\[\],-]+( *[<>=!~]=?[\w.*+]+,?)*$`)
)

// Secrets takes values out of the places in objects that may hold secrets, and remembers them. It is
// for objects that leave the cluster: unlike Manifest, it removes a value whatever its name.
type Secrets struct {
	// values is true for those whose name or place says that they are secret, and false for those that merely may be.
	values map[string]bool
	// public holds the names of objects, which a bundle shows anyway.
	public map[string]bool
	// kept reports whether a variable is one that a reader needs, and loses only what looks like a secret.
	kept func(name, value string) bool
}

// NewSecrets knows no value yet.
func NewSecrets(kept func(name, value string) bool) *Secrets {
	return &Secrets{values: map[string]bool{}, public: map[string]bool{}, kept: kept}
}

// take remembers a value, and any secret within it, and returns what to write in its place.
func (s *Secrets) take(name, value string) string {
	if strings.TrimSpace(value) == "" {
		return value
	}
	if shellword.IsJSON(value) {
		s.document(value)
	}
	s.remember(value, hint.MatchString(name) || secretName(name))
	s.script(value)
	return Removed
}

// script removes what looks like a secret, and the value of every variable that a command sets.
func (s *Secrets) script(text string) string {
	spans := findPatterns(text, true)
	for _, found := range spans {
		s.certain(found.in(text))
	}
	reader, done := scanner{text: text, script: true}, 0
	for _, match := range assignment.FindAllStringIndex(text, -1) {
		if match[1] <= done {
			continue
		}
		if value := reader.valueAt(match[1]); !harmless(value.in(text)) {
			spans, done = append(spans, value), value.end
			// A short one is not sought elsewhere.
			if value.end-value.start >= shortSecret {
				s.certain(value.in(text))
			}
		}
	}
	return replace(text, spans, Removed)
}

func (s *Secrets) certain(value string) {
	for _, part := range secretParts(value) {
		if !strings.Contains(part, Removed) {
			s.remember(part, true)
		}
	}
}

func (s *Secrets) remember(value string, certain bool) {
	if _, known := s.values[value]; !known || certain {
		s.values[value] = certain
	}
}

// RemoveFrom edits one object in place.
func (s *Secrets) RemoveFrom(object map[string]any) { s.walk("", object) }

func (s *Secrets) walk(key string, value any) any {
	switch v := value.(type) {
	case []any:
		if key == "command" || key == "args" {
			return s.words(v)
		}
		for i := range v {
			v[i] = s.walk(key, v[i])
		}
	case map[string]any:
		delete(v, "managedFields")
		for name, child := range v {
			text, isText := child.(string)
			switch {
			case !isText && key == "" && name == "status":
				s.learnNames(name, child)
			case !isText:
				v[name] = s.walk(name, child)
			case key == "annotations" || key == "headServiceAnnotations":
				v[name] = s.annotation(name, text)
			case name == "value" && key == "env":
				variable, _ := v["name"].(string)
				v[name] = s.variable(variable, text)
			case name == "value" && (key == "httpHeaders" || key == "redisPassword" || key == "redisUsername"):
				header, _ := v["name"].(string)
				v[name] = s.take(key+" "+header, text)
			default:
				v[name] = s.walk(name, text)
			}
		}
	case string:
		switch {
		case key == "runtimeEnvYAML" || key == "serveConfigV2":
			return s.document(v)
		case identity(key):
			s.public[v] = true
		case secretName(key) && !harmless(v):
			return s.take("secret", v)
		default:
			return s.command(v)
		}
	}
	return value
}

// learnNames notes the names in a status. The rest is left to the scrubber, since it only quotes other fields.
func (s *Secrets) learnNames(key string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			s.learnNames(name, child)
		}
	case string:
		if identity(key) {
			s.public[v] = true
		}
	}
}

func (s *Secrets) variable(name, value string) string {
	if s.kept(name, value) {
		return s.command(value)
	}
	if strings.HasPrefix(name, "RAYKEEPER_") && shellword.IsJSON(value) {
		// A job's request is not sought whole: messages rightly repeat its entrypoint and its id.
		s.document(value)
		return Removed
	}
	return s.take(name, value)
}

func (s *Secrets) annotation(name, value string) string {
	var copied map[string]any
	isCopy := json.Unmarshal([]byte(value), &copied) == nil && copied["kind"] != nil && copied["metadata"] != nil
	switch {
	case isCopy:
		// An earlier version of the object, whose secrets may still be in a log.
		s.RemoveFrom(copied)
	case name == corev1.LastAppliedConfigAnnotation:
		s.take(name, value)
	case strings.HasSuffix(name, "hash"):
		// A weak password could be guessed from a hash of the spec.
	case strings.HasPrefix(name, "raykeeper.io/") && copied != nil:
		return s.record(copied)
	case strings.HasPrefix(name, "ray.io/") || strings.HasPrefix(name, "raykeeper.io/"):
		return s.command(value)
	case strings.HasPrefix(name, "meta.helm.sh/") || strings.HasPrefix(name, "deployment.kubernetes.io/"):
		return value
	default:
		s.take(name, value)
	}
	return Removed
}

// record handles the operator's own notes. They may hold digests of the spec, and an earlier Serve config.
func (s *Secrets) record(fields map[string]any) string {
	for key, field := range fields {
		text, _ := field.(string)
		switch key {
		case "hash", "synced", "digest", "work":
			fields[key] = Removed
		case "config":
			fields[key] = s.document(text)
		default:
			fields[key] = s.walk(key, field)
		}
	}
	encoded, _ := json.Marshal(fields) // It has just been decoded.
	return string(encoded)
}

// command removes what looks like a secret from text that is otherwise kept.
func (s *Secrets) command(text string) string {
	text = inlineEnv.ReplaceAllStringFunc(text, func(option string) string {
		parts := inlineEnv.FindStringSubmatch(option)
		s.document(shellword.Parse(parts[2]).Text)
		return parts[1] + Removed
	})
	return s.script(text)
}

// words handles a command whose flags and values are separate words.
func (s *Secrets) words(words []any) []any {
	secret, previous := secretWords(words), ""
	for i, word := range words {
		text, _ := word.(string)
		switch start, marked := secret[i]; {
		case marked:
			s.certain(text[start:])
			words[i] = text[:start] + Removed
		case previous == "--runtime-env-json":
			s.document(text)
			words[i] = Removed
		default:
			words[i] = s.command(text)
		}
		previous = text
	}
	return words
}

// Scrubber knows the values that were taken out so far.
func (s *Secrets) Scrubber() *Scrubber {
	out, public := newScrubber(), piecesOfNames(s.public)
	for value, certain := range s.values {
		switch {
		case trivial(value, certain):
		case certain:
			out.learn(value, true, nil)
		case !s.public[value]:
			out.learn(value, false, public)
		}
	}
	return out
}

// trivial values are settings such as 1 and true, without which no log could be read.
func trivial(value string, certain bool) bool {
	_, notNumber := strconv.ParseFloat(value, 64)
	return len(value) < shortest || isSetting(value) ||
		(!certain && (len(value) == shortest || (notNumber == nil && len(value) < 6)))
}

// Object scrubs every string in an object, in place, but for the names that tie objects together.
func (s *Scrubber) Object(object map[string]any) { s.value("", object) }

func (s *Scrubber) value(key string, value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = s.value(key, v[i])
		}
	case map[string]any:
		for name, child := range v {
			v[name] = s.value(name, child)
		}
	case string:
		if identity(key) {
			return Text(v)
		}
		return s.Text(v)
	}
	return value
}
