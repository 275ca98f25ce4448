package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RayJob runs one Ray job, on a cluster of its own or on an existing one.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=all
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="job status",type=string,JSONPath=".status.jobStatus"
// +kubebuilder:printcolumn:name="deployment status",type=string,JSONPath=".status.jobDeploymentStatus"
// +kubebuilder:printcolumn:name="ray cluster name",type=string,JSONPath=".status.rayClusterName"
// +kubebuilder:printcolumn:name="start time",type=string,JSONPath=".status.startTime"
// +kubebuilder:printcolumn:name="end time",type=string,JSONPath=".status.endTime"
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RayJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The job that is wanted.
	Spec RayJobSpec `json:"spec,omitempty"`
	// The job as the operator last saw it.
	// +kubebuilder:default={"observedGeneration":-1}
	Status RayJobStatus `json:"status,omitempty"`
}

// RayJobList is a list of RayJobs.
//
// +kubebuilder:object:root=true
type RayJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RayJob `json:"items"`
}

// SubmissionMode says who hands a job to Ray.
type SubmissionMode string

// The submission modes.
const (
	K8sJobMode      SubmissionMode = "K8sJobMode"
	HTTPMode        SubmissionMode = "HTTPMode"
	SidecarMode     SubmissionMode = "SidecarMode"
	InteractiveMode SubmissionMode = "InteractiveMode"
)

// RayJobSpec describes a job and the cluster that it runs on.
type RayJobSpec struct {
	// The shell command that Ray runs.
	Entrypoint string `json:"entrypoint,omitempty"`
	// CPUs that Ray reserves for the entrypoint.
	EntrypointNumCPUs float64 `json:"entrypointNumCpus,omitempty"`
	// GPUs that Ray reserves for the entrypoint.
	EntrypointNumGPUs float64 `json:"entrypointNumGpus,omitempty"`
	// Other resources that Ray reserves for the entrypoint, as a JSON object.
	EntrypointResources string `json:"entrypointResources,omitempty"`
	// The job's Ray runtime environment, as YAML.
	RuntimeEnvYAML string `json:"runtimeEnvYAML,omitempty"`
	// Metadata that Ray stores with the job.
	Metadata map[string]string `json:"metadata,omitempty"`
	// The job's submission ID in Ray. By default, one is generated.
	JobID string `json:"jobId,omitempty"`

	// A cluster to create for the job.
	RayClusterSpec *RayClusterSpec `json:"rayClusterSpec,omitempty"`
	// An existing cluster to run on, named under the key ray.io/cluster.
	ClusterSelector map[string]string `json:"clusterSelector,omitempty"`

	// Who submits: a Kubernetes Job (K8sJobMode), the operator (HTTPMode),
	// a container in the head Pod (SidecarMode) or the user (InteractiveMode).
	// +kubebuilder:default=K8sJobMode
	SubmissionMode SubmissionMode `json:"submissionMode,omitempty"`
	// The Pod that submits the job in K8sJobMode.
	SubmitterPodTemplate *corev1.PodTemplateSpec `json:"submitterPodTemplate,omitempty"`
	// Settings of the Kubernetes Job that submits in K8sJobMode.
	SubmitterConfig *SubmitterConfig `json:"submitterConfig,omitempty"`

	// How many times a failed job is tried again, each time on a new cluster unless it selects one.
	// +kubebuilder:default=0
	BackoffLimit *int32 `json:"backoffLimit,omitempty"`
	// Seconds after its start at which an unfinished job fails.
	ActiveDeadlineSeconds *int32 `json:"activeDeadlineSeconds,omitempty"`
	// Seconds after its start at which a job that is not yet running fails.
	// +kubebuilder:validation:Minimum=1
	PreRunningDeadlineSeconds *int32 `json:"preRunningDeadlineSeconds,omitempty"`

	// Deletes the job's cluster when the job has finished.
	ShutdownAfterJobFinishes bool `json:"shutdownAfterJobFinishes,omitempty"`
	// Seconds between the end of the job and that deletion.
	// +kubebuilder:default=0
	TTLSecondsAfterFinished int32 `json:"ttlSecondsAfterFinished,omitempty"`
	// What to delete after the job, depending on how it ended.
	DeletionStrategy *DeletionStrategy `json:"deletionStrategy,omitempty"`

	// Holds the job back, or stops it and deletes any cluster of its own, while true.
	Suspend bool `json:"suspend,omitempty"`
	// The controller in charge. With kueue.x-k8s.io/multikueue the operator leaves the job alone. Cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="managedBy cannot be changed once set: create a new object instead"
	// +kubebuilder:validation:XValidation:rule="self in ['ray.io/kuberay-operator', 'kueue.x-k8s.io/multikueue']",message="managedBy must be ray.io/kuberay-operator or kueue.x-k8s.io/multikueue"
	ManagedBy *string `json:"managedBy,omitempty"`
}

// SubmitterConfig configures the Kubernetes Job that submits to Ray.
type SubmitterConfig struct {
	// How many times a failed submitter Pod is replaced. By default, 2.
	BackoffLimit *int32 `json:"backoffLimit,omitempty"`
}

// DeletionPolicy names what is deleted after a job.
// +kubebuilder:validation:Enum=DeleteCluster;DeleteWorkers;DeleteSelf;DeleteNone
type DeletionPolicy string

// The deletion policies.
const (
	DeleteCluster DeletionPolicy = "DeleteCluster"
	DeleteWorkers DeletionPolicy = "DeleteWorkers"
	DeleteSelf    DeletionPolicy = "DeleteSelf"
	DeleteNone    DeletionPolicy = "DeleteNone"
)

// DeletionStrategy says what is deleted after a job.
// +kubebuilder:validation:XValidation:rule="!has(self.deletionRules) || !(has(self.onSuccess) || has(self.onFailure))",message="deletionRules cannot be combined with onSuccess or onFailure: use one form"
// +kubebuilder:validation:XValidation:rule="has(self.deletionRules) || (has(self.onSuccess) && has(self.onFailure))",message="set deletionRules, or both onSuccess and onFailure"
type DeletionStrategy struct {
	// Deletions, each with its own condition and delay.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	DeletionRules []DeletionRule `json:"deletionRules,omitempty"`
	// What to delete after a success. The older form: it needs onFailure too.
	OnSuccess *DeletionAction `json:"onSuccess,omitempty"`
	// What to delete after a failure. The older form: it needs onSuccess too.
	OnFailure *DeletionAction `json:"onFailure,omitempty"`
}

// DeletionAction is a deletion for one outcome of a job.
type DeletionAction struct {
	// What to delete: the cluster, its workers, the RayJob itself, or nothing.
	Policy DeletionPolicy `json:"policy,omitempty"`
}

// DeletionRule is a deletion and the condition for it.
type DeletionRule struct {
	// What to delete: the cluster, its workers, the RayJob itself, or nothing.
	Policy DeletionPolicy `json:"policy"`
	// When to delete it.
	Condition DeletionCondition `json:"condition"`
}

// DeletionCondition matches one way for a job to end.
// +kubebuilder:validation:XValidation:rule="!(has(self.jobStatus) && has(self.jobDeploymentStatus))",message="set only one of jobStatus and jobDeploymentStatus"
// +kubebuilder:validation:XValidation:rule="has(self.jobStatus) || has(self.jobDeploymentStatus)",message="set jobStatus or jobDeploymentStatus"
type DeletionCondition struct {
	// Matches the job's final status in Ray.
	// +kubebuilder:validation:Enum=SUCCEEDED;FAILED
	JobStatus JobStatus `json:"jobStatus,omitempty"`
	// Matches a RayJob that failed for any reason, even before it reached Ray.
	// +kubebuilder:validation:Enum=Failed
	JobDeploymentStatus JobDeploymentStatus `json:"jobDeploymentStatus,omitempty"`
	// Seconds between the end of the job and the deletion.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	TTLSeconds int32 `json:"ttlSeconds,omitempty"`
}

// JobStatus is a job's status as Ray reports it.
type JobStatus string

// The statuses of Ray's Jobs API.
const (
	JobPending   JobStatus = "PENDING"
	JobRunning   JobStatus = "RUNNING"
	JobSucceeded JobStatus = "SUCCEEDED"
	JobFailed    JobStatus = "FAILED"
	JobStopped   JobStatus = "STOPPED"
)

// JobDeploymentStatus is the stage that a RayJob has reached.
type JobDeploymentStatus string

// The stages of a RayJob. A new one has none.
const (
	JobDeploymentQueued           JobDeploymentStatus = "Queued"
	JobDeploymentInitializing     JobDeploymentStatus = "Initializing"
	JobDeploymentWaiting          JobDeploymentStatus = "Waiting"
	JobDeploymentRunning          JobDeploymentStatus = "Running"
	JobDeploymentRetrying         JobDeploymentStatus = "Retrying"
	JobDeploymentSuspending       JobDeploymentStatus = "Suspending"
	JobDeploymentSuspended        JobDeploymentStatus = "Suspended"
	JobDeploymentComplete         JobDeploymentStatus = "Complete"
	JobDeploymentFailed           JobDeploymentStatus = "Failed"
	JobDeploymentValidationFailed JobDeploymentStatus = "ValidationFailed"
)

// RayJobStatus is what the operator last saw of a job.
type RayJobStatus struct {
	// The generation of the spec that this status describes, or -1 before the operator has seen any.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The present state in detail. Ready gives the reason when something is wrong.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The stage that the RayJob has reached, such as Queued, Initializing, Running, Complete or Failed.
	JobDeploymentStatus JobDeploymentStatus `json:"jobDeploymentStatus,omitempty"`
	// The job's status in Ray: PENDING, RUNNING, SUCCEEDED, FAILED or STOPPED.
	JobStatus JobStatus `json:"jobStatus,omitempty"`
	// Why the job failed, in one word.
	Reason string `json:"reason,omitempty"`
	// The latest message from Ray or from the operator.
	Message string `json:"message,omitempty"`
	// The job's submission ID in Ray.
	JobID string `json:"jobId,omitempty"`
	// The cluster that the job runs on.
	RayClusterName string `json:"rayClusterName,omitempty"`
	// The status of that cluster.
	// +optional
	RayClusterStatus RayClusterStatus `json:"rayClusterStatus,omitzero"`
	// The host and port of that cluster's dashboard.
	DashboardURL string `json:"dashboardURL,omitempty"`
	// Orders the jobs that select one cluster and were created within the same second. The lower one came first.
	Arrival int64 `json:"arrival,omitempty"`
	// When the operator began this attempt.
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// When the RayJob became Complete or Failed.
	EndTime *metav1.Time `json:"endTime,omitempty"`
	// The job's times as Ray reports them.
	RayJobInfo RayJobInfo `json:"rayJobInfo,omitempty"`
	// Attempts that succeeded.
	// +kubebuilder:default=0
	Succeeded *int32 `json:"succeeded,omitempty"`
	// Attempts that failed.
	// +kubebuilder:default=0
	Failed *int32 `json:"failed,omitempty"`
	// Since when Ray has not answered requests for the job's status.
	JobStatusCheckFailureStartTime *metav1.Time `json:"jobStatusCheckFailureStartTime,omitempty"`
	// Why the latest failed attempt failed. It outlives that attempt's cluster, and a retry.
	LastFailure *JobFailure `json:"lastFailure,omitempty"`
}

// JobFailure is the evidence of a failed attempt.
type JobFailure struct {
	// The attempt's submission id.
	JobID string `json:"jobId,omitempty"`
	// The kind of failure, as in status.reason.
	Reason string `json:"reason,omitempty"`
	// The cause in words.
	Message string `json:"message,omitempty"`
	// The exit code of the job's driver, if it ran and ended.
	ExitCode *int32 `json:"exitCode,omitempty"`
	// The Pod that the cluster lost around that time, and how: evicted, preempted, out of memory, or with its node.
	PodLoss string `json:"podLoss,omitempty"`
	// The last 4 KiB of the job's log. The annotation raykeeper.io/log-tail: "false" leaves it out.
	LogTail string `json:"logTail,omitempty"`
}

// RayJobInfo holds a job's times as Ray reports them.
type RayJobInfo struct {
	// When Ray started the job.
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// When the job ended in Ray.
	EndTime *metav1.Time `json:"endTime,omitempty"`
}
