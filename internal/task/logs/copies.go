package logs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// printCopy prints what is left of a log that Ray does not give, for this cause.
func (d *Driver) printCopy(ctx context.Context, job *rayv1.RayJob, cause error, follow bool) error {
	if ctx.Err() != nil {
		return wait.ErrInterrupted
	}
	// The history cannot follow a job that runs.
	if d.History != nil && (!follow || rayspec.JobOver(job.Status.JobDeploymentStatus)) {
		if printed, err := d.printRecorded(ctx); printed {
			return err
		} else if !errors.Is(err, history.ErrNoServer) && !errors.Is(err, history.ErrNotFound) {
			cause = fmt.Errorf("%w, and the history cannot be read: %w", cause, err)
		}
	}
	log, pod, err := d.openSubmitter(ctx, job, follow)
	if err != nil {
		cause = fmt.Errorf("%w, and the submitter's log cannot be read: %w", cause, err)
	} else if log != nil {
		defer func() { _ = log.Close() }()
		d.Say(fmt.Sprintf("This is the log of the submitter in Pod %s, since Ray gives none: %v.", pod, cause))
		return copyLines(d.Log, log)
	}
	failure := job.Status.LastFailure
	if failure == nil || failure.LogTail == "" {
		return fmt.Errorf("there is no log to show: %w. %s", cause, standing(job))
	}
	whose := "the log"
	if job.Status.JobDeploymentStatus != rayv1.JobDeploymentFailed || failure.JobID != job.Status.JobID {
		whose = fmt.Sprintf("the log of an earlier attempt (job %s)", failure.JobID)
	}
	d.Say(fmt.Sprintf("This is only the end of %s, from status.lastFailure, since Ray gives none: %v.", whose, cause))
	_, err = io.WriteString(d.Log, strings.TrimSuffix(failure.LogTail, "\n")+"\n")
	return err
}

// printRecorded reports whether the history had a log to print.
func (d *Driver) printRecorded(ctx context.Context) (printed bool, err error) {
	past, err := d.History(ctx)
	if err != nil {
		return false, err
	}
	defer past.Close()
	written, follower := &matches{Writer: d.Log}, d.Follower
	follower.Log = written
	err = follower.PrintPast(ctx, past, 0)
	return err == nil || written.any, err
}

// copyLines writes whole lines where it can, so that no character or escape sequence is split between two writes.
func copyLines(to io.Writer, from io.Reader) error {
	lines := bufio.NewReaderSize(from, 1<<20)
	for {
		line, err := lines.ReadSlice('\n')
		if _, err := to.Write(line); err != nil {
			return err
		}
		// The other lines that have arrived go in one write.
		arrived, _ := lines.Peek(lines.Buffered())
		if whole := bytes.LastIndexByte(arrived, '\n') + 1; whole > 0 {
			if _, err := to.Write(arrived[:whole]); err != nil {
				return err
			}
			_, _ = lines.Discard(whole) // They are in the buffer.
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return fmt.Errorf("reading the log: %w", err)
		}
	}
}

// openSubmitter returns the log of the job's submitter and the name of its Pod, or nil if none has run.
func (d *Driver) openSubmitter(ctx context.Context, job *rayv1.RayJob, follow bool) (io.ReadCloser, string, error) {
	labels, container := client.MatchingLabels{batchv1.JobNameLabel: job.Name}, rayv1.SubmitterContainer
	switch mode, template := rayspec.JobMode(job), job.Spec.SubmitterPodTemplate; {
	case mode == rayv1.SidecarMode && reachedRay(&job.Status):
		labels = client.MatchingLabels{rayv1.LabelCluster: job.Status.RayClusterName, rayv1.LabelNodeType: rayv1.NodeTypeHead}
	case mode != rayv1.K8sJobMode:
		return nil, "", nil
	case template != nil && len(template.Spec.Containers) > 0:
		container = cmp.Or(template.Spec.Containers[0].Name, container)
	}
	var pods corev1.PodList
	if err := d.Ray.Reader.List(ctx, &pods, client.InNamespace(job.Namespace), labels); err != nil {
		return nil, "", err
	}
	pod := latestSubmitter(job, pods.Items, container)
	if pod == nil {
		return nil, "", nil
	}
	log, err := d.Pods.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, Follow: follow}).Stream(ctx)
	return log, pod.Name, err
}

// latestSubmitter returns the newest Pod whose container has run, since each prints the log from its start.
// A Pod that is older than the RayJob is left from another of the same name.
func latestSubmitter(job *rayv1.RayJob, pods []corev1.Pod, container string) (latest *corev1.Pod) {
	for i := range pods {
		pod := &pods[i]
		status := diagnose.Container(pod, container)
		ran := status != nil && (status.State.Running != nil || status.State.Terminated != nil)
		if !ran || pod.CreationTimestamp.Before(&job.CreationTimestamp) {
			continue
		}
		if latest == nil || latest.CreationTimestamp.Before(&pod.CreationTimestamp) {
			latest = pod
		}
	}
	return latest
}
