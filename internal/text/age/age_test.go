package age

import "testing"

func TestValue(t *testing.T) {
	for text, want := range map[string]string{
		"30d": "30d", "48h": "2d", "90m": "1h30m0s", "30": "", "0d": "", "-1h": "", "1.5d": "", "999999d": "",
	} {
		var v Value
		if err := v.Set(text); (err != nil) != (want == "") || (err == nil && v.String() != want) {
			t.Errorf("%s: got %s and %v", text, &v, err)
		}
	}
}
