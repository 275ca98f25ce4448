package desired

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/text/yamljson"
)

// JobRequest returns the body of the POST that submits the job under this id. Its keys are also
// the arguments of Ray's JobSubmissionClient.submit_job.
func JobRequest(job *rayv1.RayJob, id string) ([]byte, error) {
	env, err := RuntimeEnv(job.Spec.RuntimeEnvYAML)
	if err != nil {
		return nil, fmt.Errorf("spec.runtimeEnvYAML: %w", err)
	}
	resources, err := EntrypointResources(job.Spec.EntrypointResources)
	if err != nil {
		return nil, fmt.Errorf("spec.entrypointResources: %w", err)
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	// Ray refuses a key that it does not know, so an unused one is left out for older versions.
	err = encoder.Encode(struct {
		Entrypoint string             `json:"entrypoint"`
		ID         string             `json:"submission_id"`
		RuntimeEnv map[string]any     `json:"runtime_env,omitempty"`
		Metadata   map[string]string  `json:"metadata,omitempty"`
		CPUs       float64            `json:"entrypoint_num_cpus,omitempty"`
		GPUs       float64            `json:"entrypoint_num_gpus,omitempty"`
		Resources  map[string]float64 `json:"entrypoint_resources,omitempty"`
	}{job.Spec.Entrypoint, id, env, job.Spec.Metadata, job.Spec.EntrypointNumCPUs, job.Spec.EntrypointNumGPUs, resources})
	return bytes.TrimSuffix(body.Bytes(), []byte("\n")), err
}

// EntrypointResources reads spec.entrypointResources.
func EntrypointResources(text string) (map[string]float64, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	bad := errors.New(`must be a JSON object of numbers, such as {"TPU": 4}`)
	var written map[string]*float64
	if json.Unmarshal([]byte(text), &written) != nil {
		return nil, bad
	}
	amounts := map[string]float64{}
	for name, amount := range written {
		if amount == nil {
			return nil, bad
		}
		amounts[name] = *amount
	}
	return amounts, nil
}

// RuntimeEnv reads spec.runtimeEnvYAML into the values of encoding/json, with numbers as
// json.Number. Keys and dates stay as written, and integers keep all their digits.
func RuntimeEnv(text string) (map[string]any, error) {
	return yamljson.Mapping(text, "pip, env_vars and working_dir")
}
