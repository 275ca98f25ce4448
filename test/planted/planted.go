// Package planted makes manifests with made-up secrets in them, for tests that must not find one again.
package planted

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	// Mark is in every secret. No generated name has it, since those have no vowels.
	Mark = "ozq7"
	// Known is the value of DB_PASSPHRASE in each manifest. Nothing else shows that it is secret.
	Known = Mark + "-Jk2mPv9Lr4"
	// Text has a secret of each sort: in a URL, after a name, and bare. It is malformed in most fields.
	Text = "postgres://app:" + Mark + "url@db/shop --api-key " + Mark + "flag " + Known + " today"
)

const (
	pod = `{spec: {containers: [{name: ray, image: "rayproject/ray:2.54.0", env: [{name: DB_PASSPHRASE, value: ` + Known + `}],
		ports: [{name: serve, containerPort: 8000}]}]}}`
	cluster = `{headGroupSpec: {template: ` + pod + `}, workerGroupSpecs: [{groupName: pool, replicas: 0, template: ` + pod + `}]}`
	job     = `{entrypoint: python a.py, rayClusterSpec: ` + cluster + `}`
)

var specs = map[string]string{
	"RayCluster": cluster,
	"RayJob":     job,
	"RayService": `{serveConfigV2: "applications: [{import_path: a}]", rayClusterConfig: ` + cluster + `}`,
	"RayCronJob": `{schedule: "0 0 29 2 *", jobTemplate: ` + job + `}`,
}

// Manifest is a valid one, but for what was planted in one field.
type Manifest struct {
	// Field is the path to it, and Holder the Go type that has the field.
	Field  string
	Holder reflect.Type
	Object map[string]any
}

// InEveryField returns a manifest with Text for each text field of the four kinds, and for each key
// and value of a mapping. A type that occurs in several places is planted in the first.
func InEveryField() []Manifest {
	p := planter{seen: map[reflect.Type]bool{}}
	for _, spec := range []any{rayv1.RayClusterSpec{}, rayv1.RayJobSpec{}, rayv1.RayServiceSpec{}, rayv1.RayCronJobSpec{}} {
		p.kind = strings.TrimSuffix(reflect.TypeOf(spec).Name(), "Spec")
		p.visit(reflect.TypeOf(spec), nil, []string{"spec"})
	}
	return p.manifests
}

// Malformed returns manifests with the typos that put a secret where a parser would quote it. These
// secrets have no name or format that marks them, so only an error that quotes nothing keeps them out.
func Malformed() (manifests []Manifest) {
	add := func(kind, path string, value any) {
		manifests = append(manifests, plant(kind, nil, strings.Split(path, "."), value))
	}
	for _, variables := range []string{
		"{DB=@@}", "{DB=@@: a}", "{DB:@@}", "{DB @@}", "{DB: a,@@}", "{DB: *@@}", "{DB: !@@ a}", "{DB: !!int @@}", "{DB: %@@}",
		"{DB=@@, DB=@@}", "[DB=@@]", "DB=@@", "{DB: [@@]}", "{DB: {@@: a}}", `{DB: "@@}`, `{DB: "@@\0"}`, "{DB: {{@@}}}",
	} {
		env := "{env_vars: " + strings.Replace(variables, "@@", Mark+"x9", 2) + "}"
		add("RayJob", "spec.runtimeEnvYAML", env)
		add("RayCronJob", "spec.jobTemplate.runtimeEnvYAML", env)
		// In a Serve config the operator leaves these two to Ray.
		if variables != `{DB: "@@\0"}` && variables != "{DB=@@: a}" {
			add("RayService", "spec.serveConfigV2", "applications: [{import_path: a, runtime_env: "+env+"}]")
		}
	}
	add("RayJob", "spec.entrypoint", "run "+Mark+"\x00")
	add("RayCluster", "spec.headGroupSpec.rayStartParams", map[string]any{"--redis=" + Mark: "a"})
	add("RayCluster", "spec.headGroupSpec.rayStartParams.system-config", `{"bucket": ["`+Mark+`"`)
	add("RayCluster", "spec.headGroupSpec.template.spec.containers.0.env", map[string]any{"DB": Mark})
	add("RayCluster", "spec.headGroupSpec.template.spec.containers.0.env", []any{"DB=" + Mark})
	add("RayCluster", "spec.headGroupSpec.template.spec.containers.0.env.0.value", []any{Mark})
	add("RayCluster", "spec.headGroupSpec.template.spec.containers.0.args", "run "+Mark)
	return manifests
}

type planter struct {
	kind      string
	seen      map[reflect.Type]bool
	manifests []Manifest
}

func (p *planter) visit(t, holder reflect.Type, path []string) {
	below := func(step string) []string { return append(slices.Clip(path), step) }
	switch {
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		p.manifests = append(p.manifests, plant(p.kind, holder, path, Text))
	case t.Kind() == reflect.Pointer:
		p.visit(t.Elem(), holder, path)
	case t.Kind() == reflect.Slice:
		p.visit(t.Elem(), holder, below("0"))
	case t.Kind() == reflect.Map:
		p.visit(t.Elem(), holder, below("some"))
		p.manifests = append(p.manifests, plant(p.kind, holder, below("token="+Mark), "1"))
	case t.Kind() == reflect.Struct && !p.seen[t]:
		p.seen[t] = true
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				p.visit(field.Type, t, below(name))
			} else {
				p.visit(field.Type, t, path)
			}
		}
	}
}

func plant(kind string, holder reflect.Type, path []string, value any) Manifest {
	var object map[string]any
	// The annotation keeps Known known when the variable itself is overwritten.
	text := fmt.Sprintf("{apiVersion: ray.io/v1, kind: %s, metadata: {name: planted, annotations: {example.com/token: %s}}, spec: %s}",
		kind, Known, strings.ReplaceAll(specs[kind], "\t", ""))
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		panic(err)
	}
	with(object, path, value)
	return Manifest{Field: kind + " " + strings.Join(path, "."), Holder: holder, Object: object}
}

// with sets the value at a path, in which "0" is the first item of a list.
func with(parent any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if path[0] == "0" {
		list, _ := parent.([]any)
		if len(list) == 0 {
			list = []any{nil}
		}
		list[0] = with(list[0], path[1:], value)
		return list
	}
	fields, _ := parent.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	fields[path[0]] = with(fields[path[0]], path[1:], value)
	return fields
}
