package autoscaler

import (
	"context"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// tailLines holds several rounds with their tracebacks. tailBytes is far more than they need,
	// because it cuts off the newest lines.
	tailLines = 400
	tailBytes = 1 << 20

	firstLogPause = 8 * time.Second
	lastLogPause  = time.Minute
)

// sidecarLog reads the sidecar's log, ever less often, and keeps what the last reading showed.
type sidecarLog struct {
	client *apiclient.Client
	pods   corev1client.PodsGetter

	due   time.Time
	pause time.Duration

	fault *diagnose.Finding
	// cannotRead means that the fault is in reading from the API server, and not in writing to it.
	cannotRead bool
	// progress is the log's last sign of work, and progressAt the first reading that showed it.
	progress   string
	progressAt time.Time
	// advanced says whether progress has changed since the reading before.
	advanced bool
}

// resetBackOff makes the next reading due at once.
func (l *sidecarLog) resetBackOff() { l.due, l.pause = time.Time{}, 0 }

// read reads the log if that is due, and reports whether it was.
func (l *sidecarLog) read(ctx context.Context, head *corev1.Pod, now time.Time) (bool, error) {
	if now.Before(l.due) {
		return false, nil
	}
	l.pause = min(max(2*l.pause, firstLogPause), lastLogPause)
	l.due = now.Add(l.pause)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tail, err := l.tail(ctx, head)
	if err != nil {
		l.fault = nil
		return true, err
	}
	log := diagnose.ReadSidecarLog(tail)
	first := l.progressAt.IsZero()
	l.advanced = !first && log.Progress != "" && log.Progress != l.progress
	if first || l.advanced {
		l.progress, l.progressAt = log.Progress, now
	}
	fault := diagnose.Sidecar(head, log, log.Unauthorized() && l.accountReplaced(ctx, head))
	// Version 1 alternates between the reads that are refused. The first is kept, so that the message stays
	// the same.
	if !forbidden(fault) || !forbidden(l.fault) || l.cannotRead != log.CannotRead() {
		l.fault, l.cannotRead = fault, log.CannotRead()
	}
	return true, nil
}

func forbidden(f *diagnose.Finding) bool { return f != nil && f.Reason == rayv1.ReasonForbidden }

func (l *sidecarLog) tail(ctx context.Context, head *corev1.Pod) (string, error) {
	options := &corev1.PodLogOptions{
		Container: rayv1.AutoscalerContainer, TailLines: new(int64(tailLines)), LimitBytes: new(int64(tailBytes)),
	}
	stream, err := l.pods.Pods(head.Namespace).GetLogs(head.Name, options).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	tail, err := io.ReadAll(io.LimitReader(stream, tailBytes))
	return string(tail), err
}

// accountReplaced reports whether the head's ServiceAccount is not the one that it started with. It asks the
// API server, since the cache does not hold users' own accounts, and says no if that fails.
func (l *sidecarLog) accountReplaced(ctx context.Context, head *corev1.Pod) bool {
	account := &corev1.ServiceAccount{}
	err := l.client.Live.Get(ctx, children.Key(head, diagnose.HeadAccount(head)), account)
	if apierrors.IsNotFound(err) {
		account, err = nil, nil
	}
	return err == nil && diagnose.AccountReplaced(head, account)
}
