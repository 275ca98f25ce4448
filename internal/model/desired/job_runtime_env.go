package desired

import "github.com/raykeeper/raykeeper/internal/text/yamljson"

// RuntimeEnv reads spec.runtimeEnvYAML into the values of encoding/json, with numbers as
// json.Number. Keys and dates stay as written, and integers keep all their digits.
func RuntimeEnv(text string) (map[string]any, error) {
	return yamljson.Mapping(text, "pip, env_vars and working_dir")
}
