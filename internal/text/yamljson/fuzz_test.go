package yamljson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

// What is accepted goes through JSON unchanged, and aliases cannot make it huge. Errors are short.
func FuzzMapping(f *testing.F) {
	for _, seed := range []string{
		"", "---\n---\na: 1", "a: [1, 0x1f, 1_000, 1e3, .5, 99999999999999999999, yes, ~, 2001-01-01]", "a: .inf", "a: !!float 'null'",
		"a: &x {b: 1}\nc: {<<: *x, d: *x}", "a: &x [*x]", "? [a]\n: b", "a: !!binary /w==", `{"a": "\u00e9"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mapping, err := Mapping(text, "a")
		if err != nil {
			if len(err.Error()) > 2<<10 {
				t.Fatalf("the error has %d bytes", len(err.Error()))
			}
			return
		}
		encoded, err := json.Marshal(mapping)
		if err != nil || len(encoded) > 8*maxSize {
			t.Fatalf("%q gives %d bytes of JSON: %v", text, len(encoded), err)
		}
		var again map[string]any
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		if err := decoder.Decode(&again); err != nil || !reflect.DeepEqual(again, mapping) {
			t.Fatalf("%q is %#v, and %#v after JSON: %v", text, mapping, again, err)
		}
	})
}
