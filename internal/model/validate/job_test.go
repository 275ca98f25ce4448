package validate

import (
	"fmt"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	onShared  = "clusterSelector: {ray.io/cluster: c}, "
	atJobHead = "spec.rayClusterSpec.headGroupSpec."
)

// jobWith adds fields to a valid job. Without a selector, it runs on m's cluster.
func jobWith(t *testing.T, spec string, m manifest) *rayv1.RayJob {
	t.Helper()
	cluster := m.cluster(t)
	job := &rayv1.RayJob{ObjectMeta: cluster.ObjectMeta, Spec: rayv1.RayJobSpec{Entrypoint: "true"}}
	decode(t, &job.Spec, "{"+spec+"}")
	if job.Spec.ClusterSelector == nil {
		job.Spec.RayClusterSpec = &cluster.Spec
	}
	return job
}

func deletionRules(rules ...string) string {
	for i, rule := range rules {
		words := strings.Fields(rule)
		rules[i] = fmt.Sprintf("{policy: Delete%s, condition: {jobStatus: %s, ttlSeconds: %s}}", words[0], words[1], words[2])
	}
	return "deletionStrategy: {deletionRules: [" + strings.Join(rules, ", ") + "]}"
}

func TestJobSpec(t *testing.T) {
	const rule, pod = "deletionStrategy.deletionRules", "submitterPodTemplate: {spec: "
	const shutdown = "shutdownAfterJobFinishes: true, "
	for _, test := range [][2]string{
		{"", ""},
		{onShared + deletionRules("Self FAILED 0"), ""},
		{shutdown + "suspend: true, ttlSecondsAfterFinished: 5, backoffLimit: 2, jobId: 'a b.é'", ""},
		{"submissionMode: Http", "submissionMode"},
		{"entrypoint: ' '", "entrypoint"},
		{`entrypoint: "a\0"`, "entrypoint"},
		{"entrypoint: '', submissionMode: InteractiveMode", ""},
		{"entrypoint: '', " + pod + "{containers: [{name: s, command: [x]}]}}", ""},
		{"metadata: {a: " + strings.Repeat("x", 128<<10) + "}", "metadata"},
		{"submissionMode: HTTPMode, metadata: {a: " + strings.Repeat("x", 128<<10) + "}", ""},
		{"jobId: a/b", "jobId"},
		{"jobId: '..'", "jobId"},
		{"entrypointNumCpus: -1", "entrypointNumCpus"},
		{"entrypointNumGpus: 1.5", "entrypointNumGpus"},
		{`entrypointResources: '{"a": "1"}'`, "entrypointResources"},
		{`entrypointResources: '{"a": null}'`, "entrypointResources"},
		{`entrypointResources: '{"a": -1}'`, "entrypointResources"},
		{`entrypointResources: '{"CPU": 1}'`, "entrypointResources"},
		{"suspend: true", "suspend"},
		{"ttlSecondsAfterFinished: 1", "ttlSecondsAfterFinished"},
		{"ttlSecondsAfterFinished: -1", "ttlSecondsAfterFinished"},
		{"backoffLimit: -1", "backoffLimit"},
		{"activeDeadlineSeconds: 0", "activeDeadlineSeconds"},
		{"clusterSelector: {}", "rayClusterSpec"},
		{"clusterSelector: {team: a}", "clusterSelector[ray.io/cluster]"},
		{onShared + "suspend: true", ""},
		{onShared + "backoffLimit: 1", ""},
		{onShared + "submissionMode: SidecarMode", "submissionMode"},
		{"submissionMode: InteractiveMode, backoffLimit: 1", "backoffLimit"},
		{"submissionMode: SidecarMode, submitterConfig: {}", "submitterConfig"},
		{"submissionMode: SidecarMode, submitterPodTemplate: {}", "submitterPodTemplate"},
		{"submitterConfig: {backoffLimit: -1}", "submitterConfig.backoffLimit"},
		{pod + "{restartPolicy: Always}}", "submitterPodTemplate.spec.restartPolicy"},
		{pod + "{containers: [{name: s, args: [x]}]}}", "submitterPodTemplate.spec.containers[0].args"},
		{deletionRules("Self FAILED 9", "Workers FAILED 9", "None FAILED 99", "Cluster SUCCEEDED 99"), ""},
		{deletionRules("Self FAILED 1", "Workers FAILED 2"), rule + "[1].condition.ttlSeconds"},
		{deletionRules("Cluster FAILED 2", "Self FAILED 1"), rule + "[1].condition.ttlSeconds"},
		{deletionRules("Self FAILED 1", "Self FAILED 2"), rule + "[1].policy"},
		{shutdown + deletionRules("Self FAILED 0"), rule},
		{onShared + deletionRules("Cluster FAILED 0"), rule + "[0].policy"},
		{"deletionStrategy: {onSuccess: {}}", "deletionStrategy.onSuccess.policy"},
		{shutdown + "deletionStrategy: {onFailure: {policy: DeleteNone}}", "deletionStrategy.onFailure.policy"},
	} {
		want := strings.TrimSuffix("spec."+test[1], "spec.")
		expect(t, shortened(test[0]), Job(jobWith(t, test[0], manifest{})), want)
	}
}

func TestJobCluster(t *testing.T) {
	for _, test := range []struct {
		spec string
		m    manifest
		want string
	}{
		{"", manifest{name: strings.Repeat("a", 47)}, ""},
		{"", manifest{name: strings.Repeat("a", 48)}, "metadata.name"},
		{"", manifest{name: "a.b"}, "metadata.name"},
		{"", manifest{meta: "annotations: {raykeeper.io/log-tail: 'off'}"}, "metadata.annotations[raykeeper.io/log-tail]"},
		{"", manifest{groupName: "headgroup"}, "spec.rayClusterSpec.workerGroupSpecs[0].groupName"},
		{"", manifest{spec: "upgradeStrategy: {type: Recreate}"}, "spec.rayClusterSpec.upgradeStrategy.type"},
		{"", manifest{head: "rayStartParams: {include-dashboard: 'False'}"}, atJobHead + "rayStartParams.include-dashboard"},
		{"", manifest{head: "rayStartParams: {dashboard-host: 127.0.0.1}"}, atJobHead + "rayStartParams.dashboard-host"},
		{"submissionMode: SidecarMode", manifest{pod: "restartPolicy: Always"}, atJobHead + "template.spec.restartPolicy"},
		{deletionRules("Workers FAILED 0"), manifest{spec: "enableInTreeAutoscaling: true"},
			"spec.deletionStrategy.deletionRules[0].policy"},
	} {
		expect(t, test, Job(jobWith(t, test.spec, test.m)), test.want)
	}
}

func TestRuntimeEnv(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 25 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, test := range [][2]string{
		{"# nothing", ""},
		{"---\n{pip: [a], env_vars: {N: 'yes', D: 2024-01-01}, plugin: 1, conda: null}\n---\n", ""},
		{"{pip: {packages: r.txt, pip_check: no}, config: {setup_timeout_seconds: -1}, working_dir: 's3://b/a.zip'}", ""},
		{"env_vars: {A: yes}", "env_vars.A is a boolean"},
		{"env_vars: {A: 1}", "env_vars.A is a number"},
		{"env_vars: {A: }", "env_vars.A is empty"},
		{"env_vars: {A: .inf}", "JSON cannot hold"},
		{"env_vars: {A=1: a}", "cannot be set"},
		{"env_vars: [A=1]", "env_vars is a list"},
		{"env_vars: {A: a, A: b}", "appears twice"},
		{"env_vars: {A: {{ a }}}", "a key must be text"},
		{"pip: [a, 1.0]", "pip[1] is a number"},
		{"pip: {pip_check: true}", "pip has no packages"},
		{"uv: {packages: [a], uv_version: 0.4}", "uv.uv_version is a number"},
		{"{pip: [a], conda: b}", "cannot be combined"},
		{"conda: [a]", "conda is a list"},
		{"excludes: a", "excludes is text"},
		{"config: {setup_timeout_seconds: '5'}", "setup_timeout_seconds is text"},
		{"config: {eager_install: 'true'}", "eager_install is text"},
		{"working_dir: /app", "working_dir is a local path"},
		{"py_modules: [./m]", "py_modules[0] is a local path"},
		{"[a]", "must be a mapping"},
		{"a: [", "is not YAML"},
		{"a: b\n---\nc: d", "more than one"},
		{"a: &a [*a]", "alias of itself"},
		{bomb, "larger than 1 MiB"},
	} {
		job := jobWith(t, "submissionMode: HTTPMode", manifest{})
		job.Spec.RuntimeEnvYAML = test[0]
		errs := Job(job)
		expect(t, test[0], errs, unless(test[1] == "", "spec.runtimeEnvYAML"))
		if len(errs) == 1 && !strings.Contains(errs[0].Detail, test[1]) {
			t.Errorf("%s: got %v, want %q", test[0], errs, test[1])
		}
	}
	expect(t, "an upload", Job(jobWith(t, "runtimeEnvYAML: 'working_dir: /app'", manifest{})), "")
}

func TestCaseRuntimeEnvNumber(t *testing.T) {
	job := load[rayv1.RayJob](t, "testdata/runtime-env-number.yaml")
	if got := fmt.Sprint(Job(job)); !strings.Contains(got, "spec.runtimeEnvYAML") || !strings.Contains(got, "env_vars.STEP is a number") {
		t.Error(got)
	}
}

func TestJobNotes(t *testing.T) {
	const defines = "submitterPodTemplate: {spec: {containers: [{name: s, env: [{name: A}]}]}}, "
	for _, test := range []struct {
		spec string
		m    manifest
		want string
	}{
		{"", manifest{}, ""},
		{"submissionMode: InteractiveMode", manifest{}, "spec.entrypoint"},
		{"submissionMode: HTTPMode, submitterConfig: {}", manifest{}, "spec.submitterConfig"},
		{"clusterSelector: {ray.io/cluster: c, a: b}", manifest{}, "spec.clusterSelector[a]"},
		{"", manifest{meta: "annotations: {raykeeper.io/priority: '1'}"}, "metadata.annotations[raykeeper.io/priority]"},
		{onShared, manifest{meta: "annotations: {raykeeper.io/priority: '1'}"}, ""},
		{onShared, manifest{meta: "annotations: {raykeeper.io/max-jobs: '1'}"}, "metadata.annotations[raykeeper.io/max-jobs]"},
		{"runtimeEnvYAML: 'envVars: {}'", manifest{}, "spec.runtimeEnvYAML"},
		{defines + `entrypoint: 'echo "${A}"'`, manifest{}, "spec.entrypoint"},
		{defines + "entrypoint: 'echo $(A)'", manifest{}, "spec.entrypoint"},
		{defines + "entrypoint: 'echo $A'", manifest{ray: "env: [{name: A}]"}, ""},
		{defines + "entrypoint: 'echo $A', runtimeEnvYAML: 'env_vars: {A: a}'", manifest{}, ""},
		{defines + "entrypoint: 'A=1; echo $A $HOME'", manifest{}, ""},
		{defines + "runtimeEnvYAML: 'env_vars: {B: $A}'", manifest{}, "spec.runtimeEnvYAML"},
		{defines + "runtimeEnvYAML: 'env_vars: {A: $A}'", manifest{}, "spec.runtimeEnvYAML"},
		{"", manifest{head: "rayStartParams: {dashboard-port: '9000'}"}, ""},
		{"", manifest{head: "serviceType: NodePort", ray: "ports: [{containerPort: 6379}]"}, atJobHead + atRay + "ports"},
		{"", manifest{template: "name: a"}, atJobHead + "template.metadata.name"},
	} {
		job := jobWith(t, test.spec, test.m)
		expectNotes(t, test, append(JobWarnings(job), JobUnsupported(job)...), test.want)
	}
}
