package redact

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTextHidesAPasswordOnItsOwnLine(f *testing.F) {
	const secret = "s3cr3tV4lue"
	for _, seed := range []string{
		"", "redis://a:b@c/0", `{"token": "x\"y"}`, "curl -u a:b é", "Authorization: Bearer 12345678", "--password '",
		"-----BEGIN PRIVATE KEY-----\nx",
	} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, secret) || !utf8.ValidString(before) || !utf8.ValidString(after) {
			t.Skip()
		}
		if got := Text(before + "\npassword=" + secret + "\n" + after); strings.Contains(got, secret) || !utf8.ValidString(got) {
			t.Fatalf("between %q and %q, it gives %q", before, after, got)
		}
	})
}
