package redact

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/text/yamljson"
)

// maxLearned bounds the bytes of the values that Of knows by their pieces, and so its memory. It
// seeks the others only whole.
const maxLearned = 16 << 10

// Of returns a Scrubber of the secrets that objects give under names such as PASSWORD, or nil if they give
// none. An object is decoded JSON, or a pointer to an API type.
func Of(objects ...any) *Scrubber {
	w := newWalker()
	for _, object := range objects {
		fields, decoded := object.(map[string]any)
		if !decoded {
			// Only a nil pointer fails, which holds no secret.
			fields, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(withoutStatus(object))
		}
		w.object(fields)
	}
	values := w.sought()
	if len(values) == 0 {
		return nil
	}
	s, public, room := newScrubber(), piecesOfNames(w.names), maxLearned
	for _, value := range values {
		room -= len(value)
		if room >= 0 {
			s.learn(value, true, public)
		} else {
			s.whole = append(s.whole, value)
		}
	}
	return s
}

// withoutStatus spares the conversion of a part that is never searched.
func withoutStatus(object any) any {
	whole := reflect.Indirect(reflect.ValueOf(object))
	if whole.Kind() != reflect.Struct || !whole.FieldByName("Status").IsValid() {
		return object
	}
	part := reflect.New(whole.Type())
	part.Elem().Set(whole)
	part.Elem().FieldByName("Status").SetZero()
	return part.Interface()
}

// Manifest returns a copy of an object with Redacted for each secret, wherever it recurs. The copy has
// no status and no last applied configuration. All else stays, so the same children follow from it.
func Manifest(object map[string]any) map[string]any {
	w := newWalker()
	w.object(object)
	w.known = w.sought()
	return w.object(object)
}

// Variables replaces the secrets in an object's environment variables, in place.
func Variables(value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			if key == "env" {
				v[key] = newWalker().value(key, field)
			} else {
				Variables(field)
			}
		}
	case []any:
		for _, item := range v {
			Variables(item)
		}
	}
}

// walker copies a manifest without its secrets, and notes them.
type walker struct {
	secrets, names map[string]bool
	// known are values to replace wherever they are.
	known []string
}

func newWalker() *walker { return &walker{secrets: map[string]bool{}, names: map[string]bool{}} }

// ordinary matches the values that a message holds by chance: a short word, or a small number.
var ordinary = regexp.MustCompile(`^(?:.{0,3}|[a-zA-Z][a-z]{0,6}|[\d.]{0,5}|(?i:password))$`)

var wellFormedName = regexp.MustCompile(`^[\w./-]*$`)

// sought returns the secrets that can be told from other text, the shortest first.
func (w *walker) sought() []string {
	values := slices.DeleteFunc(slices.Sorted(maps.Keys(w.secrets)), func(value string) bool {
		return w.names[value] || value == Redacted || ordinary.MatchString(value)
	})
	slices.SortStableFunc(values, func(a, b string) int { return len(a) - len(b) })
	return values
}

func (w *walker) note(secret string) {
	for _, part := range secretParts(secret) {
		w.secrets[part] = true
	}
}

// secretParts returns a secret, and the password in it if it has the form user:password or "Basic password".
func secretParts(secret string) []string {
	parts := []string{secret}
	if user, password, found := strings.Cut(secret, ":"); found && !strings.ContainsAny(user+password, " /") {
		parts = append(parts, password)
	}
	for _, inner := range findPatterns("authorization: "+secret, true) {
		parts = append(parts, inner.in("authorization: "+secret))
	}
	// A later @ in a URL may be the password's, or may name a revision.
	if first, _, found := strings.Cut(secret, "@"); found && strings.Contains(secret, "/") {
		parts = append(parts, first)
	}
	return parts
}

func (w *walker) object(object map[string]any) map[string]any {
	object = maps.Clone(object)
	delete(object, "status")
	return w.mapping("", object)
}

// value copies what lies under a key. Items of a list have the list's key.
func (w *walker) value(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		return w.mapping(key, v)
	case []any:
		return w.list(key, v)
	case json.Number:
		// Only embedded YAML has these. Elsewhere the schema would refuse text in a number's place.
		if secretName(key) && !ordinary.MatchString(v.String()) {
			return w.secret(v.String())
		}
	case string:
		switch {
		case key == "runtimeEnvYAML" || key == "serveConfigV2":
			return w.document(v)
		case identity(key) && wellFormedName.MatchString(v):
			w.names[v] = true
			return replace(v, w.patterns(v), Redacted)
		case secretName(key):
			return w.secret(v)
		}
		return w.text(v)
	}
	return value
}

func (w *walker) mapping(key string, fields map[string]any) map[string]any {
	copied := make(map[string]any, len(fields))
	for name, field := range fields {
		switch name {
		case "managedFields", corev1.LastAppliedConfigAnnotation:
		case "value":
			// The name of a variable or header is beside its value, and that of redisPassword above it.
			variable, _ := fields["name"].(string)
			if text, isText := field.(string); isText && (secretName(variable) || secretName(key)) {
				copied[name] = w.secret(text)
			} else {
				copied[name] = w.value(name, field)
			}
		default:
			copied[replace(name, w.patterns(name), Redacted)] = w.value(name, field)
		}
	}
	return copied
}

func (w *walker) list(key string, items []any) []any {
	copied := make([]any, len(items))
	for i, item := range items {
		copied[i] = w.value(key, item)
	}
	for i, start := range secretWords(items) {
		word := items[i].(string)
		copied[i] = word[:start] + w.secret(word[start:])
	}
	return copied
}

func (w *walker) secret(value string) string {
	if harmless(value) {
		return w.text(value)
	}
	w.note(value)
	return Redacted
}

func (w *walker) text(text string) string {
	return replace(text, append(w.patterns(text), findWhole(text, w.known)...), Redacted)
}

func (w *walker) patterns(text string) []span {
	spans := findPatterns(text, true)
	for _, found := range spans {
		w.note(found.in(text))
	}
	return spans
}

// document writes a runtime environment or a Serve config anew, if it holds a secret.
func (w *walker) document(text string) string {
	parsed, err := yamljson.Mapping(text, "")
	if err != nil {
		w.patterns(text)
		return Redacted
	}
	clean := w.mapping("", parsed)
	// findPatterns also sees a secret in a comment. What it finds is not noted, since it does not parse the YAML.
	if (len(parsed) == 0 || reflect.DeepEqual(clean, parsed)) && len(findPatterns(text, true)) == 0 {
		return text
	}
	again, _ := yaml.Marshal(clean) // It has just been decoded.
	return string(again)
}

// joinedOption matches what may come before a value in the same word of a command.
var joinedOption = regexp.MustCompile(`^(?:-[\w-]+=|-[A-Za-z])?$`)

// secretWords reads a command that is a list of words. It returns, by index, those that an option
// marks as secret, and where in each the secret starts.
func secretWords(words []any) map[int]int {
	var (
		line   []byte
		starts []int
	)
	for _, word := range words {
		text, isText := word.(string)
		if !isText {
			return nil
		}
		starts = append(starts, len(line))
		// No shell reads these words, so nothing in one ends it.
		for _, c := range []byte(text) {
			if c <= ' ' || strings.IndexByte(`"'\;&|`, c) >= 0 {
				c = '*'
			}
			line = append(line, c)
		}
		line = append(line, ' ')
	}
	secret := map[int]int{}
	for _, found := range findPatterns(string(line), true) {
		i, atStart := slices.BinarySearch(starts, found.start)
		if !atStart {
			i--
		}
		if joinedOption.Match(line[starts[i]:found.start]) {
			secret[i] = found.start - starts[i]
		}
	}
	return secret
}
