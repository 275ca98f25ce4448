package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RayCronJob creates RayJobs on a schedule.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=all
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="schedule",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="timezone",type=string,JSONPath=".spec.timeZone"
// +kubebuilder:printcolumn:name="last schedule",type=date,JSONPath=".status.lastScheduleTime"
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="suspend",type=boolean,JSONPath=".spec.suspend"
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RayCronJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The schedule that is wanted.
	Spec RayCronJobSpec `json:"spec,omitempty"`
	// The schedule as the operator last saw it.
	// +kubebuilder:default={"observedGeneration":-1}
	Status RayCronJobStatus `json:"status,omitempty"`
}

// RayCronJobList is a list of RayCronJobs.
//
// +kubebuilder:object:root=true
type RayCronJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RayCronJob `json:"items"`
}

// RayCronJobSpec describes a job and when to run it.
type RayCronJobSpec struct {
	// When to run, as five cron fields or a descriptor such as @hourly.
	Schedule string `json:"schedule"`
	// The schedule's time zone, such as Europe/Paris. By default, the operator's.
	// +kubebuilder:validation:MinLength=1
	TimeZone *string `json:"timeZone,omitempty"`
	// The spec of each RayJob.
	JobTemplate RayJobSpec `json:"jobTemplate"`
	// Creates no RayJobs while true. Those that exist go on.
	Suspend bool `json:"suspend,omitempty"`
}

// RayCronJobStatus is what the operator last saw of a schedule.
type RayCronJobStatus struct {
	// The generation of the spec that this status describes, or -1 before the operator has seen any.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The present state in detail. Ready gives the reason when something is wrong.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The time for which a RayJob was last created.
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
	// The schedule that is in force. It is absent while the RayCronJob is suspended or invalid.
	ActiveSchedule *ActiveSchedule `json:"activeSchedule,omitempty"`
}

// ActiveSchedule is a schedule, and the time since which it has been in force.
type ActiveSchedule struct {
	// The value of spec.schedule, with single spaces between its fields.
	Schedule string `json:"schedule,omitempty"`
	// The value of spec.timeZone.
	TimeZone string `json:"timeZone,omitempty"`
	// When the RayCronJob was created, or when the operator last saw it resumed, corrected or given another schedule.
	Since metav1.Time `json:"since,omitzero"`
}
