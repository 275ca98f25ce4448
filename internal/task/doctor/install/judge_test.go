package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

var (
	now      = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	question = Question{Namespaces: []string{"team"}, Kinds: []string{"RayJob"}}

	// inCluster has one ConfigMap, and no Pod.
	inCluster = lookups{
		pod: func(string) (*corev1.Pod, error) { return nil, errors.New("not found") },
		configMap: func(name string) (*corev1.ConfigMap, error) {
			if name != "settings" {
				return nil, errors.New("not found")
			}
			file := "{apiVersion: config.ray.io/v1alpha1, kind: Configuration, watchNamespace: team}"
			return &corev1.ConfigMap{Data: map[string]string{"c.yaml": file, "WATCHED": "a,b"}}, nil
		},
	}
)

// A change edits the snapshot of a cluster that has every CRD and no operator. Those that are about
// one operator apply to the one that was added last.
type change func(*snapshot)

func last(s *snapshot) *instance { return s.instances[len(s.instances)-1] }

func deployment(namespace, name string, pod corev1.PodSpec) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	d.Spec.Template.Spec, d.Status.ReadyReplicas = pod, 1
	return d
}

func runs(name, namespace string, args []string) change {
	pod := corev1.PodSpec{ServiceAccountName: "own", Containers: []corev1.Container{{Name: name, Args: args}}}
	return func(s *snapshot) { s.addDeployment(deployment(namespace, name, pod), inCluster) }
}

func raykeeper(namespace string, args ...string) change { return runs("raykeeper", namespace, args) }
func kubeRay(namespace string, args ...string) change {
	return runs("kuberay-operator", namespace, args)
}

func leaseOf(namespace, host string, age time.Duration) []coordinationv1.Lease {
	return []coordinationv1.Lease{{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(host + "_1"), LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: now.Add(-age)},
		},
	}}
}

func leased(namespace, host string, age time.Duration) change {
	return func(s *snapshot) {
		s.addLeases(leaseOf(namespace, host, age), now)
		if held := s.leases[namespace]; held.live {
			s.attribute(held, inCluster)
		}
	}
}

func leads(s *snapshot)        { leased(last(s).Namespace, last(s).Name+"-5d9c-x2x4z", 0)(s) }
func scaledToZero(s *snapshot) { last(s).deployment.Spec.Replicas = new(int32(0)) }

// fewRights is a user who can list Deployments and Leases only in their own namespace.
func fewRights(s *snapshot) { s.complete, s.leasesRead = false, []string{"team"} }

func unready(conditions ...appsv1.DeploymentCondition) change {
	return func(s *snapshot) { last(s).deployment.Status = appsv1.DeploymentStatus{Conditions: conditions} }
}

func unschedulable(s *snapshot) {
	scheduled := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no room"}
	last(s).pods = []corev1.Pod{{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{scheduled}}}}
}

// denied refuses the operator all that it needs of these resources or, with none, of any.
func denied(resources ...string) change {
	return func(s *snapshot) {
		last(s).denied = slices.DeleteFunc(last(s).needs(question), func(n rbac.Need) bool {
			return len(resources) > 0 && !slices.Contains(resources, n.Resource)
		})
	}
}

func without(plurals ...string) change {
	return func(s *snapshot) {
		s.crds.served = slices.DeleteFunc(s.crds.served, func(name string) bool { return slices.Contains(plurals, name) })
	}
}

func jobCRDLacks(fields ...string) change {
	return func(s *snapshot) { s.crds.lacks = map[string][]string{"RayJob": fields} }
}

type judgement struct {
	name    string
	changes []change
	// want has the reasons in order, a warning's followed by "?". shows is in the report.
	want, shows string
}

func testJudgements(t *testing.T, table []judgement) {
	for _, tc := range table {
		t.Run(tc.name, func(t *testing.T) {
			s := &snapshot{leases: map[string]lease{}, leasesRead: []string{""}, complete: true, now: now}
			s.crds = &installedCRDs{served: []string{"rayclusters", "rayjobs", "rayservices", "raycronjobs"}}
			for _, change := range tc.changes {
				change(s)
			}
			report := s.judge(question)
			var got []string
			text := fmt.Sprintln(report.Operators, report.Unchecked)
			for _, f := range report.Findings {
				got = append(got, f.Reason+map[bool]string{true: "?"}[f.Warning])
				text += fmt.Sprintln(f.Message, f.Fix, f.Evidence)
			}
			if strings.Join(got, " ") != tc.want || !strings.Contains(text, tc.shows) {
				t.Errorf("want %q with %q, got %q:\n%s", tc.want, tc.shows, got, text)
			}
		})
	}
}

func TestOperators(t *testing.T) {
	ours, theirs := raykeeper("ops"), kubeRay("old")
	refused := appsv1.DeploymentCondition{Type: appsv1.DeploymentReplicaFailure, Status: "True", Message: "exceeded quota"}
	unavailable := appsv1.DeploymentCondition{Type: appsv1.DeploymentAvailable, Status: "False"}
	testJudgements(t, []judgement{
		{"healthy", []change{ours, leads}, "", "[raykeeper (Deployment ops/raykeeper)] []"},
		{"no election", []change{raykeeper("ops", "--enable-leader-election=false")}, "", ""},
		{"none", nil, "NoOperator", "helm install"},
		{"none that can be seen", []change{fewRights}, "", ""},
		{"only an old Lease", []change{leased("ops", "laptop", 2*time.Hour)}, "NoOperator", `"laptop_1" last renewed`},
		{"only a live Lease", []change{leased("ops", "laptop", 0)}, "", `which namespaces KubeRay ("laptop_1" on the Lease`},
		{"not watched", []change{kubeRay("ops", "--watch-namespace=ops,b"), leads}, "NamespaceNotWatched", "watches only ops, b"},
		{"a kind is off", []change{raykeeper("ops", "--unused-features=RayJob"), leads}, "KindTurnedOff", "rbac.unusedFeatures"},
		{"a kind is off, in sight", []change{raykeeper("team", "--unused-features=RayJob"), leads, fewRights}, "KindTurnedOff?", ""},

		{"scaled to zero", []change{ours, scaledToZero}, "OperatorDown", "scaled to zero"},
		{"scaled to zero, perhaps replaced", []change{ours, scaledToZero, fewRights}, "OperatorDown?", ""},
		{"scaled to zero, and replaced", []change{ours, scaledToZero, theirs, leads}, "", "[KubeRay (Deployment old/kuberay-operator)]"},
		{"starting", []change{ours, unready()}, "OperatorDown?", "has no ready Pod"},
		{"unready for long", []change{ours, unready(unavailable)}, "OperatorDown", ""},
		{"its Pod is refused", []change{ours, unready(refused)}, "OperatorDown", "cannot create its Pod"},
		{"its Pod fits nowhere", []change{ours, unschedulable}, "OperatorDown", "the chart's resources"},

		{"no leader", []change{ours}, "OperatorDown", "none of its Pods leads"},
		{"an election", []change{ours, leased("ops", "gone", 20*time.Second)}, "OperatorDown?", ""},
		{"its Lease cannot be seen", []change{ours, fewRights}, "", ""},
		{"one Lease for two", []change{kubeRay("ops"), leads, ours}, "OperatorHeldBack?", "which both contend for"},
		{"held back, but served", []change{kubeRay("old", "--watch-namespace=team"), leads, ours}, "OperatorHeldBack?", "team too"},
		{"held back", []change{kubeRay("old", "--watch-namespace=b"), leads, ours}, "OperatorHeldBack", "manages namespace b too"},
		{"held back by a stranger", []change{leased("old", "laptop", 0), ours}, "OperatorHeldBack?", "may manage the same"},
		{"the other is ignored", []change{theirs, leads, raykeeper("ops", "--ignore-leases-in=old")}, "OperatorDown?", ""},
	})
}

func TestCRDs(t *testing.T) {
	ours := raykeeper("ops")
	const status, groups = "status.lastFailure", "spec.rayClusterSpec.workerGroupSpecs" + groupKey
	const option = "spec.rayClusterSpec.authOptions"
	onlyAlpha := func(s *snapshot) { s.crds = &installedCRDs{onlyAlpha: true} }
	testJudgements(t, []judgement{
		{"a field of status", []change{ours, leads, jobCRDLacks(status)}, "CRDOutdated?", "it lacks status.lastFailure"},
		{"an atomic list", []change{ours, leads, jobCRDLacks(groups, status)}, "CRDOutdated?", "be stored, and server-side apply"},
		{"a field of spec", []change{ours, leads, jobCRDLacks(option, groups, status)}, "CRDOutdated", option},
		{"faults come first", []change{ours, leads, jobCRDLacks(option), without("raycronjobs")},
			"CRDOutdated CRDMissing?", "raycronjobs.ray.io is not installed"},
		{"KubeRay needs no RayCronJob", []change{kubeRay("ops"), leads, without("raycronjobs")}, "", ""},
		{"missing under KubeRay", []change{kubeRay("ops"), leads, without("rayjobs")}, "CRDMissing", "KubeRay's version"},
		{"missing, with few rights", []change{fewRights, without("rayjobs")}, "CRDMissing", "rayjobs.ray.io is not installed"},
		{"two are missing", []change{ours, leads, without("rayjobs", "rayservices")}, "CRDMissing", "are not installed"},
		{"an unused kind", []change{raykeeper("ops", "--unused-features=RayService"), leads, without("rayservices")}, "", ""},
		{"only v1alpha1", []change{ours, leads, onlyAlpha}, "CRDOutdated", "only v1alpha1"},
		{"discovery failed", []change{ours, leads, func(s *snapshot) { s.crds = nil }}, "", ""},
	})
}

func TestPermissions(t *testing.T) {
	ours, theirs := raykeeper("ops"), kubeRay("old", "--watch-namespace=team")
	testJudgements(t, []judgement{
		{"no role", []change{theirs, leads, denied()}, "PermissionMissing", "not bound to ServiceAccount old/own"},
		{"one resource", []change{theirs, leads, denied("pods")}, "PermissionMissing", "pods in namespace team"},
		{"the rule to add", []change{theirs, leads, denied("pods")}, "PermissionMissing", `"resources":["pods"]`},
		{"KubeRay needs less", []change{theirs, leads, denied("serviceaccounts", "events", "rayclusters/status")}, "", ""},
		{"the chart can add it", []change{ours, leads, denied("services")}, "PermissionMissing", "rbac.extraRules"},
		{"but not for the Lease", []change{ours, leads, denied("leases")}, "PermissionMissing", "Add to its role: "},
		{"another serves", []change{theirs, leads, ours, denied("services")}, "PermissionMissing? OperatorHeldBack?", ""},
	})
}

func TestOurCRDsAreNotWantedWhileKubeRayWorks(t *testing.T) {
	s := &snapshot{leases: map[string]lease{}, leasesRead: []string{""}, now: now}
	raykeeper("ops")(s)
	kubeRay("old")(s)
	if !s.needsOurCRDs(s.instances) {
		t.Error("they are not wanted, though KubeRay does not lead")
	}
	leads(s)
	if s.needsOurCRDs(s.instances) {
		t.Error("they are wanted, though KubeRay leads")
	}
}

func TestALeaseIsLiveByItsTimeOrByItsRenewal(t *testing.T) {
	for _, tc := range []struct {
		name           string
		first, second  time.Duration
		doubtful, live bool
	}{
		{"fresh", time.Second, time.Second, false, true},
		{"long expired", time.Hour, time.Hour, false, false},
		{"just expired", time.Minute, time.Minute, true, false},
		{"its holder's clock is behind", time.Minute, time.Minute - time.Second, true, true},
	} {
		s := &snapshot{leases: map[string]lease{}}
		doubtful := s.addLeases(leaseOf("ops", "a", tc.first), now)
		s.addRenewals(leaseOf("ops", "a", tc.second))
		if live := s.leases["ops"].live; doubtful != tc.doubtful || live != tc.live {
			t.Errorf("%s: doubtful is %t, and live %t", tc.name, doubtful, live)
		}
	}
}
