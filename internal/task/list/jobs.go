package list

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/queue"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// maxEntrypoint bounds the bytes of an entrypoint in a cell.
const maxEntrypoint = 200

// Jobs lists RayJobs.
func Jobs(ctx context.Context, q Query) (*Table, error) {
	objects, err := fetch[apiclient.RayJob](ctx, q, q.rayObjects("RayJob", q.Name))
	if err != nil {
		return nil, err
	}
	places, err := q.places(ctx, objects)
	if err != nil {
		return nil, err
	}
	table := &Table{
		Columns: []string{"NAME", "NAMESPACE", "JOB STATUS", "DEPLOYMENT STATUS", "CLUSTER", "DURATION", "AGE", "REASON"},
		Wide:    []string{"JOB ID", "MESSAGE", "ENTRYPOINT"},
	}
	for _, o := range objects {
		o.addTo(table, q.jobCells(o, places[o.typed.UID])...)
		table.Rows[len(table.Rows)-1].place = places[o.typed.UID]
	}
	return table, nil
}

func (q Query) jobCells(o found[apiclient.RayJob], place int) []string {
	job, status := &o.typed.RayJob, &o.typed.Status
	cause := notReady(job, status.Conditions, status.JobDeploymentStatus != "")
	if cause.Reason == "" && len(status.Conditions) == 0 && status.Reason != "" {
		cause = metav1.Condition{Reason: status.Reason, Message: status.Message}
	}
	stage, cluster := string(status.JobDeploymentStatus), status.RayClusterName
	if jobs.Queued(job) {
		cluster = job.Spec.ClusterSelector[rayv1.LabelCluster]
		if place > 0 {
			stage = fmt.Sprintf("%s #%d", stage, place)
		}
	}
	atEnd := q
	if status.EndTime != nil {
		atEnd.Now = status.EndTime.Time
	}
	entrypoint := redact.Of(o.raw.Object).Text(cmp.Or(job.Spec.Entrypoint, job.Annotations[rayv1.AnnotationEntrypoint]))
	return []string{
		job.Name, job.Namespace, string(status.JobStatus), stage, cluster, atEnd.age(status.StartTime), q.age(&job.CreationTimestamp),
		cause.Reason, status.JobID, cause.Message, diagnose.Clip(entrypoint, maxEntrypoint),
	}
}

// places returns the place in line of each queued job, or nothing if the caller may not list the others.
func (q Query) places(ctx context.Context, shown []found[apiclient.RayJob]) (_ map[types.UID]int, err error) {
	if !slices.ContainsFunc(shown, func(o found[apiclient.RayJob]) bool { return jobs.Queued(&o.typed.RayJob) }) {
		return nil, nil
	}
	all := shown
	if q.Name != "" || q.Labels != nil {
		all, err = fetch[apiclient.RayJob](ctx, q, Query{}.rayObjects("RayJob", ""))
		if apierrors.IsForbidden(err) {
			return nil, nil
		}
	}
	typed := make([]rayv1.RayJob, len(all))
	for i, o := range all {
		typed[i] = o.typed.RayJob
	}
	return queue.Places(typed), err
}
