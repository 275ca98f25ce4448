package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// One head serves all of these, since it is slow to start. Each can run alone.
func TestJobsOnSharedCluster(t *testing.T) {
	s := full(t)
	shared := s.applyShared()
	s.startCounter()
	for _, tc := range []struct {
		name string
		run  func(cluster)
	}{
		{"K8sJobMode", func(c cluster) {
			c.s.holds("the submitter's log", c.succeedAndFail(rayv1.K8sJobMode).submitterLog(), awkward)
		}},
		{"InteractiveMode", cluster.succeedAndFailInteractively},
		{"compound entrypoint", cluster.runCompoundEntrypoint},
		{"broken runtime env", cluster.runBrokenRuntimeEnv},
		{"submitter without image", cluster.runSubmitterWithoutImage},
		{"own submitter command", cluster.runOwnSubmitter},
		{"local working_dir", cluster.runLocalWorkingDir},
		{"submitter killed", cluster.killSubmitter},
		{"deadline", cluster.passDeadline},
		{"suspended and retried", cluster.suspendAndRetry},
		{"RayJob deleted", cluster.deleteRunningJobs},
		{"head killed", cluster.killSharedHead},
	} {
		t.Run(tc.name, func(t *testing.T) { tc.run(cluster{&scene{t, s.namespace}, shared.name}) })
	}
}

func (c cluster) runCompoundEntrypoint() {
	j := job{c.s, c.s.apply(cases+"entrypoint-compound.yaml", c.inPlaceOfOwn("/spec")...)}
	j.waitSucceeded()
	c.s.equal("the entrypoint", j.inRay().Entrypoint, "echo one && echo two; echo three")
	var ray struct{ Logs string }
	c.askDashboard(&ray, "/api/jobs/"+j.status().JobID+"/logs")
	log := j.submitterLog()
	for _, word := range []string{"one", "two", "three"} {
		c.s.equal(word+" in Ray's log and in the submitter's", []int{countLines(ray.Logs, word), countLines(log, word)}, []int{1, 1})
	}
}

func (c cluster) runBrokenRuntimeEnv() {
	j := c.applyJob("broken-env", rayv1.RayJobSpec{
		SubmissionMode: rayv1.HTTPMode, Entrypoint: counted("broken-env"), RuntimeEnvYAML: "working_dir: file:///absent/code.zip",
	})
	j.waitFailed(rayv1.ReasonAppFailed)
	j.waitNotReady(rayv1.ReasonAppFailed, "No such file or directory: '/absent/code.zip'")
	c.s.equal("runs", j.runs(), 0)
}

func submitterPod(container corev1.Container, volumes ...corev1.Volume) *corev1.PodTemplateSpec {
	container.Name = "mine"
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{container}, Volumes: volumes,
	}}
}

func (c cluster) runSubmitterWithoutImage() {
	const image = "registry.invalid/submitter:1"
	j := c.applyJob("no-image", rayv1.RayJobSpec{Entrypoint: "true", SubmitterPodTemplate: submitterPod(corev1.Container{Image: image})})
	j.waitNotReady(rayv1.ReasonImagePullFailed, image)
	c.s.kubectl("delete", "rayjob", j.name, "--timeout", patience.String())
}

func (c cluster) runOwnSubmitter() {
	script := `ray job submit --address "http://$RAY_DASHBOARD_ADDRESS" --submission-id "$RAY_JOB_SUBMISSION_ID" -- ` +
		counted("own") + " && echo farewell"
	j := c.applyJob("own", rayv1.RayJobSpec{
		SubmitterPodTemplate: submitterPod(corev1.Container{Image: "rayproject/ray:" + oldRay, Command: []string{"bash", "-c", script}}),
	})
	j.waitSucceeded()
	j.ranOnce()
	c.s.holds("the submitter's log, once the RayJob is complete", c.s.kubectl("logs", "job/"+j.name), "farewell")
}

func (c cluster) runLocalWorkingDir() {
	c.s.kubectl("create", "configmap", "code", "--from-literal=main.sh="+counted("upload"))
	code := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "code"}}
	j := c.applyJob("upload", rayv1.RayJobSpec{
		Entrypoint: "sh main.sh", RuntimeEnvYAML: "working_dir: /code",
		SubmitterPodTemplate: submitterPod(
			corev1.Container{Image: "rayproject/ray:" + oldRay, VolumeMounts: []corev1.VolumeMount{{Name: "code", MountPath: "/code"}}},
			corev1.Volume{Name: "code", VolumeSource: corev1.VolumeSource{ConfigMap: code}}),
	})
	j.waitSucceeded()
	j.ranOnce()
}

func (c cluster) deleteRunningJobs() {
	for _, j := range c.startHeld("deleted") {
		id := j.status().JobID
		c.s.kubectl("delete", "rayjob", j.name, "--timeout", patience.String())
		c.s.eventually(func() error {
			var record rayRecord
			c.askDashboard(&record, "/api/jobs/"+id)
			return failIf(record.Status != rayv1.JobStopped, "%s is %s in Ray", id, record.Status)
		})
		c.s.wait("delete", "pods", "-l", j.submitterLabel())
		j.ranOnce()
	}
}
