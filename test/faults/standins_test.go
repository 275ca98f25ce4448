package faults

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// addresses gives each Pod a loopback address of its own.
var addresses atomic.Uint32

// head is one run of Ray in a head Pod.
type head struct {
	*raytest.Dashboard
	// gcs is nil but for the cluster "live".
	gcs          *raytest.GCS
	pod, cluster types.UID
	session      string
	gone         bool
	// jobs holds the ids that it has taken, and whether each has ended.
	jobs map[string]bool
}

func (h *head) Close() {
	h.Dashboard.Close()
	if h.gcs != nil {
		h.gcs.Close()
	}
}

// runStandIns plays the kubelet, the garbage collector and the submitters' Pods.
func (w *world) runStandIns() {
	done, ips := map[string]bool{}, map[types.UID]string{}
	for ctx := w.t.Context(); ctx.Err() == nil; {
		for name, request := range w.pending(ips) {
			if !done[name] {
				done[name] = request() == nil
			}
		}
		select {
		case <-w.changed:
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range w.heads {
		h.Close()
	}
}

// pending returns the requests that the stand-ins have yet to send, each under a name of its own.
func (w *world) pending(ips map[types.UID]string) map[string]func() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	pending := map[string]func() error{}
	for _, object := range all[client.Object](w) {
		uid := string(object.GetUID())
		pod, isPod := object.(*corev1.Pod)
		submitter, isSubmitter := object.(*batchv1.Job)
		switch {
		case w.orphan(object) && object.GetDeletionTimestamp() == nil:
			pending["collect "+uid] = func() error { return w.remove(object) }
		case isPod && pod.DeletionTimestamp != nil:
			pending["end "+uid] = func() error { return w.remove(pod, client.GracePeriodSeconds(0)) }
		case isPod && isLive(pod) && pod.Spec.NodeName == "":
			node := w.live.openNode(w.namespace)
			pending["bind "+uid] = func() error { return w.bind(pod, node) }
		case isPod && pod.Spec.Containers[0].Image == missingImage:
			pending["fail "+uid] = func() error { return w.report(pod, pulling(pod)) }
		case isPod && pod.Status.Phase == corev1.PodPending:
			if ips[pod.UID] == "" {
				n := addresses.Add(1)
				ips[pod.UID] = net.IPv4(127, byte(1+n>>16), byte(n>>8), byte(n)).String()
				if isHead(pod) {
					w.startRay(pod, ips[pod.UID])
				}
			}
			pending["start "+uid] = func() error { return w.report(pod, running(pod, ips[pod.UID], 0)) }
		case isSubmitter && submitter.Status.StartTime == nil:
			status := w.submit(submitter)
			pending["run "+uid] = func() error { return w.report(submitter, status) }
		}
	}
	for _, h := range w.heads {
		w.collectSubmissions(h)
		w.joinWorkers(h)
		if !h.gone && w.find(h.pod) == nil {
			h.gone = true
			h.Close()
		}
	}
	return pending
}

func (w *world) remove(object client.Object, options ...client.DeleteOption) error {
	options = append(options, client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	return w.user.Delete(w.t.Context(), object.DeepCopyObject().(client.Object), options...)
}

// report sets the status of this very object.
func (w *world) report(object client.Object, status any) error {
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": object.GetUID()}, {"op": "add", "path": "/status", "value": status},
	})
	if err != nil {
		return err
	}
	return w.user.Status().Patch(w.t.Context(), object.DeepCopyObject().(client.Object), client.RawPatch(types.JSONPatchType, patch))
}

func running(pod *corev1.Pod, ip string, restarts int32) corev1.PodStatus {
	return corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: ip, QOSClass: pod.Status.QOSClass,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: "ray", Ready: true, RestartCount: restarts, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}},
	}
}

func (w *world) startRay(pod *corev1.Pod, ip string) {
	dashboard, err := raytest.ListenDashboard(net.JoinHostPort(ip, "8265"))
	if err != nil {
		w.t.Error(err)
		return
	}
	h := &head{Dashboard: dashboard, pod: pod.UID, cluster: ownerOf(pod), session: "session_" + rand.Text(), jobs: map[string]bool{}}
	h.SetSession(h.session)
	h.SetProxies(ip)
	if isLive(pod) {
		h.gcs, err = raytest.Listen(net.JoinHostPort(ip, "6379"))
		if err != nil {
			w.t.Error(err)
		}
	}
	w.heads = append(w.heads, h)
}

// headOf returns the Ray that runs in a cluster now, or nil.
func (w *world) headOf(cluster types.UID) *head {
	for _, h := range slices.Backward(w.heads) {
		if h.cluster == cluster && !h.gone {
			return h
		}
	}
	return nil
}

// submit acts as a submitter's Pod, which gives its job only to the session that it was made for.
func (w *world) submit(submitter *batchv1.Job) batchv1.JobStatus {
	now, template := new(metav1.Now()), submitter.Spec.Template.String()
	ended := func(kinds ...batchv1.JobConditionType) (conditions []batchv1.JobCondition) {
		for _, kind := range kinds {
			conditions = append(conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue})
		}
		return conditions
	}
	job, _ := w.find(ownerOf(submitter)).(*rayv1.RayJob)
	for _, h := range w.heads {
		if job == nil || job.Status.JobID == "" || h.gone {
			continue
		}
		if strings.Contains(template, h.session) && strings.Contains(template, job.Status.JobID) {
			if w.take(h, job.Status.JobID) {
				h.SetJob(job.Status.JobID, ray.Job{Status: string(rayv1.JobRunning), Start: now.Time})
			}
			conditions := ended(batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
			return batchv1.JobStatus{StartTime: now, CompletionTime: now, Conditions: conditions}
		}
	}
	return batchv1.JobStatus{StartTime: now, Conditions: ended(batchv1.JobFailureTarget, batchv1.JobFailed)}
}

func (w *world) collectSubmissions(h *head) {
	for _, body := range h.Submissions() {
		var request struct {
			ID string `json:"submission_id"`
		}
		if err := json.Unmarshal(body, &request); err != nil {
			w.t.Error(err)
		}
		if !ray.IsAnchor(request.ID) {
			w.take(h, request.ID)
		}
	}
}

// take reports whether the id is new to the head. Like Ray, a head takes an id only once.
func (w *world) take(h *head, id string) bool {
	if _, known := h.jobs[id]; known {
		return false
	}
	h.jobs[id] = false
	w.once("submissions", id)
	if strings.HasPrefix(id, poolCluster.name) {
		w.checkJobsInRay(h)
	}
	return true
}

// endJobs ends all that run on a head.
func (w *world) endJobs(h *head, status rayv1.JobStatus) {
	w.collectSubmissions(h)
	for id, ended := range h.jobs {
		if !ended && !slices.Contains(h.Stops(), id) {
			h.jobs[id] = true
			h.SetJob(id, ray.Job{Status: string(status), Message: fmt.Sprint("the job has ", status), Start: time.Now(), End: time.Now()})
		}
	}
}
