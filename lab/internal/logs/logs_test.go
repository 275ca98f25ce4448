package logs

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestCopy(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	writer := &Writer{To: file}
	for _, part := range []string{"on", "e\n\nthree\nfo", "ur"} {
		if _, err := io.WriteString(writer, part); err != nil {
			t.Fatal(err)
		}
	}
	for query, want := range map[string]string{
		"":                               "one\n\nthree\nfour",
		"tailLines=0":                    "",
		"tailLines=2":                    "three\nfour",
		"tailLines=9":                    "one\n\nthree\nfour",
		"tailLines=2&limitBytes=7":       "three\nf",
		"sinceSeconds=3600":              "one\n\nthree\nfour",
		"sinceTime=2999-01-01T00:00:00Z": "",
		"tailLines=1&timestamps=true":    `\d{4}-\S+Z four`,
	} {
		values, _ := url.ParseQuery(query)
		options, err := ParseOptions(values)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := Copy(t.Context(), &got, file.Name(), options); err != nil || !regexp.MustCompile("^"+want+"$").MatchString(got.String()) {
			t.Errorf("%q: got %q, %v; want %q", query, &got, err, want)
		}
	}
	if _, err := ParseOptions(url.Values{"tailLines": {"-1"}}); err == nil {
		t.Error("a negative tailLines was accepted")
	}
}
