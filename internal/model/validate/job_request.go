package validate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// maxArgument is Linux's limit on one argument or variable, less room for a variable's name and an id.
const maxArgument = 127 << 10

func (j jobCheck) requestErrors() field.ErrorList {
	envPath := j.path.Child("runtimeEnvYAML")
	var errs field.ErrorList
	env, err := desired.RuntimeEnv(j.RuntimeEnvYAML)
	if err != nil {
		errs = append(errs, field.Invalid(envPath, field.OmitValueType{}, err.Error()))
	}
	if !j.submits() {
		return errs
	}
	for _, problem := range runtimeEnvProblems(env, j.mode != rayv1.HTTPMode) {
		errs = append(errs, field.Invalid(envPath, field.OmitValueType{}, problem))
	}
	errs = slices.Concat(errs, j.entrypointErrors(), j.amountErrors())
	if len(errs) > 0 || j.mode == rayv1.HTTPMode {
		return errs
	}
	if request, _ := desired.JobRequest(j.job, ""); len(request) > maxArgument {
		return field.ErrorList{field.Invalid(j.largestText(), field.OmitValueType{}, fmt.Sprintf(
			"entrypoint, runtimeEnvYAML and metadata come to %d bytes of JSON, and a submitter's environment variable holds %d; move the bulk into working_dir or the image",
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

func (j jobCheck) entrypointErrors() field.ErrorList {
	path := j.path.Child("entrypoint")
	switch {
	case strings.TrimSpace(j.Entrypoint) == "":
		return field.ErrorList{field.Required(path, "give the command that Ray is to run, such as python main.py")}
	case strings.ContainsRune(j.Entrypoint, 0):
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "a command cannot hold a NUL character; remove it")}
	case len(j.Entrypoint) > maxArgument:
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(
			"has %d bytes, and a shell's command holds %d; move it into a script", len(j.Entrypoint), maxArgument))}
	}
	return nil
}

func (j jobCheck) amountErrors() (errs field.ErrorList) {
	const negative = "must be 0 or more"
	if j.EntrypointNumCPUs < 0 {
		errs = append(errs, field.Invalid(j.path.Child("entrypointNumCpus"), j.EntrypointNumCPUs, negative))
	}
	if gpus := j.EntrypointNumGPUs; gpus < 0 || gpus > 1 && gpus != math.Trunc(gpus) {
		errs = append(errs, field.Invalid(j.path.Child("entrypointNumGpus"), gpus, negative+", and a whole number if above 1"))
	}
	path := j.path.Child("entrypointResources")
	amounts, err := desired.EntrypointResources(j.EntrypointResources)
	if err != nil {
		return append(errs, field.Invalid(path, j.EntrypointResources, err.Error()))
	}
	for _, name := range keys(amounts) {
		if name == "CPU" || name == "GPU" {
			errs = append(errs, field.Invalid(path, name, "Ray refuses this name here; use entrypointNumCpus or entrypointNumGpus"))
		} else if amounts[name] < 0 {
			errs = append(errs, field.Invalid(path, name, "its amount "+negative))
		}
	}
	return errs
}
