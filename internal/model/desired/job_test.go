package desired_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

func newJob(t *testing.T, spec string) *rayv1.RayJob {
	t.Helper()
	job := decode[rayv1.RayJob](t, "{metadata: {name: train, namespace: ns}, status: {jobId: id}, spec: {"+spec+"}}")
	job.Spec.RayClusterSpec = &newCluster().Spec
	return job
}

// submitterOf returns the container that submits the job, in either mode that has one.
func submitterOf(job *rayv1.RayJob) corev1.Container {
	cluster := desired.JobCluster(job, "c", defaults)
	if rayspec.JobMode(job) == rayv1.SidecarMode {
		return desired.HeadPod(cluster, defaults).Spec.Containers[1]
	}
	return desired.SubmitterJob(job, cluster, "session", defaults).Spec.Template.Spec.Containers[0]
}

type jobRequest struct {
	Entrypoint string
	ID         string `json:"submission_id"`
	Metadata   texts
	Env        struct {
		Variables texts `json:"env_vars"`
	} `json:"runtime_env"`
}

func requestIn(t failer, container corev1.Container) (request jobRequest) {
	env := texts{"IP": "expanded"}
	for _, variable := range container.Env {
		env[variable.Name] = expand(variable.Value, env)
	}
	if err := json.Unmarshal([]byte(env[desired.EnvJobRequest]), &request); err != nil {
		t.Fatalf("%v", err)
	}
	equal(t, "id", env[desired.EnvSubmissionID], request.ID)
	return request
}

func TestTextReachesTheRequest(t *testing.T) {
	compound := load[rayv1.RayJob](t, "entrypoint-compound")
	equal(t, "entrypoint", requestIn(t, submitterOf(compound)).Entrypoint, "echo one && echo two; echo three")

	job := newJob(t, "")
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return awkward.Draw(t, "text") }
		want := jobRequest{Entrypoint: text(), ID: text(), Metadata: texts{text(): text()}}
		want.Env.Variables = texts{text(): text()}
		env, _ := json.Marshal(want.Env)
		job.Spec.Entrypoint, job.Spec.Metadata, job.Spec.RuntimeEnvYAML = want.Entrypoint, want.Metadata, string(env)
		job.Status.JobID = want.ID
		for _, job.Spec.SubmissionMode = range []rayv1.SubmissionMode{rayv1.K8sJobMode, rayv1.SidecarMode} {
			equal(t, "request", requestIn(t, submitterOf(job)), want)
		}
	})
}

func TestJobRequest(t *testing.T) {
	job := newJob(t, `entrypoint: "a <b && c", entrypointNumCpus: 0.1, entrypointResources: '{"TPU": 4}'`)
	job.Spec.RuntimeEnvYAML = `
numbers: [123456789012345678901234567890, 9007199254740993, 3e-4, 1.0, 0x10, 1_000, .5]
other: [yes, "yes", !!str no, 2024-01-01, ~]
base: &base {N: a, on: b}
merged: {<<: *base, on: c}`
	body, err := desired.JobRequest(job, "id")
	equal(t, "error", err, nil)
	equal(t, "body", string(body), `{"entrypoint":"a <b && c","submission_id":"id",`+
		`"runtime_env":{"base":{"N":"a","on":"b"},"merged":{"N":"a","on":"c"},`+
		`"numbers":[123456789012345678901234567890,9007199254740993,3e-4,1.0,16,1000,0.5],"other":[true,"yes","no","2024-01-01",null]},`+
		`"entrypoint_num_cpus":0.1,"entrypoint_resources":{"TPU":4}}`)
}

func TestJobCluster(t *testing.T) {
	job := newJob(t, "submissionMode: SidecarMode")
	job.Labels = texts{"team": "a", rayv1.LabelOriginKind: "other"}
	job.Annotations = texts{"note": "b", rayv1.AnnotationAttempt: "x", corev1.LastAppliedConfigAnnotation: "x"}
	job.Spec.RayClusterSpec.HeadGroupSpec.Template.Annotations = texts{rayv1.AnnotationSubmit: "early"}
	job.Spec.RayClusterSpec.HeadGroupSpec.RayStartParams = texts{"dashboard-port": "9000"}
	before := job.DeepCopy()
	c := desired.JobCluster(job, "c", defaults)
	equal(t, "job", job, before)
	equal(t, "labels", c.Labels, texts{
		"team": "a", rayv1.LabelOriginKind: "RayJob", rayv1.LabelOriginName: "train", rayv1.LabelSubmissionMode: "SidecarMode",
	})
	equal(t, "annotations", c.Annotations, texts{"note": "b", rayv1.AnnotationKeepHeadLost: "true"})
	equal(t, "head's annotations", len(head(c).Template.Annotations), 0)
	equal(t, "restartPolicy", head(c).Template.Spec.RestartPolicy, corev1.RestartPolicyNever)
	equal(t, "address", envValue(submitterOf(job), desired.EnvDashboardAddress), "127.0.0.1:9000")
}

func TestJobHeadService(t *testing.T) {
	job := newJob(t, "")
	c := desired.JobCluster(job, "c", defaults)
	head(c).HeadService = decode[corev1.Service](t, `{metadata: {labels: {ray.io/cluster: c}},
  spec: {type: NodePort, clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30080}]}}`)
	service := desired.JobHeadService(job, c, defaults)
	equal(t, "name", service.Name, "train-head-svc")
	equal(t, "labels", service.Labels, texts{
		rayv1.LabelOriginKind: "RayJob", rayv1.LabelOriginName: "train", rayv1.LabelCreatedBy: rayv1.CreatedBy,
		rayv1.LabelNodeType: "head", rayv1.LabelIdentifier: "train-head",
	})
	equal(t, "selector", service.Spec.Selector, desired.HeadService(c, defaults).Spec.Selector)
	equal(t, "what only one Service can hold", []any{service.Spec.ClusterIP, service.Spec.Ports[0].NodePort}, []any{"", int32(0)})
}

func TestSubmitterJob(t *testing.T) {
	type outcome struct {
		Image, Program, Restart string
		Policy, Request         bool
	}
	for pod, want := range map[string]outcome{
		"nodeSelector: {a: b}":                                {"ray", "/bin/bash", "Never", true, true},
		"containers: [{name: s, image: mine}]":                {"mine", "/bin/bash", "Never", true, true},
		"containers: [{name: s}], restartPolicy: OnFailure":   {"ray", "/bin/bash", "OnFailure", false, true},
		"containers: [{name: s, image: mine, command: [go]}]": {"mine", "go", "Never", false, false},
	} {
		job := newJob(t, "submitterPodTemplate: {spec: {"+pod+"}}")
		before := job.DeepCopy()
		spec := desired.SubmitterJob(job, desired.JobCluster(job, "c", defaults), "session", defaults).Spec
		c := spec.Template.Spec.Containers[0]
		restart, hasRequest := string(spec.Template.Spec.RestartPolicy), envValue(c, desired.EnvJobRequest) != ""
		equal(t, pod, outcome{c.Image, c.Command[0], restart, spec.PodFailurePolicy != nil, hasRequest}, want)
		equal(t, "address", envValue(c, desired.EnvDashboardAddress), "c-head-svc.ns.svc.cluster.local:8265")
		equal(t, "termination message", c.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
		equal(t, "job", job, before)
		job.Annotations = texts{rayv1.AnnotationLogTail: "false"}
		equal(t, "without a log tail", submitterOf(job).TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	}
}

func TestSubmitterProgramSurvivesItsLauncher(t *testing.T) {
	image := newImage(t)
	image.add(t, "python3", `printf '%s\0' "$@"`)
	out, err := image.command(submitterOf(newJob(t, ""))).Output()
	equal(t, "error", err, nil)
	// An option before -c, such as -S or -I, would hide Ray from it.
	if !strings.HasPrefix(string(out), "-c\x00\"\"\"Submit") || !strings.HasSuffix(string(out), "main()\n\x00") {
		t.Errorf("Python got %.80q", out)
	}
}

func TestSubmittersFollowTheLoginShell(t *testing.T) {
	for login, flag := range map[bool]string{false: "-c", true: "-cl"} {
		want, options := []string{"/bin/bash", flag, "--"}, desired.Options{LoginShell: login}
		job := newJob(t, "submissionMode: SidecarMode")
		cluster := desired.JobCluster(job, "c", options)
		equal(t, "the sidecar's shell", desired.HeadPod(cluster, options).Spec.Containers[1].Command, want)
		pod := desired.SubmitterJob(newJob(t, ""), cluster, "session", options).Spec.Template.Spec
		equal(t, "the Job's shell", pod.Containers[0].Command, want)
	}
}

func TestSubmitterInTheHeadsImageGetsWhatThatImageNeeds(t *testing.T) {
	for container, inherits := range map[string]bool{"{name: s}": true, "{name: s, image: ray}": true, "{name: s, image: mine}": false} {
		job := newJob(t, "submitterPodTemplate: {spec: {containers: ["+container+"]}}")
		head := &job.Spec.RayClusterSpec.HeadGroupSpec.Template.Spec
		head.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "registry"}}
		head.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true)}
		pod := desired.SubmitterJob(job, desired.JobCluster(job, "c", defaults), "session", defaults).Spec.Template.Spec
		equal(t, container, []bool{len(pod.ImagePullSecrets) > 0, pod.SecurityContext != nil}, []bool{inherits, inherits})
	}
}
