package desired

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// Variables of a submitter. A user's own command gets only the first two, which are KubeRay's.
const (
	EnvDashboardAddress = "RAY_DASHBOARD_ADDRESS"
	EnvSubmissionID     = "RAY_JOB_SUBMISSION_ID"
	// EnvJobRequest holds JobRequest.
	EnvJobRequest = "RAYKEEPER_JOB_REQUEST"
	// EnvJobSession holds the only Ray session that may get the job.
	EnvJobSession = "RAYKEEPER_SESSION"
	// envAnnotationsFile names the file of the Pod's annotations. A sidecar finds the session there instead.
	envAnnotationsFile = "RAYKEEPER_ANNOTATIONS_FILE"
)

const (
	// SubmitterVerdict is the exit code with which a submitter says that a retry would not help.
	SubmitterVerdict = 3
	// SubmitterVolume names the volume through which a submitter reads its Pod's annotations.
	SubmitterVolume = "raykeeper-submit"

	submitterMount   = "/var/run/raykeeper"
	submitterRetries = 2
)

//go:embed job_submitter.py
var submitterProgram string

// OwnSubmitter reports whether the job is submitted by a command of the user's.
func OwnSubmitter(job *rayv1.RayJob) bool {
	template := job.Spec.SubmitterPodTemplate
	return rayspec.JobMode(job) == rayv1.K8sJobMode && template != nil && len(firstContainer(&template.Spec).Command) > 0
}

// SubmitterJob returns the Job that submits job.Status.JobID to this Ray session of the cluster.
func SubmitterJob(job *rayv1.RayJob, cluster *rayv1.RayCluster, session string, o Options) *batchv1.Job {
	template := submitterTemplate(job, &cluster.Spec.HeadGroupSpec.Template)
	meta := JobChildMeta(job, job.Name)
	template.Labels = merged(template.Labels, meta.Labels)
	if len(job.Spec.ClusterSelector) > 0 {
		// This label lets the submitter in to a cluster that is not its job's own.
		template.Labels[rayv1.LabelSubmitsTo] = cluster.Name
	}
	submitter := &template.Spec.Containers[0]
	prepareSubmitter(submitter, job, DashboardURL(cluster, o))
	auth := sharedAuth(cluster)
	giveToken(submitter, auth)
	mountAccount(&template.Spec, submitter, auth)

	retries := ptr.Deref(orEmpty(job.Spec.SubmitterConfig).BackoffLimit, submitterRetries)
	spec := batchv1.JobSpec{BackoffLimit: &retries}
	if !OwnSubmitter(job) {
		runSubmitter(submitter, job, o.LoginShell)
		setLiteral(submitter, EnvJobSession, session)
		showAnnotations(&template.Spec, submitter)
		// Kubernetes allows a failure policy under no other restart policy.
		if template.Spec.RestartPolicy == corev1.RestartPolicyNever {
			spec.PodFailurePolicy = failOnVerdict(submitter.Name)
		}
	}
	spec.Template = *template
	return &batchv1.Job{ObjectMeta: meta, Spec: spec}
}

// submitterTemplate completes the user's template, if any, from the head's.
func submitterTemplate(job *rayv1.RayJob, head *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	template := orEmpty(job.Spec.SubmitterPodTemplate.DeepCopy())
	pod := &template.Spec
	pod.RestartPolicy = cmp.Or(pod.RestartPolicy, corev1.RestartPolicyNever)
	if len(pod.Containers) == 0 {
		pod.Containers = []corev1.Container{{Resources: submitterResources()}}
	}
	submitter := &pod.Containers[0]
	submitter.Name = cmp.Or(submitter.Name, rayv1.SubmitterContainer)
	// Kueue writes a template that has the head's image, and nothing of what that image needs.
	if ray := firstContainer(&head.Spec); submitter.Image == "" || submitter.Image == ray.Image {
		submitter.Image = ray.Image
		submitter.ImagePullPolicy = cmp.Or(submitter.ImagePullPolicy, ray.ImagePullPolicy)
		if len(pod.ImagePullSecrets) == 0 {
			pod.ImagePullSecrets = slices.Clone(head.Spec.ImagePullSecrets)
		}
		pod.SecurityContext = cmp.Or(pod.SecurityContext, podRestrictions(head.Spec.SecurityContext))
		submitter.SecurityContext = cmp.Or(submitter.SecurityContext, restrictions(ray.SecurityContext))
	}
	return template
}

func addSubmitterSidecar(job *rayv1.RayJob, c *rayv1.RayCluster, o Options) {
	head := &c.Spec.HeadGroupSpec.Template
	ray := firstContainer(&head.Spec)
	sidecar := corev1.Container{
		Name:            rayv1.SubmitterContainer,
		Image:           ray.Image,
		ImagePullPolicy: ray.ImagePullPolicy,
		SecurityContext: ray.SecurityContext.DeepCopy(),
		Resources:       submitterResources(),
	}
	host := "127.0.0.1"
	if bound := c.Spec.HeadGroupSpec.RayStartParams["dashboard-host"]; shellword.Parse(bound).Expands {
		// A dashboard-host that is a variable is taken for the Pod's IP, so the dashboard is not on localhost.
		host = "$(RAYKEEPER_POD_IP)"
		setEnv(&sidecar, fromField("RAYKEEPER_POD_IP", "status.podIP"))
	}
	prepareSubmitter(&sidecar, job, fmt.Sprintf("%s:%d", host, DashboardListenPort(c)))
	runSubmitter(&sidecar, job, o.LoginShell)
	showAnnotations(&head.Spec, &sidecar)

	// Only the operator may let the sidecar start.
	delete(head.Annotations, rayv1.AnnotationSubmit)
	head.Spec.RestartPolicy = corev1.RestartPolicyNever
	head.Spec.Containers = append(head.Spec.Containers, sidecar)
}

// showAnnotations lets a submitter read its Pod's annotations, which carry the operator's instructions to it.
func showAnnotations(pod *corev1.PodSpec, submitter *corev1.Container) {
	setLiteral(submitter, envAnnotationsFile, submitterMount+"/annotations")
	at := corev1.VolumeMount{Name: SubmitterVolume, MountPath: submitterMount, ReadOnly: true}
	submitter.VolumeMounts = append(submitter.VolumeMounts, at)
	// The file of a single annotation would not tell an absent one from a session without a name.
	file := corev1.DownwardAPIVolumeFile{Path: "annotations", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations"}}
	addVolume(pod, SubmitterVolume, corev1.VolumeSource{
		DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{file}},
	})
}

// prepareSubmitter sets what every submitter gets, whoever wrote its command.
func prepareSubmitter(container *corev1.Container, job *rayv1.RayJob, dashboard string) {
	setLiteral(container, "PYTHONUNBUFFERED", "1")
	setValue(container, EnvDashboardAddress, dashboard)
	setLiteral(container, EnvSubmissionID, job.Status.JobID)
	container.TerminationMessagePolicy = cmp.Or(container.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
	if job.Annotations[rayv1.AnnotationLogTail] == "false" {
		container.TerminationMessagePolicy = corev1.TerminationMessageReadFile
	}
}

// runWithRay runs the Python program in $0. Unlike runPython it keeps site-packages, where Ray is installed.
const runWithRay = findPython + `exec $p -c "$0"`

func runSubmitter(container *corev1.Container, job *rayv1.RayJob, login bool) {
	// Validation refuses a job without a request. Given none, the program says so and fails.
	request, _ := JobRequest(job, job.Status.JobID)
	setLiteral(container, EnvJobRequest, string(request))
	container.Command, container.Args = bash(login), []string{runWithRay, shellword.Escape(submitterProgram)}
}

func failOnVerdict(container string) *batchv1.PodFailurePolicy {
	return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		Action: batchv1.PodFailurePolicyActionFailJob,
		OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
			ContainerName: &container, Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{SubmitterVerdict},
		},
	}}}
}

func submitterResources() corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: cpuAndMemory("500m", "200Mi"), Limits: cpuAndMemory("1", "1Gi")}
}
