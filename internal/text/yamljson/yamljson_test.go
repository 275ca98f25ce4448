package yamljson

import (
	"encoding/json"
	"testing"
)

// Stored hashes depend on each of these results.
func TestMappingIsStable(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      `null`,
		"---\n---\na: 1":                        `{"a":1}`,
		"a: [0x1f, 1_000, 1e3, .5, 2.0]":        `{"a":[31,1000,1e3,0.5,2.0]}`,
		"a: 99999999999999999999":               `{"a":99999999999999999999}`,
		"a: [yes, 'yes', ~, 2001-01-01]":        `{"a":[true,"yes",null,"2001-01-01"]}`,
		"{on: a, 0x10: b}":                      `{"0x10":"b","on":"a"}`,
		"a: &x {b: 1, c: 1}\nd: {b: 2, <<: *x}": `{"a":{"b":1,"c":1},"d":{"b":2,"c":1}}`,
	} {
		mapping, err := Mapping(text, "")
		got, _ := json.Marshal(mapping)
		if err != nil || string(got) != want {
			t.Errorf("%q: got %s, %v, want %s", text, got, err, want)
		}
	}
}
