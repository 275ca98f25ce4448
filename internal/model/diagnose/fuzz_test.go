package diagnose

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// Whatever the log holds, its failure fits in a condition, and enough good rounds end it.
func FuzzReadSidecarLog(f *testing.F) {
	f.Add("  File \"a.py\", line 1, in _patch\n" +
		"requests.exceptions.HTTPError: 403 Client Error: Forbidden for url: https://kubernetes.default/apis?a=1\n")
	f.Add("token=abc \xff\n" + supervisorMark + "\nBearer abc\n" + supervisorMark)
	f.Add(listedMark + " 7\r\n  File \"\nKeyError: " + strings.Repeat("é", maxQuoted))
	f.Fuzz(func(t *testing.T, tail string) {
		log := ReadSidecarLog(tail)
		for _, text := range []string{log.Failure(), log.Progress} {
			if len(text) > maxQuoted || !utf8.ValidString(text) || strings.Contains(text, "\n") {
				t.Fatalf("%q is not one short line", text)
			}
		}
		if log.Failing() && log.last.status() != "" && !utf8.ValidString(log.last.request()) {
			t.Fatalf("%q is not UTF-8", log.last.request())
		}
		later := ReadSidecarLog(tail + strings.Repeat("\n"+listedMark, listingsAfterWrite))
		if later.Failing() || later.Progress != listedMark {
			t.Fatalf("good rounds after %q leave %+v", tail, later)
		}
	})
}
