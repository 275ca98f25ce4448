package console

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/submit"
)

// submissionTimeout bounds the wait for the cluster of a job that is submitted again, as on the command line.
const submissionTimeout = 10 * time.Minute

// workOfJob names what ends with a job, and with its own cluster if that is to go too.
func (v *visit) workOfJob(ctx context.Context, o *object, withCluster bool) (work, doubts []string) {
	if !o.Over() {
		run := fmt.Sprintf("its run of %s, which is %s", diagnose.Clip(o.secrets.Text(cmp.Or(entrypointOf(o.job), "a job")), 200),
			strings.ToLower(string(o.State)))
		if !o.Start.IsZero() {
			run += " and began " + duration.HumanDuration(time.Since(o.Start)) + " ago"
		}
		work = append(work, run)
	}
	if !withCluster || o.Cluster == "" || len(o.job.Spec.ClusterSelector) > 0 {
		return work, nil
	}
	cluster, err := v.read(ctx, pages.Clusters, o.Cluster)
	if err != nil {
		return work, nil
	}
	inRay, err := v.workInRay(ctx, cluster)
	if err != nil {
		doubts = append(doubts, "Ray could not be asked what else runs. "+problemOf(err).text)
	}
	return slices.Concat(work, []string{"its cluster " + o.Cluster}, inRay), doubts
}

func askStop(ctx context.Context, v *visit, o *object) (pages.Question, error) {
	q := pages.Question{Title: "Stop " + o.String() + "?", Text: "It is not retried. The RayJob and its log stay."}
	q.Confirm.Label = "Stop job"
	q.Ends, q.Notes = v.workOfJob(ctx, o, o.job.Spec.ShutdownAfterJobFinishes)
	return q, nil
}

func stopJob(v *visit, o *object) (notice, next string, err error) {
	asked, err := jobs.Stop(v.ctx(), v.client, o.job)
	if !asked {
		return "The job had ended already.", "", err
	}
	return "Stopping " + o.String() + ".", "", err
}

func (v *visit) createJob(job *rayv1.RayJob, create func() error) (notice, next string, err error) {
	if err := jobs.Check(job); err != nil {
		return "", "", fmt.Errorf("the new job would be refused: %w", err)
	}
	if err := create(); err != nil {
		return "", "", err
	}
	notice = "Created job " + job.Name + "."
	if job.Spec.Suspend {
		notice += " It has spec.suspend set, so it waits until you or its queue clear that."
	}
	return notice, pages.Jobs.Object(job.Namespace, job.Name), nil
}

func rerunJob(v *visit, o *object) (notice, next string, err error) {
	job := jobs.Copy(o.job)
	return v.createJob(job, func() error {
		if job.Spec.SubmissionMode == rayv1.InteractiveMode {
			return v.submitAgain(o.job, job)
		}
		return jobs.Create(v.ctx(), v.client, job)
	})
}

// submitAgain returns once the new RayJob exists, and gives it its name. The submission may wait in a queue, so it goes on for
// as long as the session does. If it fails, it deletes the RayJob.
func (v *visit) submitAgain(old, job *rayv1.RayJob) error {
	created, ended := make(chan string, 1), make(chan error, 1)
	runner := submit.Runner{
		Client: announcing{v.client, created}, Ray: v.ray, Timeout: submissionTimeout,
		Follower: follower(io.Discard, unheard, unheard),
	}
	own := job.DeepCopy()
	go func() { ended <- runner.Rerun(v.session.Life, old, own) }()
	select {
	case job.Name = <-created:
		return nil
	case err := <-ended:
		job.Name = own.Name
		return err
	}
}

// announcing tells the name of the one object that is created through it.
type announcing struct {
	client.Client
	created chan<- string
}

func (a announcing) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	err := a.Client.Create(ctx, object, options...)
	if err == nil {
		a.created <- object.GetName()
	}
	return err
}

func runNow(v *visit, o *object) (notice, next string, err error) {
	job := desired.UnscheduledJob(o.schedule)
	return v.createJob(job, func() error { return jobs.Create(v.ctx(), v.client, job) })
}

func suspendSchedule(suspend bool) func(*visit, *object) (notice, next string, err error) {
	return func(v *visit, o *object) (notice, next string, err error) {
		notice = "Resumed " + o.String() + "."
		if suspend {
			notice = "Suspended " + o.String() + ". Its jobs go on."
		}
		return notice, "", lifecycle.SuspendSchedule(v.ctx(), v.client, o.schedule, suspend)
	}
}

func (v *visit) workOfSchedule(ctx context.Context, o *object) (work, doubts []string) {
	rows, err := v.runsOf(ctx, o)
	if err != nil {
		doubts = append(doubts, "Its RayJobs go with it, and some may run. "+problemOf(err).text)
	}
	for _, row := range rows {
		if row.Record == "" && !row.Over() {
			work = append(work, describeJob(row))
		}
	}
	return append(someWork(work), "all later runs"), doubts
}

func describeJob(row *live.Row) string {
	return fmt.Sprintf("RayJob %s, which is %s", row.Name, strings.ToLower(string(row.State)))
}
