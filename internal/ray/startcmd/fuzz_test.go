package startcmd

import (
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"
)

// No parameter, resource or label can add a command, a redirection or an argument to the line.
func FuzzLineIsOneCommand(f *testing.F) {
	f.Add("num-cpus", "$(nproc)", "GPU", "1", "a b")
	f.Add("resources", `'{"a": 1}'`, "it's", "1e999999999", "$(A)")
	f.Add("a; b", "c; d #", "memory", "4Gi", "'")
	f.Add("temp-dir", "$A\\", "a\nb", "0.5", "\n")
	f.Fuzz(func(t *testing.T, name, value, resource, quantity, label string) {
		all := strings.Join([]string{name, value, resource, quantity, label}, " ")
		if !utf8.ValidString(all) || strings.Contains(all, "\x00") {
			t.Skip("no argument can hold it")
		}
		node := Node{
			Head: true, Container: &corev1.Container{},
			Params: map[string]string{name: value}, Resources: map[string]string{resource: quantity},
			Labels: map[string]string{"key": label},
		}
		flags := node.Flags()
		line := strings.ReplaceAll(flags.Line(true), "$$", "$") // As Kubernetes passes it on.
		file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		if err != nil || len(file.Stmts) != 1 {
			t.Fatalf("%q is not one command: %v", line, err)
		}
		call, _ := file.Stmts[0].Cmd.(*syntax.CallExpr)
		if call == nil || file.Stmts[0].Background || len(file.Stmts[0].Redirs) > 0 || len(call.Args) != len(flags)+3 {
			t.Fatalf("%q is not ray start --head with %d options", line, len(flags))
		}
		if port, _ := PortOf(node.Params, name, 1); port < 1 || port > 65535 {
			t.Fatalf("%q gives the port %d", value, port)
		}
	})
}
