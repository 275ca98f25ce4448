package validate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// envRule returns what is wrong with the value at a place in a runtime environment.
type envRule func(at string, value any) []string

// runtimeEnvRules holds the fields whose types Ray checks. Any other key may be a plugin's.
var runtimeEnvRules = map[string]envRule{
	"env_vars":                  envVariables,
	"working_dir":               envText,
	"py_modules":                envTexts,
	"py_executable":             envText,
	"excludes":                  envTexts,
	"java_jars":                 envTexts,
	"image_uri":                 envText,
	"worker_process_setup_hook": envText,
	"conda":                     textOr(envFields(nil)),
	"nsight":                    textOr(envFields(nil)),
	"rocprof_sys":               textOr(envFields(nil)),
	"container": envFields(map[string]envRule{
		"image": envText, "worker_path": envText, "run_options": envTexts,
	}),
	"config": envFields(map[string]envRule{
		"setup_timeout_seconds": envTimeout, "eager_install": envBool, "log_files": envTexts,
	}),
	"pip": envPackages(map[string]envRule{
		"packages": textOr(envTexts), "pip_check": envBool, "pip_version": envText, "pip_install_options": envTexts,
	}),
	"uv": envPackages(map[string]envRule{
		"packages": envTexts, "uv_check": envBool, "uv_version": envText, "uv_pip_install_options": envTexts,
	}),
}

// runtimeEnvProblems returns what Ray would refuse. uploads says whether a submitter sends local files.
func runtimeEnvProblems(env map[string]any, uploads bool) []string {
	problems := envFields(runtimeEnvRules)("", env)
	installers := slices.DeleteFunc([]string{"conda", "pip", "uv"}, func(key string) bool { return env[key] == nil })
	if len(installers) > 1 {
		problems = append(problems, strings.Join(installers, " and ")+" cannot be combined; keep one")
	}
	problems = append(problems, sourceProblems("working_dir", env["working_dir"], uploads)...)
	modules, _ := env["py_modules"].([]any)
	for i := 0; i < len(modules) && len(problems) < MaxErrors; i++ {
		problems = append(problems, sourceProblems(fmt.Sprintf("py_modules[%d]", i), modules[i], uploads)...)
	}
	return problems
}

func sourceProblems(at string, value any, uploads bool) []string {
	if source, isText := value.(string); isText && !uploads && !strings.Contains(source, "://") {
		return []string{at + " is a local path, which nothing uploads in HTTPMode; use the URL of a .zip file, or K8sJobMode"}
	}
	return nil
}

func wrongType(at string, value any, want string) []string {
	kind := "empty"
	switch value.(type) {
	case string:
		kind = "text"
	case bool:
		kind = "a boolean (as are yes, no, on and off)"
	case json.Number:
		kind = "a number"
	case []any:
		kind = "a list"
	case map[string]any:
		kind = "a mapping"
	}
	return []string{fmt.Sprintf("%s is %s, but Ray accepts only %s", shortened(at), kind, want)}
}

func envText(at string, value any) []string {
	if _, ok := value.(string); !ok {
		return wrongType(at, value, "a string; put it in quotes")
	}
	return nil
}

func envBool(at string, value any) []string {
	if _, ok := value.(bool); !ok {
		return wrongType(at, value, "true or false, without quotes")
	}
	return nil
}

func envTimeout(at string, value any) []string {
	number, _ := value.(json.Number)
	if seconds, err := number.Int64(); err != nil || seconds <= 0 && seconds != -1 {
		return wrongType(at, value, "a whole number above 0, or -1 for no limit")
	}
	return nil
}

func envTexts(at string, value any) (problems []string) {
	list, ok := value.([]any)
	if !ok {
		return wrongType(at, value, "a list of strings")
	}
	for i := 0; i < len(list) && len(problems) < MaxErrors; i++ {
		problems = append(problems, envText(fmt.Sprintf("%s[%d]", at, i), list[i])...)
	}
	return problems
}

func envVariables(at string, value any) (problems []string) {
	variables, ok := value.(map[string]any)
	if list, isList := value.([]any); !ok && (!isList || len(list) > 0) {
		return wrongType(at, value, "a mapping of NAME: \"value\"")
	}
	for _, name := range keys(variables) {
		if len(problems) >= MaxErrors {
			break
		}
		text, _ := variables[name].(string)
		shown := shortened(redact.Variable(name, variables[name] != nil))
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(text, 0) {
			const format = `%s.%q cannot be set; write NAME: "value", with no = in the name and no NUL`
			problems = append(problems, fmt.Sprintf(format, at, shown))
			continue
		}
		problems = append(problems, envText(at+"."+shown, variables[name])...)
	}
	return problems
}

func textOr(other envRule) envRule {
	return func(at string, value any) []string {
		if _, isText := value.(string); isText {
			return nil
		}
		return other(at, value)
	}
}

// envFields checks a mapping's known fields. Ray takes an empty one for absent.
func envFields(rules map[string]envRule) envRule {
	return func(at string, value any) (problems []string) {
		fields, ok := value.(map[string]any)
		if !ok {
			return wrongType(at, value, "a mapping")
		}
		for _, name := range keys(rules) {
			if fields[name] != nil {
				problems = append(problems, rules[name](strings.TrimPrefix(at+"."+name, "."), fields[name])...)
			}
		}
		return problems
	}
}

// envPackages checks the name of a requirements file, a list of packages, or a mapping with options.
func envPackages(options map[string]envRule) envRule {
	return textOr(func(at string, value any) []string {
		fields, isMapping := value.(map[string]any)
		switch {
		case !isMapping:
			return envTexts(at, value)
		case fields["packages"] == nil:
			return []string{at + " has no packages; list them under " + at + ".packages"}
		}
		return envFields(options)(at, value)
	})
}
