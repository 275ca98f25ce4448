package validate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// JobWarnings returns what is accepted, but surely not what the user meant. It includes the
// warnings on the job's own cluster.
func JobWarnings(job *rayv1.RayJob) []Note {
	j := newJobCheck(job, newSpec())
	j.warnIgnoredRequest()
	j.warnIgnoredSettings()
	if j.submits() {
		env, _ := desired.RuntimeEnv(j.RuntimeEnvYAML)
		j.warnRuntimeEnvKeys(env)
		j.warnSubmitterVariables(env)
	}
	if ownsCluster(&job.Spec) {
		j.warnDashboardPort()
		j.notes = append(j.notes, moved(clusterSpecWarnings(ownCluster(job)), "rayClusterSpec")...)
	}
	warnAnnotations(annotation.RayJob, job.Annotations, j.top("metadata"))
	return j.notes[:min(len(j.notes), MaxNotes)]
}

// JobUnsupported returns Unsupported's notes on the job's own cluster.
func JobUnsupported(job *rayv1.RayJob) []Note {
	return moved(Unsupported(ownCluster(job)), "rayClusterSpec")
}

func (j jobCheck) warnIgnoredRequest() {
	if j.submits() {
		return
	}
	message := "has no effect, since the command in submitterPodTemplate submits the job; pass it there, or remove that command"
	if j.mode == rayv1.InteractiveMode {
		message = "has no effect in InteractiveMode; pass it when you submit the job"
	}
	set := map[string]bool{
		"entrypoint":          j.Entrypoint != "",
		"runtimeEnvYAML":      j.RuntimeEnvYAML != "",
		"metadata":            len(j.Metadata) > 0,
		"entrypointNumCpus":   j.EntrypointNumCPUs != 0,
		"entrypointNumGpus":   j.EntrypointNumGPUs != 0,
		"entrypointResources": j.EntrypointResources != "",
	}
	for _, name := range setFields(set) {
		j.field(name).warn(message)
	}
}

func (j jobCheck) warnIgnoredSettings() {
	if j.mode == rayv1.HTTPMode || j.mode == rayv1.InteractiveMode {
		message := fmt.Sprintf("has no effect, since %s has no submitter Pod; remove it, or use K8sJobMode", j.mode)
		for _, at := range j.submitterSettings() {
			at.warn(message)
		}
	}
	if j.shared() && j.RayClusterSpec != nil {
		j.field("rayClusterSpec").warn("has no effect, since clusterSelector names a cluster; remove one of them")
	}
	if j.shared() && j.ShutdownAfterJobFinishes && j.DeletionStrategy == nil {
		j.field("shutdownAfterJobFinishes").warn(
			"never deletes the cluster in clusterSelector; to delete the RayJob, use a DeleteSelf rule in deletionStrategy")
	}
	j.warnMisplacedAnnotations()
	for _, key := range keys(j.ClusterSelector) {
		if key != rayv1.LabelCluster {
			j.field("clusterSelector").key(key).warn(
				"has no effect, since only " + rayv1.LabelCluster + " selects; remove it")
		}
	}
}

// warnMisplacedAnnotations notes those that suit a RayJob, but not one that gets its cluster in this way.
func (j jobCheck) warnMisplacedAnnotations() {
	at := j.top("metadata").field("annotations")
	if _, set := j.job.Annotations[rayv1.AnnotationMaxJobs]; set && j.shared() {
		at.key(rayv1.AnnotationMaxJobs).warn("has no effect on a job that selects a cluster; move it to that RayCluster")
	}
	if _, set := j.job.Annotations[rayv1.AnnotationPriority]; set && !j.shared() {
		at.key(rayv1.AnnotationPriority).warn("orders only the jobs in a shared cluster's queue; use clusterSelector, or remove it")
	}
}

func (j jobCheck) warnRuntimeEnvKeys(env map[string]any) {
	bare := strings.NewReplacer("_", "", "-", "")
	meant := map[string]string{"env": "env_vars", "workdir": "working_dir"}
	for known := range runtimeEnvRules {
		meant[bare.Replace(known)] = known
	}
	for _, key := range keys(env) {
		if known := meant[bare.Replace(strings.ToLower(key))]; known != "" && known != strings.TrimPrefix(key, "_") {
			j.field("runtimeEnvYAML").warnf("Ray ignores the key %q; write %s", shortened(key), known)
		}
	}
}

// warnSubmitterVariables finds the variables that KubeRay's submitter would have expanded.
func (j jobCheck) warnSubmitterVariables(env map[string]any) {
	if j.mode == rayv1.HTTPMode {
		return
	}
	submitterOnly := map[string]bool{desired.EnvDashboardAddress: true, desired.EnvSubmissionID: true}
	if template := j.SubmitterPodTemplate; template != nil && len(template.Spec.Containers) > 0 {
		for _, variable := range template.Spec.Containers[0].Env {
			submitterOnly[variable.Name] = true
		}
	}
	for _, variable := range desired.HeadGroup(&ownCluster(j.job).Spec, nil).Container.Env {
		delete(submitterOnly, variable.Name)
	}
	// Ray sets these for every driver.
	delete(submitterOnly, "RAY_ADDRESS")
	delete(submitterOnly, "PYTHONUNBUFFERED")
	variables, _ := env["env_vars"].(map[string]any)
	for _, name := range usedVariables(j.Entrypoint) {
		if submitterOnly[name] && variables[name] == nil {
			j.field("entrypoint").warnf(
				"uses %s, which only the submitter defines, but Ray's shell expands it on the cluster; "+
					"set it in the head's env, or in env_vars of runtimeEnvYAML", shortened(name))
		}
	}
	for _, name := range keys(variables) {
		value, _ := variables[name].(string)
		if used := strings.Trim(value, "$(){}"); strings.HasPrefix(value, "$") && submitterOnly[used] {
			j.field("runtimeEnvYAML").warnf(
				"env_vars.%s uses %s, which only the submitter defines, and the submitter expands nothing; "+
					"set it in the env of the cluster's Pods", shortened(name), shortened(used))
		}
	}
}

// usedVariables returns the names that a script reads as $NAME or Kubernetes' $(NAME), and does not set.
func usedVariables(script string) []string {
	// The parser recurses, and the limit on length bounds its depth.
	if len(script) > maxArgument || !strings.Contains(script, "$") {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	used, assigned := map[string]bool{}, map[string]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param != nil {
				used[node.Param.Value] = true
			}
		case *syntax.Assign:
			if node.Name != nil {
				assigned[node.Name.Value] = true
			}
		case *syntax.CmdSubst:
			used[strings.Trim(script[node.Pos().Offset():node.End().Offset()], "$()")] = true
		}
		return true
	})
	return slices.DeleteFunc(keys(used), func(name string) bool { return assigned[name] })
}

// warnDashboardPort warns of a head Service that hides the dashboard from the submitter. A headless one hides no port.
func (j jobCheck) warnDashboardPort() {
	if j.mode != rayv1.K8sJobMode {
		return
	}
	c := j.cluster()
	port, exposed := desired.DashboardPort(c.RayCluster)
	if !exposed && desired.HeadService(c.RayCluster, desired.Options{}).Spec.ClusterIP != corev1.ClusterIPNone {
		c.head.ports().warnf(
			"the head Service lacks the dashboard's port, so the job cannot be submitted; add {name: dashboard, containerPort: %d}", port)
	}
}
