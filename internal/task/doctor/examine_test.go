package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

type change = func(*world)

func workerIs(state corev1.ContainerState) change {
	return func(w *world) {
		status := &w.nodes[1].Status
		status.Conditions, status.ContainerStatuses[0].Ready, status.ContainerStatuses[0].State = nil, false, state
	}
}

var (
	unready = workerIs(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	crashed = workerIs(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}})
)

func noWorker(w *world)       { w.nodes = w.nodes[:1] }
func denies(w *world)         { w.denies = true }
func oldWorker(w *world)      { w.nodes[1].Spec.Containers[0].Image = "rayproject/ray:2.39.0-gpu" }
func refuses(r string) change { return func(w *world) { w.refused = append(w.refused, r) } }
func logs(container, text string) change {
	return func(w *world) { w.logs[container] = text }
}
func waits(line string) change {
	return func(w *world) {
		w.status = "Total Usage:\n 0.0/2.0 CPU\n 0.0/1.0 found\n\nPending Demands:\n " + line + "\n"
	}
}

func nodeIsLost(w *world) { w.nodes[1].Status.Conditions[0].Status = corev1.ConditionFalse }
func replaced(w *world)   { w.nodes = append(w.nodes, readyPod("next", rayv1.NodeTypeWorker, "cpu")) }

func deletedAgo(age time.Duration) change {
	return func(w *world) { w.nodes[1].DeletionTimestamp = new(ago(age)) }
}

func proxyFirst(w *world) {
	for i := range w.nodes {
		pod := &w.nodes[i]
		pod.Annotations = map[string]string{rayv1.AnnotationRayContainer: "ray"}
		pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, corev1.Container{Name: "proxy", Image: "mesh:1.2.3"})
	}
}

func sidecarOf(version string, args ...string) change {
	return func(w *world) {
		head := &w.nodes[0]
		w.cluster.Spec.EnableInTreeAutoscaling, head.Spec.ServiceAccountName = new(true), "mine"
		sidecar := corev1.Container{Name: "autoscaler", Image: "rayproject/ray:" + version, Args: args}
		head.Spec.Containers = append(head.Spec.Containers, sidecar)
		head.Status.ContainerStatuses = append(head.Status.ContainerStatuses, corev1.ContainerStatus{Name: "autoscaler", Ready: true})
	}
}

func raises(text string) change {
	return logs("autoscaler", "Traceback (most recent call last):\n  File \"x.py\", line 1, in get\n"+text+"\n")
}

func answered(code int) change {
	const url = "https://kubernetes.default:443/apis/ray.io/v1"
	return raises(fmt.Sprintf("requests.exceptions.HTTPError: %d Client Error: No for url: %s", code, url))
}

func binds(kind, name string) change {
	return func(w *world) { w.bound = &rbacv1.RoleBinding{Subjects: []rbacv1.Subject{{Kind: kind, Name: name}}} }
}

func event(uid types.UID, reason, message string, age time.Duration) change {
	return func(w *world) {
		w.happened = append(w.happened, corev1.Event{
			InvolvedObject: corev1.ObjectReference{UID: uid}, Type: "Warning", Reason: reason, Message: message, LastTimestamp: ago(age),
		})
	}
}

func condition(kind string, status metav1.ConditionStatus, reason, message string) change {
	return func(w *world) {
		added := metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
		w.cluster.Status.Conditions = append(w.cluster.Status.Conditions, added)
	}
}

func killedAgo(age time.Duration) change {
	return func(w *world) {
		kill := &corev1.ContainerStateTerminated{Reason: "OOMKilled", FinishedAt: ago(age)}
		w.nodes[1].Status.ContainerStatuses[0].LastTerminationState.Terminated = kill
	}
}

func heldBy(finalizer string, age time.Duration) change {
	return func(w *world) { w.cluster.Finalizers, w.cluster.DeletionTimestamp = []string{finalizer}, new(ago(age)) }
}

func serves(app rayv1.ApplicationStatus) change {
	return func(w *world) {
		s := &rayv1.RayService{ObjectMeta: named("chat")}
		s.Status.NumServeEndpoints = 1
		s.Status.ActiveServiceStatus.RayClusterName = "demo"
		s.Status.ActiveServiceStatus.ApplicationStatuses = map[string]rayv1.ApplicationStatus{"app": app}
		w.services, w.cluster.OwnerReferences, w.nodes[1].Labels[rayv1.LabelServe] = append(w.services, s), ownedBy("chat"), "true"
	}
}

// ran adds a run of a cron job, later than those before.
func ran(state rayv1.JobDeploymentStatus) change {
	return func(w *world) {
		job := &rayv1.RayJob{ObjectMeta: named(fmt.Sprint("run-", len(w.jobs)))}
		job.OwnerReferences, job.CreationTimestamp = ownedBy("nightly"), ago(time.Duration(10-len(w.jobs))*time.Hour)
		job.Status = rayv1.RayJobStatus{JobDeploymentStatus: state, Message: "exit code 1, last available logs:\nKeyError: 'x'"}
		w.jobs, w.crons = append(w.jobs, job), []*rayv1.RayCronJob{{ObjectMeta: named("nightly")}}
	}
}

func selects(cluster string) change {
	return func(w *world) {
		job := &rayv1.RayJob{ObjectMeta: named(fmt.Sprint("job-", len(w.jobs)))}
		job.Spec.ClusterSelector = map[string]string{rayv1.LabelCluster: cluster}
		w.jobs = append(w.jobs, job)
	}
}

const quotaRefusal = `pods "w" is forbidden: exceeded quota: few, requested: pods=1, used: pods=1, limited: pods=1`

const mismatchLog = `RuntimeError: Version mismatch: The cluster was started with:
    Ray: 2.54.0
    Python: 3.11.1
This process on node 10.0.0.1 was started with:
    Ray: 2.54.0
    Python: 3.9.2
`

func TestFindings(t *testing.T) {
	type changes = []change
	newRay := sidecarOf("2.54.0")
	for _, tc := range []struct {
		name    string
		changes changes
		// want has the reasons in order, a warning's followed by "?". shows is on the screen.
		want, shows string
	}{
		{"healthy", nil, "", "No fault found."},
		{"a Serve worker with no replica", changes{serves(rayv1.ApplicationStatus{Status: "RUNNING"}), unready}, "",
			"holds no Serve replica"},
		{"suspended", changes{func(w *world) { w.nodes, w.cluster.Spec.Suspend = nil, new(true) }}, "", "suspended"},
		{"run elsewhere", changes{func(w *world) { w.nodes, w.cluster.Spec.ManagedBy = nil, new(rayv1.ManagedByMultiKueue) }},
			"", "managed by"},
		{"starting", changes{unready, func(w *world) { w.nodes[1].CreationTimestamp = ago(time.Second) }}, "", "still under way"},
		{"unready for long", changes{unready, event("worker", "Unhealthy", "probe failed", time.Minute)}, "PodStuck", "probe failed"},
		{"no head and no word", changes{func(w *world) { w.nodes = nil }}, "NoHead", ""},
		{"a namesake's Pod", changes{crashed, func(w *world) { w.nodes[1].OwnerReferences = ownedBy("older") }}, "", "0 of 1 Pod"},
		{"a crash", changes{crashed, logs("ray", "a\n\x1b[31mbad token=hunter2\x1b[0m\n")}, "CrashLoop", "log: bad token=[removed]"},
		{"a long word", changes{crashed, logs("ray", strings.Repeat("x", 200))}, "CrashLoop", ""},
		{"a condition that repeats", changes{crashed, condition("Ready", "False", "CrashLoop", "x")}, "CrashLoop", ""},
		{"any other condition", changes{condition("Ready", "False", "NameClash", "it exists. Delete it.")}, "NameClash", "Fix Delete it."},
		{"a harmless condition", changes{condition("AutoscalerReady", "False", "AutoscalerStarting", "x")}, "", ""},
		{"killed lately", changes{killedAgo(time.Minute)}, "OutOfMemory", "no memory limit"},
		{"killed long ago", changes{killedAgo(time.Hour)}, "OutOfMemory?", ""},
		{"killed and replaced", changes{event("demo", "DeletedWorkerPod", "(OOMKilled)", time.Minute)}, "OutOfMemory", "replaced"},
		{"a missing volume", changes{unready, event("worker", "FailedMount", `configmap "code" not found`, time.Second),
			condition("Ready", "False", "ContainerConfigError", "x")},
			"PodStuck", `cannot be mounted: configmap "code" not found`},
		{"a lost node", changes{nodeIsLost}, "NodeUnreachable", "its node is unreachable"},
		{"a Pod that stays on it", changes{nodeIsLost, deletedAgo(time.Minute)}, "NodeUnreachable", "--force"},
		{"a Pod that stays, replaced", changes{nodeIsLost, deletedAgo(time.Minute), replaced}, "NodeUnreachable?", "past its grace period"},
		{"a proxy comes first", changes{oldWorker, crashed, proxyFirst}, "RayVersionMismatch", "has Ray 2.39.0"},

		{"quota in an event", changes{noWorker, event("demo", "FailedToCreateWorkerPod", quotaRefusal, time.Minute)},
			"QuotaExceeded", "Raise the"},
		{"quota in ReplicaFailure", changes{noWorker, condition("ReplicaFailure", "True", "FailedCreateWorkerPod", quotaRefusal)},
			"QuotaExceeded", ""},
		{"quota that has passed", changes{event("demo", "FailedToCreateWorkerPod", quotaRefusal, time.Minute)}, "", ""},
		{"an old event", changes{noWorker, event("demo", "FailedToCreateWorkerPod", quotaRefusal, time.Hour)}, "", ""},
		{"refused by KubeRay", changes{noWorker, event("demo", "InvalidRayClusterSpec", "bad", time.Minute)}, "InvalidSpec", ""},

		{"tags differ", changes{oldWorker, crashed, condition("Ready", "False", "CrashLoop", "x")}, "RayVersionMismatch", "has Ray 2.39.0"},
		{"tags differ, yet it joined", changes{oldWorker}, "", ""},
		{"versions differ in the log", changes{crashed, logs("ray", mismatchLog)}, "RayVersionMismatch", "Python 3.9.2"},
		{"rayVersion differs", changes{func(w *world) { w.cluster.Spec.RayVersion = "2.5" }}, "RayVersionMismatch?", ""},

		{"a sound sidecar", changes{newRay}, "", ""},
		{"wrong account", changes{newRay, denies, binds("ServiceAccount", "demo"), answered(403)},
			"RoleBindingMismatch", "--serviceaccount=ml:mine"},
		{"wrong account, but allowed otherwise", changes{newRay, binds("ServiceAccount", "demo")}, "", ""},
		{"wrong account, unproved", changes{newRay, refuses("reviews"), binds("ServiceAccount", "demo")},
			"RoleBindingMismatch?", "Not checked"},
		{"wrong account, by the log",
			changes{newRay, refuses("reviews"), binds("ServiceAccount", "demo"), answered(403)}, "RoleBindingMismatch", ""},
		{"bound by group", changes{newRay, refuses("reviews"), binds("Group", "system:serviceaccounts:ml")}, "", ""},
		{"no binding", changes{newRay, denies}, "Forbidden", "does not exist"},
		{"a thin Role", changes{newRay, denies, binds("ServiceAccount", "mine")}, "Forbidden", "patch rayclusters"},
		{"403", changes{newRay, answered(403)}, "Forbidden", ""},
		{"401", changes{newRay, answered(401)}, "Unauthorized", ""},
		{"401 on a new account", changes{newRay, answered(401), func(w *world) { w.accountAge = time.Minute }},
			"ServiceAccountRecreated", ""},
		{"a certificate", changes{newRay, raises("requests.exceptions.SSLError: no")}, "CertificateError", ""},
		{"a crash is only the effect", changes{newRay, answered(401), func(w *world) {
			w.nodes[0].Status.Conditions = nil
			w.nodes[0].Status.ContainerStatuses[1].State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1}
		}}, "Unauthorized", ""},
		{"the token fault", changes{sidecarOf("2.41.0")}, "RayTokenFault?", ""},
		{"the token fault strikes", changes{sidecarOf("2.41.0"), answered(401)}, "RayTokenFault", "401"},
		{"the token fault is mended", changes{sidecarOf("2.42.0")}, "", ""},
		{"the token fault is supervised", changes{sidecarOf("2.41.0", `echo "raykeeper: $*"`)}, "", ""},

		{"demand too large", changes{waits("{'CPU': 4.0}: 1+ pending tasks/actors")}, "DemandInfeasible", `"cpu" offers CPU 2`},
		{"demand in a placement group", changes{waits("{'CPU': 1.0} * 2, {'GPU': 1.0} * 1 (PACK): 1+ pending placement groups")},
			"DemandInfeasible", "GPU 1"},
		{"demand that fits", changes{waits("{'CPU': 2.0, 'node:10.0.0.1': 0.01}: 9+ pending tasks/actors")}, "", ""},
		{"demand for what Ray detected", changes{waits("{'found': 1.0}: 1+ pending tasks/actors")}, "", ""},
		{"demand in the log", changes{newRay, refuses("pods/proxy"), logs("autoscaler",
			"Error: No available node types can fulfill resource request {'GPU': 1.0}.")}, "DemandInfeasible", ""},

		{"a stuck finalizer", changes{heldBy("example.com/x", time.Minute)}, "StuckFinalizer", `"value":"example.com/x"`},
		{"just deleted", changes{heldBy("example.com/x", time.Second)}, "", "being deleted"},
		{"cleaning up", changes{heldBy(rayv1.FinalizerRedisCleanup, time.Minute)}, "StuckFinalizer?", "Redis"},
		{"cleaning up for too long", changes{heldBy(rayv1.FinalizerRedisCleanup, time.Hour)}, "StuckFinalizer", ""},

		{"a failed application", changes{serves(rayv1.ApplicationStatus{Status: "DEPLOY_FAILED",
			Message: "Traceback\nImportError: x\n"})}, "ServeFailed", "ImportError: x"},
		{"the last run failed", changes{ran("Complete"), ran("Failed")}, "AppFailed", "log: KeyError"},
		{"a live fault and a job that failed", changes{ran("Failed"), crashed}, "CrashLoop AppFailed", "Root cause CrashLoop"},
		{"a submitter that never submits", changes{selects("demo"), logs("ray", "the dashboard does not answer\n"), func(w *world) {
			w.jobs[0].Status.JobDeploymentStatus, w.submitters = rayv1.JobDeploymentRunning, w.nodes[1:]
		}}, "NotSubmitted", "log: the dashboard does not answer"},
		{"an earlier run failed", changes{ran("Failed"), ran("Complete")}, "", "1 older run"},
		{"jobs share a fault", changes{crashed, selects("demo"), selects("demo")}, "CrashLoop", ""},
		{"no such cluster", changes{selects("gone")}, "RayClusterNotFound", ""},
		{"a submitter fails", changes{selects("demo"), crashed,
			func(w *world) { w.nodes, w.submitters = w.nodes[:1], w.nodes[1:] }}, "CrashLoop", "submitter: container"},

		{"clusters unread", changes{selects("gone"), refuses("rayclusters")}, "", "you may not list rayclusters in namespace ml"},
		{"Pods unread", changes{refuses("pods"), condition("Ready", "False", "Unschedulable", "x")}, "Unschedulable",
			"you may not list pods"},
		{"logs unread", changes{newRay, refuses("pods/log")}, "", "No fault found in what could be checked"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := reportAfter(t, tc.changes...)
			var got []string
			for _, f := range report.Findings {
				got = append(got, f.Reason+map[Severity]string{Warning: "?"}[f.Severity])
			}
			screen := report.Screen(Style{})
			broken := slices.ContainsFunc(report.Objects, func(n *Node) bool { return n.Health == Broken })
			shown := strings.Contains(strings.Join(strings.Fields(screen), " "), tc.shows)
			if strings.Join(got, " ") != tc.want || broken != report.Faulty() || !shown {
				t.Errorf("want %q and %q, got %q:\n%s", tc.want, tc.shows, got, screen)
			}
			for line := range strings.SplitSeq(screen, "\n") {
				if length(line) > width {
					t.Errorf("too wide: %s", line)
				}
			}
		})
	}
}

func TestNothingToExamine(t *testing.T) {
	w := healthyWorld()
	if _, err := w.examine(t, Ref{kindJob, "ml", "demo"}); !errors.Is(err, errNotFound) {
		t.Errorf("a missing job: %v", err)
	}
	w.refused = []string{"rayclusters", "rayjobs", "rayservices"}
	if _, err := w.examine(t, Ref{Namespace: "ml"}); err == nil {
		t.Error("no rights gave a report")
	}
}

func TestScreenFoldsAndCleans(t *testing.T) {
	w := healthyWorld()
	serves(rayv1.ApplicationStatus{Status: "RUNNING"})(w)
	w.cluster.Spec.WorkerGroupSpecs[0].Replicas = new(int32(501))
	for i := range 500 {
		pod := readyPod(fmt.Sprint("w", i), rayv1.NodeTypeWorker, "cpu")
		unscheduled := corev1.PodCondition{Type: corev1.PodScheduled, Status: "False", Message: "no\x1b[1m\a room"}
		pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{unscheduled}}
		w.nodes = append(w.nodes, pod)
	}
	report, err := w.examine(t, Ref{kindService, "ml", "chat"})
	if err != nil {
		t.Fatal(err)
	}
	want := `✗ RayService chat      serving on 1 endpoint
└─ ✗ RayCluster demo   active, 2 of 502 Pods ready
   ├─ ✓ head           1 of 1 Pod ready
   │  └─ ✓ Pod head    ready
   └─ ✗ group cpu      1 of 501 Pods ready
      ├─ ✗ 500 Pods    Unschedulable
      └─ ✓ Pod worker  ready

Root cause  Unschedulable in RayCluster demo
            worker group "cpu": it cannot be scheduled: no room
  Evidence  Pod w0 and 499 more
            it requests nothing
  Fix       Add nodes that fit, or change the group's resources, node selector, tolerations or
            replicas.
`
	if diff := cmp.Diff(want, report.Screen(Style{})); diff != "" {
		t.Error(diff)
	}
	if wide := report.Screen(Style{All: true, Colour: true}); strings.Count(wide, "Pod w") < 501 || !strings.Contains(wide, "\x1b[") {
		t.Errorf("want every Pod, in colour:\n%s", wide)
	}
}
