package redact

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// envVars is the key of a runtime environment's variables. Ray quotes them in its own logs, errors and command
// lines, as JSON or as Python writes them, and with any depth of escapes.
const envVars = "env_vars"

// Values returns the secrets that objects give under names such as PASSWORD, but for those so short that a log
// may hold them by chance. An object is decoded JSON.
func Values(objects ...map[string]any) []string {
	w := newWalker()
	for _, object := range objects {
		w.object(object)
	}
	return slices.DeleteFunc(w.sought(), func(value string) bool { return len(value) < shortSecret })
}

// MaskValues writes asterisks over each of the values in some lines of a log. Every offset stays as it is.
func MaskValues(lines []byte, values []string) {
	for _, value := range values {
		sought := []byte(value)
		for rest := lines; len(sought) > 0; {
			at := bytes.Index(rest, sought)
			if at < 0 {
				break
			}
			mask(rest[at : at+len(sought)])
			rest = rest[at+len(sought):]
		}
	}
}

// MaskRayLog is MaskValues for what looks like a secret, and for every runtime environment's variables. It is for the
// logs that Ray itself writes, which a reader of Pods' logs would not otherwise see.
func MaskRayLog(lines []byte) {
	text := string(lines)
	for _, found := range slices.Concat(findPatterns(text, false), quotedVariables(text)) {
		mask(lines[found.start:found.end])
	}
}

func mask(secret []byte) {
	for i := range secret {
		if secret[i] != '\n' {
			secret[i] = '*'
		}
	}
}

// quotedVariables finds the rest of each line that quotes a map of variables. No sign marks the map's end for
// certain, since a value may hold any.
func quotedVariables(text string) (spans []span) {
	for _, key := range occurrences(text, envVars) {
		if len(spans) > 0 && key.start < spans[len(spans)-1].end {
			continue
		}
		value := strings.TrimLeft(text[key.end:], `\"':= `)
		if rest, _, _ := strings.Cut(value, "\n"); strings.HasPrefix(rest, "{") {
			start := len(text) - len(value)
			spans = append(spans, span{start, start + len(rest)})
		}
	}
	return spans
}

// Reply removes the secrets from a decoded reply of Ray's dashboard, in place, and returns it. Variables and a Serve
// application's own settings lose their values whatever their names.
func (s *Scrubber) Reply(value any) any { return s.reply("", value, false) }

func (s *Scrubber) reply(key string, value any, private bool) any {
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			own := name == envVars || name == "envVars" || name == "user_config" || name == "args"
			v[name] = s.reply(name, child, private || own)
		}
	case []any:
		for i, start := range secretWords(v) {
			v[i] = v[i].(string)[:start] + Removed
		}
		for i := range v {
			v[i] = s.reply(key, v[i], private)
		}
	case json.Number:
		if private && secretName(key) {
			return Removed
		}
	case string:
		return s.replyText(key, v, private)
	}
	return value
}

func (s *Scrubber) replyText(key, text string, private bool) string {
	switch {
	case private, secretName(key) && !harmless(text):
		return Removed
	case key == "serialized_runtime_env" || key == "serializedRuntimeEnv":
		var env any
		if json.Unmarshal([]byte(text), &env) != nil {
			return Removed
		}
		encoded, _ := json.Marshal(s.Reply(env)) // It has just been decoded.
		return string(encoded)
	case strings.HasSuffix(key, "_id") || strings.HasSuffix(key, "Id"):
		return text
	}
	return s.Text(replace(text, quotedVariables(text), Removed))
}
