// Package apiclient reads and writes ray.io objects as the API server stores them.
//
// The schema admits values that Go cannot decode, such as a port above 32 bits. One such object
// would fail a whole list or watch, so the operator reads the kinds through the types here, which
// decode what they can and keep the complaint.
package apiclient

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Damage lists the values that were left out of an object because they could not be decoded.
// A damaged object must be patched, never updated.
type Damage struct {
	Unreadable field.ErrorList `json:"-"`
}

// RayCluster is a rayv1.RayCluster that always decodes.
type RayCluster struct {
	rayv1.RayCluster `json:",inline"`
	Damage           `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *RayCluster) UnmarshalJSON(data []byte) error { return decode(data, &o.RayCluster, &o.Damage) }

// DeepCopyObject implements runtime.Object.
func (o *RayCluster) DeepCopyObject() runtime.Object { return &RayCluster{*o.DeepCopy(), o.Damage} }

// RayJob is a rayv1.RayJob that always decodes.
type RayJob struct {
	rayv1.RayJob `json:",inline"`
	Damage       `json:"-"`
	// Summary is set on a finished job from the cache, which keeps few of its fields.
	Summary *Summary `json:"-"`
}

// UsedCluster names the cluster that the job waits for or runs on, or is empty if there is none now.
func (o *RayJob) UsedCluster() string {
	switch o.Status.JobDeploymentStatus {
	case rayv1.JobDeploymentInitializing, rayv1.JobDeploymentWaiting, rayv1.JobDeploymentRunning:
		return o.Status.RayClusterName
	default:
		return ""
	}
}

// Summary tells what a finished job needs, without its spec.
type Summary struct {
	// UpToDate means that its status and its annotations need no write.
	UpToDate bool
	// DeleteAt is when it is to be deleted, or the zero time.
	DeleteAt time.Time
}

// Abridged reports whether an object lacks fields that the API server has. Its status must not be written.
func Abridged(object runtime.Object) bool {
	job, isJob := object.(*RayJob)
	return isJob && job.Summary != nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *RayJob) UnmarshalJSON(data []byte) error { return decode(data, &o.RayJob, &o.Damage) }

// DeepCopyObject implements runtime.Object.
func (o *RayJob) DeepCopyObject() runtime.Object { return &RayJob{*o.DeepCopy(), o.Damage, o.Summary} }

// RayService is a rayv1.RayService that always decodes.
type RayService struct {
	rayv1.RayService `json:",inline"`
	Damage           `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *RayService) UnmarshalJSON(data []byte) error { return decode(data, &o.RayService, &o.Damage) }

// DeepCopyObject implements runtime.Object.
func (o *RayService) DeepCopyObject() runtime.Object { return &RayService{*o.DeepCopy(), o.Damage} }

// RayCronJob is a rayv1.RayCronJob that always decodes.
type RayCronJob struct {
	rayv1.RayCronJob `json:",inline"`
	Damage           `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *RayCronJob) UnmarshalJSON(data []byte) error { return decode(data, &o.RayCronJob, &o.Damage) }

// DeepCopyObject implements runtime.Object.
func (o *RayCronJob) DeepCopyObject() runtime.Object { return &RayCronJob{*o.DeepCopy(), o.Damage} }

type pointerTo[T any] interface {
	*T
	runtime.Object
}

// List is a list of one of the kinds above.
type List[T any, P pointerTo[T]] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []T `json:"items"`
}

// RayClusterList is a List of RayClusters.
type RayClusterList = List[RayCluster, *RayCluster]

// RayJobList is a List of RayJobs.
type RayJobList = List[RayJob, *RayJob]

// DeepCopyObject implements runtime.Object.
func (l *List[T, P]) DeepCopyObject() runtime.Object {
	out := &List[T, P]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]T, len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *P(&l.Items[i]).DeepCopyObject().(P)
	}
	return out
}

// AddToScheme registers the types of this package as ray.io/v1, in place of rayv1's own.
func AddToScheme(scheme *runtime.Scheme) error {
	register[RayCluster](scheme, "RayCluster")
	register[RayJob](scheme, "RayJob")
	register[RayService](scheme, "RayService")
	register[RayCronJob](scheme, "RayCronJob")
	metav1.AddToGroupVersion(scheme, rayv1.GroupVersion)
	return nil
}

func register[T any, P pointerTo[T]](scheme *runtime.Scheme, kind string) {
	scheme.AddKnownTypeWithName(rayv1.GroupVersion.WithKind(kind), P(new(T)))
	scheme.AddKnownTypeWithName(rayv1.GroupVersion.WithKind(kind+"List"), &List[T, P]{})
}
