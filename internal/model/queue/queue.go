// Package queue says where a RayJob stands in the queue of the cluster that it selects. It is pure, and the
// operator and the command line share it, so that they agree on the order.
//
// A queue is stored nowhere: it follows from the RayJobs themselves. A job that has to wait has the state
// rayv1.JobDeploymentQueued, and a job holds a slot from when it stores the dashboard's address.
package queue

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Limit returns how many jobs a cluster admits at a time. A value that cannot be read admits none.
func Limit(clusterAnnotations map[string]string) (slots int, limited bool) {
	value, limited := clusterAnnotations[rayv1.AnnotationMaxJobs]
	if slots, valid := annotation.ParseCount(value); valid {
		return slots, true
	}
	return 0, limited
}

// Stage is how far a job has come on the cluster that it selects.
type Stage int

const (
	// Outside is for a job that neither holds a slot nor wants one.
	Outside Stage = iota
	// Waiting is for one that wants a slot.
	Waiting
	// Starting is Waiting for one that has found a slot free. It takes that once the cluster is ready, unless a job
	// of higher priority has come by then.
	Starting
	// Holding is for one that holds a slot, until its attempt has ended.
	Holding
)

// Entry is what a queue needs to know of a job.
type Entry struct {
	UID     types.UID
	Name    string
	Cluster types.NamespacedName
	Stage   Stage

	Priority int32
	Created  time.Time
	// Arrival orders the jobs that were created within one second.
	Arrival int64
}

// EntryOf reads a job.
func EntryOf(job *rayv1.RayJob) Entry {
	entry := Entry{
		UID: job.UID, Name: job.Name, Stage: stageOf(job),
		Cluster: types.NamespacedName{Namespace: job.Namespace, Name: job.Spec.ClusterSelector[rayv1.LabelCluster]},
		Created: job.CreationTimestamp.Time, Arrival: job.Status.Arrival,
	}
	entry.Priority, _ = annotation.ParsePriority(job.Annotations[rayv1.AnnotationPriority]) // A bad one gets the job refused.
	if entry.Stage == Holding {
		entry.Cluster.Name = job.Status.RayClusterName // An attempt keeps its cluster through an edit of the selector.
	}
	if job.Status.JobDeploymentStatus == "" {
		entry.Arrival, _ = strconv.ParseInt(job.ResourceVersion, 10, 64) // Without a number, the name decides.
	}
	return entry
}

func stageOf(job *rayv1.RayJob) Stage {
	switch state := job.Status.JobDeploymentStatus; {
	case job.Spec.ClusterSelector[rayv1.LabelCluster] == "", rayspec.JobOver(state), !rayv1.ManagedHere(job.Spec.ManagedBy):
		return Outside
	case job.Status.DashboardURL != "":
		return Holding
	case job.Spec.Suspend, rayspec.StopRequested(job), job.DeletionTimestamp != nil:
		return Outside
	case state == rayv1.JobDeploymentInitializing:
		return Starting
	default:
		return Waiting
	}
}

// Compare orders the jobs of one queue: the highest priority comes first, and among equals the oldest.
func Compare(a, b Entry) int {
	return cmp.Or(
		cmp.Compare(b.Priority, a.Priority), a.Created.Compare(b.Created), cmp.Compare(a.Arrival, b.Arrival),
		strings.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID),
	)
}

// Places returns the place, from 1, of each Queued job among those that wait for the same cluster.
func Places(jobs []rayv1.RayJob) map[types.UID]int {
	var queued []Entry
	for i := range jobs {
		if entry := EntryOf(&jobs[i]); entry.Stage == Waiting && jobs[i].Status.JobDeploymentStatus == rayv1.JobDeploymentQueued {
			queued = append(queued, entry)
		}
	}
	slices.SortFunc(queued, Compare)
	places, lengths := map[types.UID]int{}, map[types.NamespacedName]int{}
	for _, entry := range queued {
		lengths[entry.Cluster]++
		places[entry.UID] = lengths[entry.Cluster]
	}
	return places
}
