package redact

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestMaskRayLog(t *testing.T) {
	for _, line := range []string{
		`Creating runtime env: {"env_vars": {"A": "x}hidden"}} with timeout`,
		`runtime_env={'env_vars': {'A': 'hidden'}}`,
		`--serialized-runtime-env-context={\"env_vars\":{\"A\":\"hidden\"}}`,
		`Running pip install https://me:hidden@example.test/a.whl`,
		`raylet --redis-password=hidden --port=1`,
	} {
		text := "before\n" + line + "\nthe key env_vars stays\n"
		masked := []byte(text)
		MaskRayLog(masked)
		got := string(masked)
		if strings.Contains(got, "hidden") || !strings.HasPrefix(got, text[:15]) || !strings.HasSuffix(got, "\nthe key env_vars stays\n") {
			t.Errorf("got %q", got)
		}
	}
}

func TestReply(t *testing.T) {
	known := Of(map[string]any{"password": "hidden-by-value"})
	for reply, want := range map[string]string{
		`{"runtime_env":{"env_vars":{"A":"hidden"},"pip":["a==1"]}}`:  `{"runtime_env":{"env_vars":{"A":"[removed]"},"pip":["a==1"]}}`,
		`{"serialized_runtime_env":"{\"env_vars\":{\"A\":\"b\"}}"}`:   `{"serialized_runtime_env":"{\"env_vars\":{\"A\":\"[removed]\"}}"}`,
		`{"serialized_runtime_env":"{\"env_vars\":{\"A\":\"cut off"}`: `{"serialized_runtime_env":"[removed]"}`,
		`{"user_config":{"a":["hidden"],"n":2}}`:                      `{"user_config":{"a":["[removed]"],"n":2}}`,
		`{"cmdline":["x","--password","hidden"]}`:                     `{"cmdline":["x","--password","[removed]"]}`,
		`{"message":"bad {'env_vars': {'A': 'b'}}\nnext"}`:            `{"message":"bad {'env_vars': [removed]\nnext"}`,
		`{"message":"got hidden-by-value","task_id":"token=1"}`:       `{"message":"got [removed]","task_id":"token=1"}`,
		`{"metadata":{"api_key":"hidden","owner":"ml"}}`:              `{"metadata":{"api_key":"[removed]","owner":"ml"}}`,
	} {
		var decoded any
		if err := json.Unmarshal([]byte(reply), &decoded); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(known.Reply(decoded)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzMaskKeepsEveryLine(f *testing.F) {
	f.Add("a env_vars={b\npassword: c\n", "password")
	f.Fuzz(func(t *testing.T, text, value string) {
		masked := []byte(text)
		MaskValues(masked, []string{value})
		MaskRayLog(masked)
		for i := range masked {
			if masked[i] != text[i] && (masked[i] != '*' || text[i] == '\n') {
				t.Fatalf("%q became %q", text, masked)
			}
		}
	})
}
