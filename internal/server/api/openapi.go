package api

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/version"
)

// outline has the routes. Those under x-each-kind are written out for each kind, and the schemas come from the CRDs and
// from the types that the routes encode, so that they cannot drift.
//
//go:embed openapi.yaml
var outline []byte

// OpenAPI returns the document of every route of the API and of the history.
var OpenAPI = sync.OnceValue(func() []byte {
	var document map[string]any
	if err := yaml.Unmarshal(outline, &document); err != nil {
		panic(err) // It is built in.
	}
	paths, components := document["paths"].(map[string]any), document["components"].(map[string]any)
	known := schemas(components["schemas"].(map[string]any))
	forEachKind, _ := json.Marshal(document["x-each-kind"])
	delete(document, "x-each-kind")
	for _, kind := range manifest.Kinds() {
		var own struct{ Paths, Schemas map[string]any }
		_ = json.Unmarshal([]byte(strings.NewReplacer("KIND", kind, "RESOURCE", rayspec.Resource(kind)).Replace(string(forEachKind))), &own)
		maps.Copy(paths, own.Paths)
		maps.Copy(known, own.Schemas)
		known[kind] = manifest.CRD(kind).Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	for _, value := range []any{doctor.Report{}, record.List{}, record.Details{}, record.Changes{}, metav1.Status{}} {
		known.of(reflect.TypeOf(value))
	}
	document["info"].(map[string]any)["version"] = version.Current
	encoded, _ := json.Marshal(document) // It holds only what was decoded, and maps.
	return encoded
})

func serveOpenAPI(w http.ResponseWriter, _ *http.Request, _ *signin.Caller) error {
	writeJSON(w, http.StatusOK, json.RawMessage(OpenAPI()))
	return nil
}

// schemas holds those with a name, such as doctor.Report.
type schemas map[string]any

type schema = map[string]any

// of describes what encoding/json makes of a type.
func (s schemas) of(t reflect.Type) schema {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return schema{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.RawMessage]():
		return schema{"type": "object"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Slice:
		return schema{"type": "array", "items": s.of(t.Elem())}
	case reflect.Map:
		return schema{"type": "object", "additionalProperties": s.of(t.Elem())}
	case reflect.String:
		return schema{"type": "string"}
	case reflect.Bool:
		return schema{"type": "boolean"}
	case reflect.Float64:
		return schema{"type": "number"}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return schema{"type": "integer"}
	case reflect.Struct:
		name := path.Base(t.PkgPath()) + "." + t.Name()
		if s[name] == nil {
			properties := schema{}
			s[name] = schema{"type": "object", "properties": properties}
			s.addFields(properties, t)
		}
		return schema{"$ref": "#/components/schemas/" + name}
	default:
		panic(fmt.Sprint("no schema is known for ", t))
	}
}

func (s schemas) addFields(properties schema, t reflect.Type) {
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			s.addFields(properties, field.Type)
		case name != "" && name != "-":
			properties[name] = s.of(field.Type)
		}
	}
}
