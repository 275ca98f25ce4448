package validate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// envValue is a value within the runtime environment at a place. The name is its own path, such as pip.packages[0].
type envValue struct {
	at    place
	name  string
	value any
}

// envRule refuses a value that Ray would refuse.
type envRule func(envValue)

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

// checkRuntimeEnv refuses what Ray would. uploads says whether a submitter sends local files.
func checkRuntimeEnv(env map[string]any, uploads bool, at place) {
	whole := envValue{at: at, value: env}
	envFields(runtimeEnvRules)(whole)
	installers := slices.DeleteFunc([]string{"conda", "pip", "uv"}, func(key string) bool { return env[key] == nil })
	if len(installers) > 1 {
		at.invalid(omitted, strings.Join(installers, " and ")+" cannot be combined; keep one")
	}
	if !uploads {
		envRemote(whole.child("working_dir", env["working_dir"]))
		whole.child("py_modules", env["py_modules"]).each(envRemote)
	}
}

func (e envValue) child(name string, value any) envValue {
	return envValue{e.at, strings.TrimPrefix(e.name+"."+name, "."), value}
}

// each applies a rule to the items of a list, and reports whether the value is one.
func (e envValue) each(rule envRule) bool {
	list, ok := e.value.([]any)
	for i := 0; i < len(list) && len(e.at.errs) < MaxErrors; i++ {
		rule(envValue{e.at, fmt.Sprintf("%s[%d]", e.name, i), list[i]})
	}
	return ok
}

func (e envValue) wrongType(want string) {
	kind := "empty"
	switch e.value.(type) {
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
	e.at.invalidf(omitted, "%s is %s, but Ray accepts only %s", shortened(e.name), kind, want)
}

func envRemote(e envValue) {
	if source, isText := e.value.(string); isText && !strings.Contains(source, "://") {
		e.at.invalid(omitted,
			e.name+" is a local path, which nothing uploads in HTTPMode; use the URL of a .zip file, or K8sJobMode")
	}
}

func envText(e envValue) {
	if _, ok := e.value.(string); !ok {
		e.wrongType("a string; put it in quotes")
	}
}

func envBool(e envValue) {
	if _, ok := e.value.(bool); !ok {
		e.wrongType("true or false, without quotes")
	}
}

func envTimeout(e envValue) {
	number, _ := e.value.(json.Number)
	if seconds, err := number.Int64(); err != nil || seconds <= 0 && seconds != -1 {
		e.wrongType("a whole number above 0, or -1 for no limit")
	}
}

func envTexts(e envValue) {
	if !e.each(envText) {
		e.wrongType("a list of strings")
	}
}

func envVariables(e envValue) {
	variables, ok := e.value.(map[string]any)
	if list, isList := e.value.([]any); !ok && (!isList || len(list) > 0) {
		e.wrongType(`a mapping of NAME: "value"`)
	}
	for _, name := range keys(variables) {
		if len(e.at.errs) >= MaxErrors {
			break
		}
		text, _ := variables[name].(string)
		shown := shortened(redact.Variable(name, variables[name] != nil))
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(text, 0) {
			e.at.invalidf(omitted, `%s.%q cannot be set; write NAME: "value", with no = in the name and no NUL`, e.name, shown)
		} else {
			envText(e.child(shown, variables[name]))
		}
	}
}

func textOr(other envRule) envRule {
	return func(e envValue) {
		if _, isText := e.value.(string); !isText {
			other(e)
		}
	}
}

// envFields checks a mapping's known fields. Ray takes an empty one for absent.
func envFields(rules map[string]envRule) envRule {
	return func(e envValue) {
		fields, ok := e.value.(map[string]any)
		if !ok {
			e.wrongType("a mapping")
		}
		for _, name := range keys(rules) {
			if fields[name] != nil {
				rules[name](e.child(name, fields[name]))
			}
		}
	}
}

// envPackages checks the name of a requirements file, a list of packages, or a mapping with options.
func envPackages(options map[string]envRule) envRule {
	return textOr(func(e envValue) {
		switch fields, isMapping := e.value.(map[string]any); {
		case !isMapping:
			envTexts(e)
		case fields["packages"] == nil:
			e.at.invalidf(omitted, "%s has no packages; list them under %[1]s.packages", e.name)
		default:
			envFields(options)(e)
		}
	})
}
