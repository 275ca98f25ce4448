package top

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

func measure(ctx context.Context, heads portforward.Ray, cluster *rayv1.RayCluster, pods []corev1.Pod, timeout time.Duration) Cluster {
	row := held(cluster, pods)
	row.Activity, row.IdleSince = reportedActivity(cluster, row.Pods)
	if row.Pods == 0 {
		row.useNothing()
		return row
	}
	if head, why := portforward.HeadAmong(cluster, pods); head == nil {
		row.Unknown = []string{why}
	} else {
		row.ask(ctx, heads, head, timeout)
	}
	secrets := redact.Of(cluster)
	for i, cause := range row.Unknown {
		row.Unknown[i] = secrets.Text(cause)
	}
	return row
}

// reportedActivity returns what is known without Ray. The operator keeps the condition Idle only under an idle timeout.
func reportedActivity(cluster *rayv1.RayCluster, pods int) (_ Activity, idleSince time.Time) {
	switch idle := meta.FindStatusCondition(cluster.Status.Conditions, rayv1.ConditionIdle); {
	case rayspec.Suspended(cluster):
		return Suspended, idleSince
	case pods == 0:
		return Empty, idleSince
	case idle != nil && idle.Status == metav1.ConditionTrue:
		return Idle, idle.LastTransitionTime.UTC()
	case idle != nil && idle.Status == metav1.ConditionFalse:
		return Active, idleSince
	}
	return Unknown, idleSince
}

// ask fills in what the head tells. Its questions go side by side, so that one that hangs costs only its own answer.
func (c *Cluster) ask(ctx context.Context, heads portforward.Ray, head *portforward.Head, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	work, err := heads.Work(ctx, head)
	if err != nil {
		// Only the token can be missing, and Measure passes the user's own to no cluster but a named one.
		c.Unknown = []string{fmt.Sprintf("%v, and give top the cluster's name", err)}
		return
	}
	defer work.Close()
	var memoryErr, reservedErr, activityErr error
	var asking sync.WaitGroup
	asking.Go(func() { memoryErr = c.askMemory(ctx, work) })
	asking.Go(func() { reservedErr = c.askReserved(ctx, heads, head) })
	if c.Activity == Unknown {
		asking.Go(func() { activityErr = c.askActivity(ctx, work, head.Pod) })
	}
	asking.Wait()
	if apierrors.IsForbidden(memoryErr) {
		// The refused port-forward is the cause of the others too, though gRPC reduces it to text.
		reservedErr, activityErr = nil, nil
	}
	c.explain("the GCS", reservedErr, timeout)
	c.explain("the dashboard", memoryErr, timeout)
	c.explain("the dashboard", activityErr, timeout)
}

func (c *Cluster) explain(server string, err error, timeout time.Duration) {
	if err == nil {
		return
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // Its address is only the near end of a tunnel.
	}
	cause := fmt.Sprintf("asking %s: %v", server, err)
	switch {
	case apierrors.IsForbidden(err):
		cause = err.Error()
	case errors.Is(err, context.DeadlineExceeded), status.Code(err) == codes.DeadlineExceeded:
		cause = fmt.Sprintf("%s did not answer within %s", server, timeout)
	}
	if !slices.Contains(c.Unknown, cause) {
		c.Unknown = append(c.Unknown, cause)
	}
}

func (c *Cluster) askMemory(ctx context.Context, work *ray.Work) error {
	bytes, err := work.MemoryInUse(ctx)
	if err == nil {
		c.Memory.Used = &bytes
	}
	return err
}

// askReserved asks the GCS, because the dashboard has these figures only while Ray's own autoscaler or monitor runs.
func (c *Cluster) askReserved(ctx context.Context, heads portforward.Ray, head *portforward.Head) error {
	gcs, err := heads.GCS(ctx, head)
	if err != nil {
		return err
	}
	defer gcs.Close()
	state, err := gcs.State(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(state.Nodes, func(node ray.Node) bool { return node.Status != ray.NodeDead }) {
		return errors.New("it lists no live node")
	}
	c.CPUs.Used, c.GPUs.Used = new(add(0, state.Reserved("CPU"))), new(add(0, state.Reserved("GPU")))
	return nil
}

// askActivity counts as work what an idle timeout does. Ray remembers the end of each job, but of nothing else.
func (c *Cluster) askActivity(ctx context.Context, work *ray.Work, head *corev1.Pod) error {
	drivers, err := work.Drivers(ctx)
	other := ""
	if err == nil && len(drivers.Running) == 0 {
		other, err = work.Other(ctx)
	}
	switch {
	case err != nil:
		return err
	case len(drivers.Running) > 0 || other != "":
		c.Activity = Active
		return nil
	}
	since := head.CreationTimestamp.Time
	if running := diagnose.RayContainer(head).State.Running; running != nil {
		since = running.StartedAt.Time
	}
	if drivers.LastEnd.After(since) {
		since = drivers.LastEnd
	}
	c.Activity, c.IdleSince = Idle, since.UTC().Truncate(time.Second)
	return nil
}
