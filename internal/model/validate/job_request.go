package validate

import (
	"math"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// maxArgument is Linux's limit on one argument or variable, less room for a variable's name and an id.
const maxArgument = 127 << 10

func (j jobCheck) checkRequest() {
	envPath := j.field("runtimeEnvYAML")
	known := len(j.errs)
	env, err := desired.RuntimeEnv(j.RuntimeEnvYAML)
	if err != nil {
		envPath.invalid(omitted, err.Error())
	}
	if !j.submits() {
		return
	}
	checkRuntimeEnv(env, j.mode != rayv1.HTTPMode, envPath)
	j.checkEntrypoint()
	j.checkAmounts()
	if len(j.errs) > known || j.mode == rayv1.HTTPMode {
		return
	}
	if request, _ := desired.JobRequest(j.job, ""); len(request) > maxArgument {
		j.largestText().invalidf(omitted,
			"entrypoint, runtimeEnvYAML and metadata come to %d bytes of JSON, and a submitter's environment variable holds %d; "+
				"move the bulk into working_dir or the image",
			len(request), maxArgument)
	}
}

func (j jobCheck) largestText() place {
	metadata := 0
	for key, value := range j.Metadata {
		metadata += len(key) + len(value)
	}
	switch largest := max(metadata, len(j.Entrypoint)); {
	case largest < maxArgument/3:
		return j.field("runtimeEnvYAML")
	case largest == metadata:
		return j.field("metadata")
	}
	return j.field("entrypoint")
}

func (j jobCheck) checkEntrypoint() {
	path := j.field("entrypoint")
	switch {
	case strings.TrimSpace(j.Entrypoint) == "":
		path.require("give the command that Ray is to run, such as python main.py")
	case strings.ContainsRune(j.Entrypoint, 0):
		path.invalid(omitted, "a command cannot hold a NUL character; remove it")
	case len(j.Entrypoint) > maxArgument:
		path.invalidf(omitted,
			"has %d bytes, and a shell's command holds %d; move it into a script", len(j.Entrypoint), maxArgument)
	}
}

func (j jobCheck) checkAmounts() {
	const negative = "must be 0 or more"
	if j.EntrypointNumCPUs < 0 {
		j.field("entrypointNumCpus").invalid(j.EntrypointNumCPUs, negative)
	}
	if gpus := j.EntrypointNumGPUs; gpus < 0 || gpus > 1 && gpus != math.Trunc(gpus) {
		j.field("entrypointNumGpus").invalid(gpus, negative+", and a whole number if above 1")
	}
	path := j.field("entrypointResources")
	amounts, err := desired.EntrypointResources(j.EntrypointResources)
	if err != nil {
		path.invalid(j.EntrypointResources, err.Error())
		return
	}
	for _, name := range keys(amounts) {
		if name == "CPU" || name == "GPU" {
			path.invalid(name, "Ray refuses this name here; use entrypointNumCpus or entrypointNumGpus")
		} else if amounts[name] < 0 {
			path.invalid(name, "its amount "+negative)
		}
	}
}
