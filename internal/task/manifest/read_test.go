package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	utf "golang.org/x/text/encoding/unicode"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

const cluster = `apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: demo
  annotations: {example.com/note: "é/😀"}
spec:
  headGroupSpec:
    template: &pod
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.54.0
  workerGroupSpecs:
    - groupName: pool
      replicas: 2
      template: *pod
`

const (
	jsonPod     = `{"spec": {"containers": [{"name": "ray", "image": "rayproject/ray:2.54.0"}]}}`
	jsonCluster = `{"apiVersion": "ray.io/v1", "kind": "RayCluster",
	"metadata": {"name": "demo", "annotations": {"example.com/note": "\u00e9/😀"}},
	"spec": {"headGroupSpec": {"template": ` + jsonPod + `},
		"workerGroupSpecs": [{"groupName": "pool", "replicas": 2.0, "template": ` + jsonPod + `}]}}
`
	configMap = `{"apiVersion": "v1", "kind": "ConfigMap"}` + "\n"
	job       = "apiVersion: ray.io/v1\nkind: RayJob\nmetadata: {name: a}\n"
)

var withoutKind = cluster[strings.Index(cluster, "metadata"):]

func edited(old, text string) string { return strings.Replace(cluster, old, text, 1) }

func item(text string) string { return "- " + strings.ReplaceAll(text, "\n", "\n  ") }

func utf16(order utf.Endianness, text string) string {
	text, _ = utf.UTF16(order, utf.UseBOM).NewEncoder().String(text)
	return text
}

// forms are ways to save one cluster, each with the line of its replicas.
var forms = map[string]struct {
	text string
	line int
}{
	"plain":                {cluster, 15},
	"CRLF":                 {strings.ReplaceAll("---\n"+cluster+"---\n", "\n", "\r\n"), 16},
	"BOM":                  {"\ufeff---\n" + cluster, 16},
	"BOM of a joined file": {configMap + "---\n\ufeff" + cluster, 17},
	"UTF-16LE":             {utf16(utf.LittleEndian, strings.ReplaceAll(cluster, "\n", "\r\n")), 15},
	"UTF-16BE":             {utf16(utf.BigEndian, cluster), 15},
	"Latin-1 comment":      {"# caf\xe9\n" + cluster, 16},
	"empty documents":      {"---\n---\n# nothing\n--- # here\n" + cluster + "...\n---", 19},
	"other kinds":          {"apiVersion: v1\nkind: Secret\n---\n" + cluster + "---\n" + configMap, 18},
	"List":                 {"apiVersion: v1\nkind: List\nitems:\n- " + configMap + item(cluster), 19},
	"list of one kind":     {"apiVersion: ray.io/v1\nkind: RayClusterList\nitems:\n" + item(withoutKind), 16},
	"JSON":                 {jsonCluster, 4},
	"JSON documents":       {configMap + "---\n" + jsonCluster, 6},
	"JSON in UTF-16":       {utf16(utf.LittleEndian, jsonCluster), 4},
	"merge key":            {edited("- groupName: pool", "- <<: [{groupName: pool}, {groupName: other, replicas: 9}]"), 15},
	"v1alpha1":             {edited("/v1", "/v1alpha1"), 15},
	"nulls and a status":   {cluster + "      maxReplicas:\n      suspend: ~\nstatus: {state: ready}\n", 15},
}

func TestEveryFormGivesTheSameObject(t *testing.T) {
	want := Parse("f", []byte(cluster)).Objects[0].Typed.(*rayv1.RayCluster)
	g := want.Spec.WorkerGroupSpecs[0]
	if g.NumOfHosts != 1 || *g.Replicas != 2 || *g.MinReplicas != 0 || len(g.Template.Spec.Containers) != 1 {
		t.Fatalf("the group lacks its defaults or its template: %+v", g)
	}
	for name, form := range forms {
		in := Parse("f", []byte(form.text))
		if err := in.Err(); err != nil || len(in.Objects) != 1 {
			t.Errorf("%s: %d objects, %v", name, len(in.Objects), err)
			continue
		}
		if diff := cmp.Diff(want, in.Objects[0].Typed); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if line := in.Objects[0].Line("spec.workerGroupSpecs[0].replicas"); line != form.line {
			t.Errorf("%s: replicas is on line %d, want %d", name, line, form.line)
		}
	}
}

func TestLine(t *testing.T) {
	o := Parse("f", []byte(edited(` {example.com/note: "é/😀"}`, "\n    a: b\n    a.b/c: d"))).Objects[0]
	for path, want := range map[string]int{
		"": 1, "kind": 2, "metadata.annotations[a.b/c]": 7, "metadata.annotations.a.b/c": 7, "metadata.annotations[a]": 6,
		"metadata.labels[x]": 3, "spec.workerGroupSpecs[7]": 15, "spec.workerGroupSpecs[0].template": 18,
		"spec.workerGroupSpecs[0].template.spec.containers[0].image": 14,
	} {
		if got := o.Line(path); got != want {
			t.Errorf("%q is on line %d, want %d", path, got, want)
		}
	}
}

func bomb(levels int) string {
	text := "a0: &a0 {x: x}\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return text
}

func TestLimits(t *testing.T) {
	wide := "apiVersion: v1\nkind: ConfigMap\na: &a " + strings.Repeat("x", 1<<20) + "\nb: *a\n---\n"
	for name, tc := range map[string]struct{ text, want string }{
		"alias bomb":        {bomb(40), "limit of 3 MiB"},
		"many small bombs":  {strings.Repeat(wide, 9), "limit of 16 MiB"},
		"large document":    {"a: " + strings.Repeat("x", MaxDocumentBytes), "limit of 3 MiB"},
		"large JSON":        {`{"a": "` + strings.Repeat("x", MaxDocumentBytes) + `"}`, "limit of 3 MiB"},
		"alias of itself":   {"a: &a [*a]", "alias of itself"},
		"merge of itself":   {"a: &a {<<: *a}", "alias of itself"},
		"deep":              {strings.Repeat("[", 300) + strings.Repeat("]", 300), "200 levels"},
		"deep and unclosed": {strings.Repeat("[", 1<<20), "200 levels"},
		"deep JSON":         {strings.Repeat(`{"a":`, 1<<18), "200 levels"},
		"many faults":       {strings.Repeat("a\n---\n", 1000), "no further after 50"},
	} {
		if err := Parse("f", []byte(tc.text)).Err(); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %.300v, want %q", name, err, tc.want)
		}
	}
	err := Read([]string{"-"}, false, endless{}).Err()
	if err == nil || !strings.Contains(err.Error(), "<stdin>: is larger than the limit of 16 MiB") {
		t.Errorf("endless input: %v", err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadFindsFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/a.yaml", "d/b.yml", "d/c.json", "d/notes.txt", "d/sub/e.yaml", "none/notes.txt"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(cluster), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, tc := range []struct {
		paths        string
		recursive    bool
		files, fault string
	}{
		{"d", false, "d/a.yaml d/b.yml d/c.json", "<nil>"},
		{"d", true, "d/a.yaml d/b.yml d/c.json d/sub/e.yaml", "<nil>"},
		{"d/notes.txt - -", false, "d/notes.txt <stdin>", "<nil>"},
		{"gone d/a.yaml", false, "d/a.yaml", "gone: cannot be read"},
		{"none", false, "", "none: holds no .yaml"},
	} {
		in := Read(strings.Fields(tc.paths), tc.recursive, strings.NewReader(cluster))
		var files []string
		for _, o := range in.Objects {
			files = append(files, filepath.ToSlash(o.File))
		}
		if got := strings.Join(files, " "); got != tc.files || !strings.HasPrefix(fmt.Sprint(in.Err()), tc.fault) {
			t.Errorf("%+v: read %q, %v", tc, got, in.Err())
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, form := range forms {
		f.Add([]byte(form.text))
	}
	for _, mistake := range mistakes {
		f.Add([]byte(mistake.text))
	}
	f.Add([]byte(bomb(12)))
	f.Fuzz(func(t *testing.T, content []byte) {
		in := Parse("f", content)
		report := in.Check(desired.Options{})
		for _, p := range report.Problems {
			inFile := p.File == "f" && p.Line >= 0 && p.Line <= len(content)+2
			if !inFile || p.Message == "" || strings.ContainsFunc(p.String(), unicode.IsControl) {
				t.Errorf("a malformed problem: %#v", p)
			}
		}
		if report.Valid && in.Err() != nil {
			t.Errorf("valid, but %v", in.Err())
		}
		if again := Parse("f", content).Check(desired.Options{}); !slices.Equal(again.Problems, report.Problems) {
			t.Errorf("two readings differ: %s", cmp.Diff(report, again))
		}
	})
}
