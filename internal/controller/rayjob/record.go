package rayjob

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// record is the part of a job's status that must survive a restore from backup, which drops the
// status and keeps the metadata. It is stored as rayv1.AnnotationRecord, and follows the status.
type record struct {
	Job types.UID `json:"job"`
	// Work is a digest of the job's name and of what it runs. A copy that differs in those is a new job.
	Work string `json:"work"`
	// Restored stays set on a job that began as another's copy. Only such a job adopts children.
	Restored bool               `json:"restored,omitempty"`
	Status   rayv1.RayJobStatus `json:"status"`
}

func workOf(job *rayv1.RayJob) string {
	work := fmt.Appendf(nil, "%q", []string{job.Name, job.Spec.Entrypoint, job.Spec.RuntimeEnvYAML})
	return fmt.Sprintf("%.8x", sha256.Sum256(work))
}

// recordOf returns the job's own record, or that of the object which it was restored from, or nil.
func recordOf(job *rayv1.RayJob) *record {
	text, found := job.Annotations[rayv1.AnnotationRecord]
	if !found {
		// Release 0.1.0 wrote no record, but its attempt names the cluster.
		earlier := storedAttempt(job)
		if earlier == nil || earlier.Job == job.UID || !desired.HasSuffixAfter(earlier.Cluster, job.Name+"-") {
			return nil
		}
		return &record{Restored: true, Status: rayv1.RayJobStatus{RayClusterName: earlier.Cluster}}
	}
	var r record
	if json.Unmarshal([]byte(text), &r) != nil || (r.Job != job.UID && r.Work != workOf(job)) {
		return nil
	}
	r.Restored = r.Restored || r.Job != job.UID
	return &r
}

func restored(job *rayv1.RayJob) bool {
	r := recordOf(job)
	return r != nil && r.Restored
}

// dueRecord returns the text that the annotation should have for the stored status, and whether
// it has to be written.
func dueRecord(job *rayv1.RayJob) (text string, due bool) {
	s := &job.Status
	old, found := job.Annotations[rayv1.AnnotationRecord]
	worthKeeping := found || s.RayClusterName != "" || rayspec.JobFinished(s.JobDeploymentStatus)
	if s.JobDeploymentStatus == "" || job.DeletionTimestamp != nil || !worthKeeping {
		return "", false
	}
	r := record{Job: job.UID, Work: workOf(job), Restored: restored(job)}
	r.Status = rayv1.RayJobStatus{RayClusterName: s.RayClusterName, JobID: s.JobID, Failed: s.Failed}
	if rayspec.JobFinished(s.JobDeploymentStatus) {
		r.Status.JobDeploymentStatus, r.Status.JobStatus = s.JobDeploymentStatus, s.JobStatus
		r.Status.Reason, r.Status.Message = s.Reason, diagnose.Summary(s.Message)
		r.Status.StartTime, r.Status.EndTime = s.StartTime, s.EndTime
		r.Status.Succeeded = s.Succeeded
		r.Status.RayJobInfo = s.RayJobInfo
	}
	encoded, _ := json.Marshal(r) // API types always encode.
	return string(encoded), string(encoded) != old
}
