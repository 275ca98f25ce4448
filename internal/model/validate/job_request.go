package validate

import (
	"fmt"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// maxArgument is Linux's limit on one argument or variable, less room for a variable's name and an id.
const maxArgument = 127 << 10

func (j jobCheck) requestErrors() errorList {
	envPath := j.path.Child("runtimeEnvYAML")
	var errs errorList
	env, err := desired.RuntimeEnv(j.RuntimeEnvYAML)
	if err != nil {
		errs.invalid(envPath, omitted, err.Error())
	}
	if !j.submits() {
		return errs
	}
	for _, problem := range runtimeEnvProblems(env, j.mode != rayv1.HTTPMode) {
		errs.invalid(envPath, omitted, problem)
	}
	errs.add(j.entrypointErrors(), j.amountErrors())
	if len(errs) > 0 || j.mode == rayv1.HTTPMode {
		return errs
	}
	if request, _ := desired.JobRequest(j.job, ""); len(request) > maxArgument {
		return errorList{field.Invalid(j.largestText(), omitted, fmt.Sprintf(
			"entrypoint, runtimeEnvYAML and metadata come to %d bytes of JSON, and a submitter's environment variable holds %d; "+
				"move the bulk into working_dir or the image",
			len(request), maxArgument))}
	}
	return nil
}

func (j jobCheck) largestText() *field.Path {
	metadata := 0
	for key, value := range j.Metadata {
		metadata += len(key) + len(value)
	}
	switch largest := max(metadata, len(j.Entrypoint)); {
	case largest < maxArgument/3:
		return j.path.Child("runtimeEnvYAML")
	case largest == metadata:
		return j.path.Child("metadata")
	}
	return j.path.Child("entrypoint")
}

func (j jobCheck) entrypointErrors() errorList {
	path := j.path.Child("entrypoint")
	switch {
	case strings.TrimSpace(j.Entrypoint) == "":
		return errorList{field.Required(path, "give the command that Ray is to run, such as python main.py")}
	case strings.ContainsRune(j.Entrypoint, 0):
		return errorList{field.Invalid(path, omitted, "a command cannot hold a NUL character; remove it")}
	case len(j.Entrypoint) > maxArgument:
		return errorList{field.Invalid(path, omitted, fmt.Sprintf(
			"has %d bytes, and a shell's command holds %d; move it into a script", len(j.Entrypoint), maxArgument))}
	}
	return nil
}

func (j jobCheck) amountErrors() (errs errorList) {
	const negative = "must be 0 or more"
	if j.EntrypointNumCPUs < 0 {
		errs.invalid(j.path.Child("entrypointNumCpus"), j.EntrypointNumCPUs, negative)
	}
	if gpus := j.EntrypointNumGPUs; gpus < 0 || gpus > 1 && gpus != math.Trunc(gpus) {
		errs.invalid(j.path.Child("entrypointNumGpus"), gpus, negative+", and a whole number if above 1")
	}
	path := j.path.Child("entrypointResources")
	amounts, err := desired.EntrypointResources(j.EntrypointResources)
	if err != nil {
		return append(errs, field.Invalid(path, j.EntrypointResources, err.Error()))
	}
	for _, name := range keys(amounts) {
		if name == "CPU" || name == "GPU" {
			errs.invalid(path, name, "Ray refuses this name here; use entrypointNumCpus or entrypointNumGpus")
		} else if amounts[name] < 0 {
			errs.invalid(path, name, "its amount "+negative)
		}
	}
	return errs
}
