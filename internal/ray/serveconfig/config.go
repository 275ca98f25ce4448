// Package serveconfig turns spec.serveConfigV2 into the JSON that Ray Serve takes. It checks what
// the operator relies on, and leaves the rest to Ray, whose schema differs between versions.
package serveconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/text/yamljson"
)

// maxConfig lets a config fit in an annotation, with its quotes escaped.
const maxConfig = 100 << 10

type object = map[string]any

// Parse returns a config as canonical JSON: texts that mean the same give the same bytes, and
// numbers keep their digits. An error is worded to follow the name of the field.
func Parse(yamlText string) (config []byte, err error) {
	root, err := yamljson.Mapping(yamlText, "applications and http_options")
	if err != nil {
		return nil, err
	}
	apps, _ := root["applications"].([]any)
	if len(apps) == 0 {
		return nil, errors.New("has no list of applications; add applications, with at least one entry that has an import_path")
	}
	seen := map[string]int{}
	for i, entry := range apps {
		path := fmt.Sprintf("applications[%d]", i)
		if err := checkApp(path, entry); err != nil {
			return nil, err
		}
		name := appName(entry)
		if first, twice := seen[name]; twice {
			return nil, fmt.Errorf("has two applications named %.100q, applications[%d] and %s; give each its own name",
				redact.Text(name), first, path)
		}
		seen[name] = i
	}
	config = encode(root)
	if len(config) > maxConfig {
		return nil, fmt.Errorf("is %d bytes as JSON, over the limit of 100 KiB; "+
			"move bulky args or user_config into working_dir or the image", len(config))
	}
	return config, nil
}

// Absent reports whether a text asks for no application at all, as opposed to being malformed.
func Absent(yamlText string) bool {
	root, err := yamljson.Mapping(yamlText, "")
	apps, isList := root["applications"].([]any)
	return err == nil && (len(root) == 0 || (isList && len(apps) == 0))
}

func checkApp(path string, entry any) error {
	app, isMapping := entry.(object)
	if !isMapping {
		return fmt.Errorf("has no mapping at %s; give it keys such as name and import_path", path)
	}
	if _, isText := app["name"].(string); !isText && app["name"] != nil {
		return fmt.Errorf("has a name that is not text at %s.name; quote it", path)
	}
	if importPath, _ := app["import_path"].(string); importPath == "" {
		return fmt.Errorf("has no import_path in %s; add one, such as my_module:app", path)
	}
	if err := checkEnv(path, app); err != nil {
		return err
	}
	deployments, _ := app["deployments"].([]any)
	for i, entry := range deployments {
		deployment, _ := entry.(object)
		options, _ := deployment["ray_actor_options"].(object)
		if err := checkEnv(fmt.Sprintf("%s.deployments[%d].ray_actor_options", path, i), options); err != nil {
			return err
		}
	}
	return nil
}

// checkEnv refuses the env_vars that Ray would accept at first, and then fail to deploy.
func checkEnv(path string, owner object) error {
	env, _ := owner["runtime_env"].(object)
	vars, isMapping := env["env_vars"].(object)
	if !isMapping && env["env_vars"] != nil {
		return fmt.Errorf("has no mapping at %s.runtime_env.env_vars; write it as NAME: \"value\"", path)
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if _, isText := vars[name].(string); !isText {
			return fmt.Errorf("has a value that is not text at %s.runtime_env.env_vars[%.100q]; quote it",
				path, redact.Variable(name, vars[name] != nil))
		}
	}
	return nil
}

// Apps returns the sorted names of a config's applications. The one without a name is called default.
func Apps(config []byte) []string {
	root, _ := decode(config)
	apps, _ := root["applications"].([]any)
	var names []string
	for _, app := range apps {
		names = append(names, appName(app))
	}
	slices.Sort(names)
	return names
}

// FromApps returns a config of the applications that Ray reports as deployed, sorted by name.
// Entries that are no objects are left out: Ray has none for an application that it is deleting.
func FromApps(apps []json.RawMessage) []byte {
	entries := []any{}
	for _, text := range apps {
		if app, err := decode(text); err == nil {
			entries = append(entries, app)
		}
	}
	slices.SortStableFunc(entries, func(a, b any) int { return cmp.Compare(appName(a), appName(b)) })
	return encode(object{"applications": entries})
}

func appName(entry any) string {
	app, _ := entry.(object)
	name, _ := app["name"].(string)
	return cmp.Or(name, "default")
}

func decode(text []byte) (object, error) {
	var value object
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || value == nil {
		return nil, errors.New("is not a JSON object")
	}
	return value, nil
}

func encode(value object) []byte {
	// The values all came from JSON, or from a reader that gives only what JSON can hold.
	text, _ := json.Marshal(value)
	return text
}
