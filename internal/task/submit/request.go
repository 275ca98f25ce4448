// Package submit runs a job from this machine, under a RayJob in InteractiveMode.
package submit

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/submit/upload"
	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// logGrace is the seconds that a cluster must outlive its job for the log's end to be read.
const logGrace = 10

// Request is what the user adds to a RayJob's spec. Each field that is set replaces the spec's.
type Request struct {
	Words                                           []string
	ID, WorkingDir, RuntimeEnv, Metadata, Resources string
	CPUs, GPUs                                      *float64
	Memory                                          int64
	// Follow says that the log is wanted.
	Follow bool
}

// Plan is a checked job, with all that it needs from this machine.
type Plan struct {
	Job *rayv1.RayJob
	// Entrypoint is the command in Body, the request to Ray.
	Entrypoint string
	Body       []byte
	Packages   []upload.Package
	Follow     bool
}

// Secrets returns a scrubber of the secrets that the RayJob and the request to Ray give.
func (p *Plan) Secrets() *redact.Scrubber {
	var request map[string]any
	_ = json.Unmarshal(p.Body, &request) // It has just been encoded.
	return redact.Of(p.Job, request)
}

// maxRecorded bounds the bytes of the entrypoint on the RayJob.
const maxRecorded = 1 << 10

// record keeps an entrypoint on the RayJob, for people to read.
func (p *Plan) record(entrypoint string) {
	metav1.SetMetaDataAnnotation(&p.Job.ObjectMeta, rayv1.AnnotationEntrypoint, diagnose.Clip(p.Secrets().Text(entrypoint), maxRecorded))
}

func newID() string { return "raysubmit_" + rand.Text()[:16] }

// Entrypoint makes a command for Ray's shell. One word is such a command already. Several are a
// program and its arguments, which the user's own shell has finished with.
func Entrypoint(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	assignment, leading := regexp.MustCompile(`^[A-Za-z_]\w*=`), true
	quoted := make([]string, len(words))
	for i, word := range words {
		name := assignment.FindString(word)
		leading = leading && name != ""
		if !leading {
			name = ""
		}
		quoted[i] = name + shellword.Quote(word[len(name):])
	}
	return strings.Join(quoted, " ")
}

// Prepare finds every fault that it can before a cluster is paid for.
func Prepare(ctx context.Context, given *rayv1.RayJob, request Request, packer *upload.Packer) (*Plan, error) {
	job := given.DeepCopy()
	spec := &job.Spec
	if spec.SubmissionMode != "" && spec.SubmissionMode != rayv1.InteractiveMode {
		return nil, fmt.Errorf("spec.submissionMode is %s, in which the operator submits the job; "+
			"set it to InteractiveMode, or use kubectl apply", spec.SubmissionMode)
	}
	spec.SubmissionMode = rayv1.InteractiveMode
	spec.JobID = cmp.Or(request.ID, spec.JobID, newID())
	plan := &Plan{Job: job, Follow: request.Follow}
	if err := plan.makeBody(ctx, request, packer); err != nil {
		return nil, err
	}
	// The operator would warn that these have no effect, and env_vars may hold secrets.
	spec.Entrypoint, spec.RuntimeEnvYAML, spec.Metadata = "", "", nil
	spec.EntrypointNumCPUs, spec.EntrypointNumGPUs, spec.EntrypointResources = 0, 0, ""
	plan.record(plan.Entrypoint)
	if err := jobs.Check(job); err != nil {
		return nil, err
	}
	if request.Follow {
		delayDeletion(spec)
	}
	return plan, nil
}

func (p *Plan) makeBody(ctx context.Context, r Request, packer *upload.Packer) error {
	spec := &p.Job.Spec
	// The request is checked and written as that of a job which the operator submits.
	asked := &rayv1.RayJob{Spec: rayv1.RayJobSpec{
		SubmissionMode: rayv1.HTTPMode, ClusterSelector: map[string]string{rayv1.LabelCluster: "any"},
		Entrypoint: cmp.Or(Entrypoint(r.Words), spec.Entrypoint), Metadata: spec.Metadata,
		EntrypointNumCPUs: *cmp.Or(r.CPUs, &spec.EntrypointNumCPUs), EntrypointNumGPUs: *cmp.Or(r.GPUs, &spec.EntrypointNumGPUs),
		EntrypointResources: cmp.Or(r.Resources, spec.EntrypointResources),
	}}
	asked.Name, p.Entrypoint = "any", asked.Spec.Entrypoint
	if strings.TrimSpace(asked.Spec.Entrypoint) == "" {
		return errors.New("the job has no entrypoint; put it after --, as in: -- python train.py")
	}
	if r.Metadata != "" {
		asked.Spec.Metadata = nil
		if json.Unmarshal([]byte(r.Metadata), &asked.Spec.Metadata) != nil {
			return errors.New(`--metadata-json must be a JSON object of strings, such as {"team": "search"}`)
		}
	}
	if r.Memory < 0 {
		return errors.New("--entrypoint-memory must not be negative")
	}
	env, err := readEnv(cmp.Or(r.RuntimeEnv, spec.RuntimeEnvYAML))
	if err != nil {
		return fmt.Errorf("the runtime environment: %w", err)
	}
	if env == nil {
		env = map[string]any{}
	}
	if r.WorkingDir != "" {
		env["working_dir"] = r.WorkingDir
	}
	p.Packages, err = packer.Pack(ctx, env)
	if err != nil {
		return err
	}
	text, err := json.Marshal(env)
	if err != nil {
		return err
	}
	asked.Spec.RuntimeEnvYAML = unsafeInYAML.ReplaceAllStringFunc(string(text), func(char string) string {
		return fmt.Sprintf(`\u%04x`, []rune(char)[0])
	})
	if errs := validate.Job(asked); len(errs) > 0 {
		for _, fault := range errs {
			fault.Field = cmp.Or(requestNames[fault.Field], fault.Field)
		}
		return errs.ToAggregate()
	}
	noteReservation(&asked.Spec, r.Memory)
	p.Body, err = desired.JobRequest(asked, spec.JobID)
	if err == nil && r.Memory > 0 {
		// A RayJob has no such field.
		p.Body = fmt.Appendf(p.Body[:len(p.Body)-1], `,"entrypoint_memory":%d}`, r.Memory)
	}
	return err
}

// reservationKey names the metadata that tells a rerun what the entrypoint reserved, which Ray's Jobs API does not.
const reservationKey = "raykeeper_reserved"

// reservation has the keys of a request to Ray.
type reservation struct {
	CPUs      float64            `json:"entrypoint_num_cpus,omitempty"`
	GPUs      float64            `json:"entrypoint_num_gpus,omitempty"`
	Memory    int64              `json:"entrypoint_memory,omitempty"`
	Resources map[string]float64 `json:"entrypoint_resources,omitempty"`
}

// noteReservation adds reservationKey to a valid spec that reserves anything.
func noteReservation(spec *rayv1.RayJobSpec, memory int64) {
	resources, _ := desired.EntrypointResources(spec.EntrypointResources)
	text, _ := json.Marshal(reservation{spec.EntrypointNumCPUs, spec.EntrypointNumGPUs, memory, resources})
	delete(spec.Metadata, reservationKey)
	if string(text) != "{}" {
		spec.Metadata = labels.Merge(spec.Metadata, labels.Set{reservationKey: string(text)})
	}
}

// unsafeInYAML matches the characters that JSON leaves bare, and that YAML would refuse or fold.
var unsafeInYAML = regexp.MustCompile(`[\x7f-\x9f\x{fffe}\x{ffff}]`)

// readEnv reads JSON as JSON: YAML lacks the surrogate pairs that Python writes.
func readEnv(text string) (env map[string]any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if json.Valid([]byte(text)) && decoder.Decode(&env) == nil {
		return env, nil
	}
	return desired.RuntimeEnv(text)
}

// requestNames replaces the paths of fields in errors, since their values may have come from a flag.
var requestNames = map[string]string{
	"spec.entrypoint":          "the entrypoint",
	"spec.runtimeEnvYAML":      "the runtime environment",
	"spec.entrypointNumCpus":   "--entrypoint-num-cpus or spec.entrypointNumCpus",
	"spec.entrypointNumGpus":   "--entrypoint-num-gpus or spec.entrypointNumGpus",
	"spec.entrypointResources": "--entrypoint-resources or spec.entrypointResources",
}

// delayDeletion delays the cluster's deletion until the end of the log can have been read.
func delayDeletion(spec *rayv1.RayJobSpec) {
	if spec.ShutdownAfterJobFinishes {
		spec.TTLSecondsAfterFinished = max(spec.TTLSecondsAfterFinished, logGrace)
	}
	if spec.DeletionStrategy == nil {
		return
	}
	for i := range spec.DeletionStrategy.DeletionRules {
		if rule := &spec.DeletionStrategy.DeletionRules[i]; rule.Policy == rayv1.DeleteCluster || rule.Policy == rayv1.DeleteSelf {
			rule.Condition.TTLSeconds = max(rule.Condition.TTLSeconds, logGrace)
		}
	}
}
