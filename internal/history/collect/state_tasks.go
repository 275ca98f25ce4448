package collect

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

// copyTasks reports whether Ray had more tasks than it gave.
func (c *stateCopier) copyTasks(ctx context.Context, name string, limit int, filters string) (cut bool, err error) {
	beside, err := c.copyTable(ctx, name, limit, "/api/v0/tasks"+stateQuery+filters, stateRows, func(_ string, row map[string]any) string {
		return fmt.Sprint(row["task_id"], " ", row["attempt_number"])
	})
	return number(beside["total"]) > number(beside["num_after_truncation"]), err
}

func (c *stateCopier) copyFailedTasks(ctx context.Context) (err error) {
	c.seen.failuresCut, err = c.copyTasks(ctx, archive.FailedTasks, maxRows, failedOnly)
	return err
}

// copyTasksOfJobs takes the jobs that run, and each other job once after its end, the latest first.
func (c *stateCopier) copyTasksOfJobs(ctx context.Context) error {
	if c.seen.settled == nil {
		settled := map[string]bool{}
		if err := archive.IgnoreNotFound(c.archive.Get(ctx, c.id, settledJobs, &settled)); err != nil {
			return err
		}
		c.seen.settled = settled
	}
	due := slices.DeleteFunc(slices.Clone(c.seen.jobs), func(job record.Job) bool { return c.seen.settled[job.Driver] })
	slices.SortFunc(due, c.byTurn)
	waiting := len(due)
	defer func() {
		c.shared.lack("backlog", "")
		if waiting > 0 {
			c.shared.lack("backlog",
				fmt.Sprintf("The tasks of %d of the jobs have not been copied as they are now, but for those that failed.", waiting))
		}
	}()
	for i, job := range due {
		if !c.last && i == jobsPerCopy {
			break
		}
		if err := c.copyTasksOfJob(ctx, job); err != nil {
			return err
		}
		waiting--
	}
	return c.put(ctx, settledJobs, c.seen.settled)
}

// byTurn puts first the job whose tasks were copied longest ago, and among new ones the latest.
func (c *stateCopier) byTurn(a, b record.Job) int {
	if order := c.seen.tasksCopied[a.Driver].Compare(c.seen.tasksCopied[b.Driver]); order != 0 {
		return order
	}
	return int(b.Start - a.Start)
}

func (c *stateCopier) copyTasksOfJob(ctx context.Context, job record.Job) error {
	ended := job.Over() && (c.last || time.Since(time.UnixMilli(job.End)) > taskReportTime)
	id, name := url.QueryEscape(job.Driver), func(name string) string { return archive.OfJob(job.Driver, name) }
	ofJob := "filter_keys=job_id&filter_predicates=%3D&filter_values=" + id
	cut, err := c.copyTasks(ctx, name(archive.Tasks), maxTasksOfJob, "&"+ofJob)
	if cut {
		c.shared.lack("many tasks", "A job had more tasks than Ray gives at once, so of those that did not fail only 10,000 are kept.")
	}
	if err == nil && c.seen.failuresCut {
		cut, err = c.copyTasks(ctx, archive.FailedTasks, maxRows, "&"+ofJob+failedOnly)
		if cut {
			c.shared.lack("many failures",
				"A job had more failed tasks than Ray gives at once, or Ray had forgotten some, so some may be missing.")
		}
	}
	documents := map[string]string{
		archive.TaskSummary: "/api/v0/tasks/summarize?" + ofJob,
		archive.TaskLineage: "/api/v0/tasks/summarize?summary_by=lineage&" + ofJob,
	}
	if c.seen.classes["_StatsActor"] {
		documents[archive.Datasets] = "/api/data/datasets/" + id
	}
	for document, path := range documents {
		if err == nil {
			err = c.document(name(document), path)(ctx)
		}
	}
	if err == nil && (ended || c.last) {
		_, err = c.copyTable(ctx, name(archive.Timeline), maxRows, "/api/v0/tasks/timeline?job_id="+id, nil,
			func(index string, _ map[string]any) string { return index })
	}
	if err != nil {
		return err
	}
	c.seen.tasksCopied[job.Driver] = time.Now()
	if ended {
		c.seen.settled[job.Driver] = true
		delete(c.seen.tasksCopied, job.Driver)
		for _, stored := range []string{archive.Tasks, archive.Timeline, archive.TaskSummary, archive.TaskLineage, archive.Datasets} {
			delete(c.tables, name(stored))
			delete(c.digests, name(stored))
		}
	}
	return nil
}
