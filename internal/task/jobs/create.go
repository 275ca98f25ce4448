package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// generated stands for the letters with which the API server completes a name.
const generated = "xxxxx"

// Copy returns a new RayJob that does what this one does, and has nothing of its run. The API server completes its name.
func Copy(old *rayv1.RayJob) *rayv1.RayJob {
	job := &rayv1.RayJob{Spec: *old.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: old.Namespace, GenerateName: rerunPrefix(old.Name),
		Labels: usersOwn(old.Labels), Annotations: usersOwn(old.Annotations),
	}}
	spec := &job.Spec
	// Ray takes an id once, and only a new cluster that stores nothing outside its head is sure not to know it.
	freshRay := len(spec.ClusterSelector) == 0 && spec.RayClusterSpec != nil && !rayspec.FaultTolerant(spec.RayClusterSpec, old.Annotations)
	if !freshRay || spec.SubmissionMode == rayv1.InteractiveMode {
		spec.JobID = ""
	}
	return job
}

const rerunMark = "-rerun-"

var rerunSuffix = regexp.MustCompile(rerunMark + `[a-z0-9]{5}$`)

func rerunPrefix(name string) string {
	name = rerunSuffix.ReplaceAllString(name, "")
	room := validate.MaxJobNameLength - len(rerunMark) - len(generated)
	return strings.TrimRight(name[:min(len(name), room)], "-.") + rerunMark
}

// usersOwn leaves out the labels or annotations that raykeeper wrote, and those by which a tool knows what it has applied.
func usersOwn(entries map[string]string) map[string]string {
	kept := desired.WithoutPruneLabels(entries)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		return annotation.Of(key).Written || key == rayv1.LabelCronJob || key == corev1.LastAppliedConfigAnnotation ||
			slices.Contains([]string{"helm.sh", "meta.helm.sh", "config.k8s.io"}, domain)
	})
	return kept
}

// Check returns the operator's reasons to refuse a new RayJob, whose name may be left to the API server.
func Check(job *rayv1.RayJob) error {
	named := job.DeepCopy()
	if named.Name == "" && named.GenerateName != "" {
		named.Name = named.GenerateName + generated
	}
	return validate.Job(named).ToAggregate()
}

// Create creates the RayJob. Once the request is sent, it waits for the answer even after Ctrl-C, since it would
// otherwise be unknown whether the job exists.
func Create(ctx context.Context, c client.Client, job *rayv1.RayJob) error {
	if ctx.Err() != nil {
		return wait.ErrInterrupted
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	switch err := c.Create(ctx, job); {
	case err == nil:
		return nil
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("RayJob %s already exists; choose another name, or delete it: %s", job.Name, DeleteCommand(job))
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, io.EOF), apierrors.IsTimeout(err):
		return fmt.Errorf("creating the RayJob: %w. It may exist all the same: kubectl -n %s get rayjobs", err, job.Namespace)
	default:
		return fmt.Errorf("creating the RayJob: %w", err)
	}
}

// DeleteCommand is what a user types to delete the RayJob.
func DeleteCommand(job *rayv1.RayJob) string {
	return fmt.Sprintf("kubectl -n %s delete rayjob %s", job.Namespace, job.Name)
}
