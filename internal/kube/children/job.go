package children

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// JobEnd returns the condition with which a Job has ended, which is Complete or Failed, or nil.
func JobEnd(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// JobPods asks the API server for a Job's Pods, which the cache does not hold, and returns the oldest first.
func JobPods(ctx context.Context, c *apiclient.Client, job *batchv1.Job) (pods []*corev1.Pod, err error) {
	var list corev1.PodList
	err = c.Live.List(ctx, &list, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods, err
}

// NewestJobPod returns the last of JobPods, or nil.
func NewestJobPod(ctx context.Context, c *apiclient.Client, job *batchv1.Job) (*corev1.Pod, error) {
	pods, err := JobPods(ctx, c, job)
	if len(pods) == 0 {
		return nil, err
	}
	return pods[len(pods)-1], nil
}
