package apiclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

const (
	// Arithmetic on a Quantity takes time and memory in step with its digits and with the value
	// of its exponent, and so may parsing it.
	maxExponentDigits = 2
	maxQuantityLength = 64
)

var (
	quantityType    = reflect.TypeFor[resource.Quantity]()
	unmarshalerType = reflect.TypeFor[json.Unmarshaler]()

	number = regexp.MustCompile(`^[-+.\deE]{1,40}[A-Za-z]{0,2}$`)
)

func decode[T any](data []byte, into *T, damage *Damage) error {
	*damage = Damage{}
	if !holdsAbsurdNumber(data) && kjson.UnmarshalCaseSensitivePreserveInts(data, into) == nil {
		return nil
	}
	var tree any
	reader := json.NewDecoder(bytes.NewReader(data))
	reader.UseNumber()
	if err := reader.Decode(&tree); err != nil {
		return err
	}
	readable, err := json.Marshal(damage.prune(tree, reflect.TypeFor[T](), nil))
	if err != nil {
		return err
	}
	*into = *new(T)
	return kjson.UnmarshalCaseSensitivePreserveInts(readable, into)
}

// prune returns value without the parts that do not decode into t, and records those.
func (d *Damage) prune(value any, t reflect.Type, path *field.Path) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch leaf := reflect.PointerTo(t).Implements(unmarshalerType); {
	case !leaf && isObject && t.Kind() == reflect.Struct:
		d.pruneFields(object, t, path)
	case !leaf && isObject && t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			object[key] = d.prune(object[key], t.Elem(), path.Key(key))
		}
	case !leaf && isList && t.Kind() == reflect.Slice:
		for i := range list {
			list[i] = d.prune(list[i], t.Elem(), path.Index(i))
		}
	default:
		if fault := leafFault(value, t); fault != "" {
			d.Unreadable = append(d.Unreadable, field.Invalid(path, shown(value), fault))
			return nil
		}
	}
	return value
}

// shown returns an unreadable value if it is a number. Text, or a misplaced mapping, may hold a secret.
func shown(value any) any {
	if text := fmt.Sprint(value); number.MatchString(text) {
		return text
	}
	return field.OmitValueType{}
}

func (d *Damage) pruneFields(object map[string]any, t reflect.Type, path *field.Path) {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" && f.Anonymous {
			d.pruneFields(object, f.Type, path)
		} else if value, set := object[name]; set {
			object[name] = d.prune(value, f.Type, path.Child(name))
		}
	}
}

func leafFault(value any, t reflect.Type) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	if t == quantityType && holdsAbsurdNumber(text) {
		return "is too large or too small for a quantity; write it like 500m, 2 or 4Gi"
	}
	err = json.Unmarshal(text, reflect.New(t).Interface())
	if _, quotesValue := errors.AsType[*time.ParseError](err); quotesValue {
		return "is not a time; write it like 2026-01-31T09:00:00Z"
	}
	if err != nil {
		return fmt.Sprintf("cannot be read (%.200s); give a value of the right form and range", err)
	}
	return ""
}

// holdsAbsurdNumber reports whether some JSON string in data would be too costly as a Quantity.
func holdsAbsurdNumber(data []byte) bool {
	for text := range bytes.SplitSeq(data, []byte{'"'}) {
		// A Quantity may have space around it, and no digit before its exponent.
		text = bytes.TrimSpace(text)
		if len(text) == 0 || (text[0] > '9' && text[0] != 'e' && text[0] != 'E') || text[0] < '+' {
			continue
		}
		suffix := bytes.TrimLeft(text, "+-.0123456789")
		if len(text)-len(suffix) > maxQuantityLength {
			return true
		}
		if len(suffix) > 0 && (suffix[0] == 'e' || suffix[0] == 'E') {
			exponent := bytes.TrimLeft(suffix[1:], "+-")
			if len(exponent) > maxExponentDigits && len(bytes.TrimLeft(exponent, ".0123456789")) == 0 {
				return true
			}
		}
	}
	return false
}
