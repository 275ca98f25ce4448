package faults

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// converged fails while any object is not what its spec asks for. It needs the lock.
func (w *world) converged() error {
	var faults []error
	for _, object := range all[client.Object](w) {
		var lack string
		switch o := object.(type) {
		case *rayv1.RayCluster:
			lack = cmp.Or(w.clusterLacks(o), w.liveLacks(o))
		case *rayv1.RayJob:
			lack = w.jobLacks(o)
		case *rayv1.RayService:
			lack = w.serviceLacks(o)
		case *rayv1.RayCronJob:
			lack = w.cronLacks(o)
		}
		if object.GetDeletionTimestamp() != nil || w.orphan(object) {
			lack = "should be gone"
		}
		if lack != "" {
			faults = append(faults, fmt.Errorf("%T %s %s: %s", object, object.GetName(), lack, summary(object)))
		}
	}
	return errors.Join(faults...)
}

func ready(conditions []metav1.Condition) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(conditions, rayv1.ConditionReady), metav1.Condition{})
}

func workerCount(spec *rayv1.RayClusterSpec) int {
	return int(*spec.WorkerGroupSpecs[0].Replicas * spec.WorkerGroupSpecs[0].NumOfHosts)
}

func workerImage(spec *rayv1.RayClusterSpec) string {
	return spec.WorkerGroupSpecs[0].Template.Spec.Containers[0].Image
}

func (w *world) clusterLacks(c *rayv1.RayCluster) string {
	pods := children[*corev1.Pod](w, c.UID)
	heads, workers := target(c)
	outdated := func(pod *corev1.Pod) bool {
		return !isHead(pod) && pod.Spec.Containers[0].Image != workerImage(&c.Spec)
	}
	switch {
	case c.Status.ObservedGeneration != c.Generation:
		return "has an old status"
	case len(pods) != heads+workers || slices.ContainsFunc(pods, isHead) != (heads == 1):
		return fmt.Sprintf("has %d Pods", len(pods))
	case slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning }):
		return "has a Pod that does not run"
	case c.Spec.UpgradeStrategy != nil && slices.ContainsFunc(pods, outdated):
		return "has a Pod of an older spec"
	case heads == 0 && ready(c.Status.Conditions).Reason != rayv1.ReasonSuspended:
		return "is not suspended"
	case heads == 1 && (ready(c.Status.Conditions).Status != metav1.ConditionTrue || int(c.Status.ReadyWorkerReplicas) != workers):
		return "is not ready"
	case heads == 1 && len(children[*corev1.Service](w, c.UID)) == 0:
		return "has no Service"
	}
	return ""
}

func finished(job *rayv1.RayJob) bool {
	return job.Status.JobDeploymentStatus == rayv1.JobDeploymentComplete || job.Status.JobDeploymentStatus == rayv1.JobDeploymentFailed
}

func (w *world) jobLacks(job *rayv1.RayJob) string {
	clusters := children[*rayv1.RayCluster](w, job.UID)
	switch state := job.Status.JobDeploymentStatus; {
	case onPool(job):
		return w.poolJobLacks(job)
	case slices.Contains(job.Finalizers, "raykeeper.io/unrecorded-tick"):
		return "is held by its RayCronJob"
	case finished(job) || job.Spec.Suspend:
		if len(clusters) > 0 || !finished(job) && (state != rayv1.JobDeploymentSuspended || len(children[*batchv1.Job](w, job.UID)) > 0) {
			return "is not torn down"
		}
		return ""
	case state != rayv1.JobDeploymentRunning || job.Status.JobStatus != rayv1.JobRunning || len(clusters) != 1:
		return fmt.Sprintf("does not run, and has %d clusters", len(clusters))
	}
	if h := w.headOf(clusters[0].UID); h != nil {
		if ended, known := h.jobs[job.Status.JobID]; known && !ended {
			return ""
		}
	}
	return "does not run in Ray"
}

func (w *world) serviceLacks(s *rayv1.RayService) string {
	clusters, fronts := children[*rayv1.RayCluster](w, s.UID), children[*corev1.Service](w, s.UID)
	switch wanted, conditions := &s.Spec.RayClusterConfig, s.Status.Conditions; {
	case s.Status.ObservedGeneration != s.Generation:
		return "has an old status"
	case s.Spec.Suspend && len(clusters)+len(fronts) == 0, w.waitsForAPerson(s):
		return ""
	case s.Spec.Suspend || len(clusters) != 1 || len(fronts) != 2:
		return fmt.Sprintf("has %d clusters and %d Services", len(clusters), len(fronts))
	case workerImage(&clusters[0].Spec) != workerImage(wanted) || workerCount(&clusters[0].Spec) != workerCount(wanted):
		return "runs on a cluster of an older spec"
	case ready(conditions).Status != metav1.ConditionTrue || meta.IsStatusConditionTrue(conditions, rayv1.ConditionReconciling):
		return "is not ready"
	case !w.hasEndpoint(s):
		return "has no endpoint"
	}
	if h := w.headOf(clusters[0].UID); h != nil {
		if sent := h.Deploys(); len(sent) > 0 && bytes.Contains(sent[len(sent)-1], importPath.Find([]byte(s.Spec.ServeConfigV2))) {
			return ""
		}
	}
	return "runs an older Serve config"
}

func (w *world) cronLacks(c *rayv1.RayCronJob) string {
	next := w.clock.Now().UTC().Truncate(day).Add(day).Format(time.RFC3339)
	switch state := ready(c.Status.Conditions); {
	case c.Status.ObservedGeneration != c.Generation:
		return "has an old status"
	case c.Spec.Suspend && state.Reason != rayv1.ReasonSuspended:
		return "is not suspended"
	case !c.Spec.Suspend && (state.Reason != rayv1.ReasonScheduled || !strings.Contains(state.Message, next)):
		return "does not wait for " + next
	case len(slices.DeleteFunc(children[*rayv1.RayJob](w, c.UID), func(job *rayv1.RayJob) bool { return !finished(job) })) > 1:
		return "keeps too many jobs"
	}
	return ""
}

// empty fails while anything but the foreign objects exists. It needs the lock.
func (w *world) empty() error {
	var left []error
	for _, object := range all[client.Object](w) {
		left = append(left, fmt.Errorf("%T %s is left: %s", object, object.GetName(), summary(object)))
	}
	return errors.Join(left...)
}
