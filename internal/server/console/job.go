package console

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/a-h/templ"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/create"
	"github.com/raykeeper/raykeeper/internal/task/edit"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

func (v *visit) jobParts(o *object) []part {
	// Only earlier attempts need the history, which is slower.
	timeline := v.about(o, "timeline", unwatched, func(ctx context.Context, o *object) (templ.Component, error) {
		details := &record.Details{}
		if attemptsOf(o.job) > 1 {
			if past, err := v.recordOf(ctx, o); err == nil {
				defer past.Close()
				details, _ = past.Details(ctx) // Without it, the earlier attempts have no times.
			}
		}
		return jobCard(o.Row, o.job, o.secrets.Text(entrypointOf(o.job)), details), nil
	})
	if attemptsOf(o.job) > 1 {
		timeline = slow(timeline, jobCard(o.Row, o.job, o.secrets.Text(entrypointOf(o.job)), &record.Details{}))
	}
	return []part{timeline, v.logViewer(o.Row, attemptsOf(o.job))}
}

func (v *visit) recordOf(ctx context.Context, o *object) (*history.Past, error) {
	return v.history.Latest(ctx, record.Query{Namespace: o.Namespace, Kind: o.Kind, Name: o.Name, UID: o.UID})
}

func entrypointOf(job *rayv1.RayJob) string {
	return cmp.Or(job.Spec.Entrypoint, job.Annotations[rayv1.AnnotationEntrypoint])
}

func jobCard(row *live.Row, job *rayv1.RayJob, entrypoint string, details *record.Details) templ.Component {
	attempts := ""
	if limit := ptr.Deref(job.Spec.BackoffLimit, 0); limit > 0 {
		attempts = fmt.Sprintf("%d of %d", attemptsOf(job), int(limit)+1)
	}
	facts := pages.Facts(
		pages.Is("Entrypoint", pages.Code(entrypoint)),
		pages.Is("Cluster", clusterLink(row.Namespace, cmp.Or(row.Cluster, job.Status.RayClusterName))),
		pages.Is("Belongs to", ownerLink(row.Namespace, row.Owner)),
		pages.Is("Id in Ray", pages.Code(job.Status.JobID)),
		pages.Is("Mode", pages.Text(string(rayspec.JobMode(job)))),
		pages.Is("Attempt", pages.Text(attempts)),
		pages.Is("Duration", pages.Span(row.Start, row.End)),
	)
	return pages.Stack(pages.Card("", facts), pages.Card("Timeline", pages.Timeline(phasesOf(row, job, details), time.Now())))
}

func cloneJob(v *visit, o *object) error { return v.openClone(o.job, o.address(), "") }

// openClone opens the editor on a new job that does what another one did.
func (v *visit) openClone(old *rayv1.RayJob, back, about string) error {
	job := jobs.Copy(old)
	job.APIVersion, job.Kind = rayv1.GroupVersion.String(), live.KindJob
	written, err := create.Manifest(job)
	if err != nil {
		return err
	}
	text, _ := edit.Open(written)
	editor := pages.Editor{Address: "new/yaml", Text: text, Back: back, Namespace: old.Namespace, Review: edit.CheckNew(v.Operator, text)}
	return v.showEditor("Clone job "+old.Name, about, pages.Jobs.Path, editor)
}
