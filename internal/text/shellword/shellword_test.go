package shellword

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	literal := map[string]string{
		``: ``, `4`: `4`, `{"a": 1}`: `{"a": 1}`, `["$HOME"]`: `["$HOME"]`, `{"a":1}`: `{"a":1}`,
		`"{\"TPU\": 4}"`: `{"TPU": 4}`, "'{\"a\": 1}'\n": `{"a": 1}`, `a\ b`: `a b`, `a\ `: `a `, `"\d"`: `\d`,
		`'$HOME'`: `$HOME`, `'a$$b'`: `a$$b`, `""`: ``, `#x`: `#x`, `~/x`: `~/x`, `{a,b}`: `{a,b}`,
		`a b`: `a b`, ` a`: ` a`, `a;b`: `a;b`, `a;`: `a;`, `a&`: `a&`, `a>b`: `a>b`, `a|b`: `a|b`, `it's`: `it's`,
		`a #b`: `a #b`, `a\`: `a\`, `$(x`: `$(x`, `$A $B`: `$A $B`, `@(a|b)`: `@(a|b)`, "a\nb": "a\nb",
	}
	for value, text := range literal {
		if got := Parse(value); got != Literal(text) {
			t.Errorf("Parse(%q) = %+v, want the literal %q", value, got, text)
		}
	}
	for _, value := range []string{
		`$IP`, `${IP:-a b}`, `$(hostname -i)`, `$(IP):1`, `'$(IP)'`, `"$A $B"`, "`id -u`", `$((1 + 2))`, `$'a\n'`,
	} {
		if got := Parse(value); !got.Expands || got.Source() != value {
			t.Errorf("Parse(%q) = %+v, want it left to the shell", value, got)
		}
	}
}

func TestDeepNestingIsLiteral(t *testing.T) {
	for _, depth := range []int{10_000, 500_000} {
		if Parse(strings.Repeat("$(", depth)).Expands {
			t.Errorf("%d unclosed substitutions parsed as a word", depth)
		}
	}
}

func TestSplits(t *testing.T) {
	for script, want := range map[string]bool{
		`$CMD`: true, `true; ${CMD} --x`: true, `exec $CMD`: true, `if true; then $CMD & fi`: true,
		`eval "$CMD"`: false, `eval $CMD`: false, `bash -c "$CMD"`: false, `$(CMD)`: false,
		`echo $CMD; eval "$CMD"`: false, `$CMD2`: false, `'`: false,
	} {
		if got := Splits(script, "CMD"); got != want {
			t.Errorf("Splits(%q) = %t, want %t", script, got, want)
		}
	}
}
