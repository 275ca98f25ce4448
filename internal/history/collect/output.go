package collect

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// outputPeriod is long, since each read passes through the API server, and Ray's container prints little.
	outputPeriod = 5 * time.Minute
	// sidecarPeriod is for a head with other containers, such as the autoscaler.
	sidecarPeriod = 15 * time.Second
	// maxOutput is the most that is read at once.
	maxOutput = 2 << 20
)

// copyOutputs copies what kubectl logs shows, for the Pods whose containers have changed or whose time has come.
func (s *session) copyOutputs(ctx context.Context, pods []*livePod) {
	asking, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	known := s.shared.known()
	each(pods, storesAtOnce, func(pod *livePod) {
		pause := outputPeriod
		if pod.record.Head && len(pod.Spec.Containers) > 1 {
			pause = sidecarPeriod
		}
		if (!pod.outputDue && !pod.last && time.Since(pod.outputCopied) < pause) || asking.Err() != nil {
			return
		}
		pod.outputDue, pod.outputCopied = false, time.Now()
		var failure error
		for _, status := range diagnose.Statuses(pod.Pod) {
			failure = cmp.Or(failure, s.copyOutput(asking, pod, status, known))
		}
		// The node drops a container's output as its Pod goes.
		if failure != nil && pod.DeletionTimestamp == nil && !diagnose.PodDead(pod.Pod) {
			s.shared.lack("output", known.scrubber.Text(fmt.Sprintf("The output of containers may be incomplete. For Pod %s: %s.",
				pod.Name, diagnose.Quote(failure.Error()))))
		}
	})
}

// copyOutput keeps a container's output as one log, across its restarts. The logs have the names that the log command gives.
func (s *session) copyOutput(ctx context.Context, pod *livePod, status corev1.ContainerStatus, known secrets) error {
	name, f := "containers/"+status.Name+".log", s.folders[string(pod.UID)]
	if status.Name == desired.RayContainer(pod.Pod).Name {
		name = "stdout.log"
	}
	l := cmp.Or(f.Logs[name], &record.Log{})
	read := func(previous bool) error {
		lines, last, more, err := s.readOutput(ctx, pod.Pod, corev1.PodLogOptions{Container: status.Name, Previous: previous}, l.LastLine)
		if err != nil || !last.After(l.LastLine) {
			return err
		}
		next := *l
		next.LastLine, next.Changed, pod.outputDue = last, time.Now().UTC(), pod.outputDue || more
		if more && len(lines) == 0 {
			next.Breaks++
		}
		if err := f.Append(ctx, name, &next, known.mask(bytes.NewReader(lines), int64(len(lines)), false)); err != nil {
			return err
		}
		*l, f.Logs[name] = next, l
		f.changed.Store(true)
		return nil
	}
	if status.RestartCount > l.Restarts && status.LastTerminationState.Terminated != nil {
		_ = read(true) // The node may have dropped it.
		l.Restarts = status.RestartCount
	}
	if status.State.Waiting != nil && status.LastTerminationState.Terminated == nil {
		return nil
	}
	return read(false)
}

// readOutput returns the lines that were written after a time, and the time of the last. more means that there are others.
func (s *session) readOutput(
	ctx context.Context, pod *corev1.Pod, options corev1.PodLogOptions, after time.Time,
) (lines []byte, last time.Time, more bool, err error) {
	options.Timestamps, options.LimitBytes = true, new(int64(maxOutput))
	if !after.IsZero() {
		options.SinceTime = &metav1.Time{Time: after}
	}
	stream, err := s.Core.Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
	if err != nil {
		return nil, after, false, err
	}
	defer stream.Close()
	stamped, err := io.ReadAll(io.LimitReader(stream, maxOutput))
	lines, last, more = linesAfter(stamped, after)
	return lines, last, more, err
}

// linesAfter takes the time off each line. The kubelet knows sinceTime only to the second, so it repeats some.
func linesAfter(stamped []byte, after time.Time) (lines []byte, last time.Time, more bool) {
	more, last = len(stamped) >= maxOutput, after
	for line := range bytes.Lines(stamped) {
		prefix, text, _ := bytes.Cut(line, []byte(" "))
		var written time.Time
		cutShort := more && !bytes.HasSuffix(line, []byte("\n"))
		if written.UnmarshalText(prefix) == nil && written.After(after) && !cutShort {
			lines, last = append(lines, text...), written
		}
	}
	if more && len(lines) == 0 {
		// One second has more than can be read at once, and no request gets to the rest of it.
		last = after.Truncate(time.Second).Add(time.Second)
	}
	return lines, last.UTC(), more
}
