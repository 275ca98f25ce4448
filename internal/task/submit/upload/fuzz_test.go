package upload

import (
	"strings"
	"testing"
)

func FuzzIgnoreLetsTheLastLineWin(f *testing.F) {
	for _, seed := range []string{"*.py", "!a\r", "/a/**", "{a,b}", `a\ `, "[", "\ufeffa/\n!/", "**/**/c.py"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for last, want := range map[string]bool{"c.py": true, "!c.py": false} {
			if got := parseIgnore("top/", append(strings.Split(text, "\n"), last)).ignores("top/a/b/c.py", false); got != want {
				t.Fatalf("%q and then %q: ignored is %t", text, last, got)
			}
		}
	})
}
