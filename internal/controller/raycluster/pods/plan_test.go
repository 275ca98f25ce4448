package pods

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	unready, failed, young = clustertest.Unready, clustertest.Failed, clustertest.Young
	leaving, unsent        = clustertest.Terminating, clustertest.Reserved

	unhashed = `metadata: {annotations: null}`
	outdated = `metadata: {annotations: {raykeeper.io/spec-hash: "` + desired.HashVersion + `old"}}`
)

var (
	head        = clustertest.Head
	keepLost    = clustertest.Annotation(rayv1.AnnotationKeepHeadLost, "true") + "\n"
	provisioned = clustertest.Condition(rayv1.ConditionProvisioned)
)

func worker(name string, index int, overlays ...string) *corev1.Pod {
	return clustertest.Worker(name, append(overlays, clustertest.Label(rayv1.LabelReplicaIndex, index))...)
}

func list(pods ...*corev1.Pod) []*corev1.Pod { return pods }

// group is the overlay for a cluster whose group "g" has these fields, and whose spec has the others.
func group(fields string, others ...string) string {
	return fmt.Sprintf("spec: {workerGroupSpecs: [{groupName: g, %s}], %s}\n", fields, strings.Join(others, ", "))
}

func describe(p Plan) string {
	var steps []string
	for _, pod := range p.Removed() {
		steps = append(steps, "delete "+pod.Name)
	}
	for _, c := range p.create {
		for _, pod := range c.reserved {
			steps = append(steps, "repeat "+pod.Name)
		}
		if len(c.newReplicas) > 0 && c.group == nil {
			steps = append(steps, "create head")
		} else if len(c.newReplicas) > 0 {
			steps = append(steps, fmt.Sprint("create ", c.newReplicas))
		}
	}
	if p.stamp != nil {
		steps = append(steps, "stamp "+p.stamp.Name)
	}
	if p.TrustsAbsence {
		steps = append(steps, "confirm")
	}
	if !p.due.IsZero() {
		steps = append(steps, fmt.Sprint("wait ", p.due.Sub(clustertest.Now)))
	}
	return strings.Join(steps, ", ")
}

type planCase struct {
	overlay string
	pods    []*corev1.Pod
	want    string
}

func checkPlans(t *testing.T, edit func(*Observed), cases map[string]planCase) {
	t.Helper()
	for name, tc := range cases {
		seen := Observed{Cluster: clustertest.Cluster(tc.overlay, tc.pods...)}
		if edit != nil {
			edit(&seen)
		}
		if got := describe(MakePlan(seen)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestPlanOfSize(t *testing.T) {
	const autoscaled, names = "enableInTreeAutoscaling: true", "replicas: 1, scaleStrategy: {workersToDelete: [a, head, nobody]}"
	two := list(head(), worker("a", 0), worker("b", 1))
	checkPlans(t, nil, map[string]planCase{
		"new":                      {group("replicas: 2"), nil, "create head, create [0 1]"},
		"settled":                  {"", list(head(), worker("a", 0, unready)), ""},
		"lowest free index":        {group("replicas: 3"), list(head(), worker("a", 1)), "create [0 2]"},
		"a minimum above replicas": {group("replicas: 0, minReplicas: 3"), two, "create [2]"},
		"a maximum below replicas": {group("replicas: 5, maxReplicas: 1"), two, "delete b"},
		"to zero":                  {group("replicas: 0"), two, "delete b, delete a"},
		"no replicas":              {group("replicas: null, minReplicas: 2"), two, ""},
		"terminating Pods count":   {"", list(head(leaving), worker("a", 0, leaving)), ""},
		"reserved Pods keep names": {"", list(head(unsent), worker("a", 0, unsent)), "repeat head, repeat a"},
		"surplus: unready first":   {"", list(head(), worker("a", 0, unready), worker("b", 1), worker("c", 2)), "delete a, delete c"},
		"autoscaled surplus": {
			group("replicas: 0", autoscaled), list(head(), worker("a", 0, unready), worker("b", 1, unsent)), "delete b",
		},
		"autoscaled and named": {group(names, autoscaled), two, "delete a"},
		"named is the surplus": {group(names), two, "delete a"},
		"a suspended group":    {group("replicas: 2, suspend: true"), two, "delete a, delete b"},
		"a removed group":      {"spec: {workerGroupSpecs: []}", two, "delete a, delete b"},
		"a renamed group":      {"spec: {workerGroupSpecs: [{groupName: h, replicas: 1}]}", two, "delete a, delete b, create [0]"},
		"two heads":            {"", list(head(), head("metadata: {name: twin}")), ""},
	})
	checkPlans(t, func(o *Observed) { o.Options.RandomPodDelete = true }, map[string]planCase{
		"ENABLE_RANDOM_POD_DELETE": {group("replicas: 1", autoscaled), two, "delete b"},
	})
	checkPlans(t, func(o *Observed) { o.Inherited = true }, map[string]planCase{
		"a group that KubeRay left running": {"spec: {workerGroupSpecs: []}", two, ""},
	})
}

func TestPlanOfDeadPods(t *testing.T) {
	const rayEnded = `status: {containerStatuses: [{name: ray, state: {terminated: {exitCode: 1}}}]}`
	checkPlans(t, nil, map[string]planCase{
		"failed":                       {"", list(head(failed), worker("a", 0, failed)), "delete head, delete a"},
		"succeeded":                    {"", list(head(), worker("a", 0, "status: {phase: Succeeded}")), "delete a"},
		"Ray ended, a sidecar runs on": {"", list(head(rayEnded, "spec: {restartPolicy: Never}"), worker("a", 0)), "delete head"},
		"Ray ended, and will restart":  {"", list(head(), worker("a", 0, rayEnded, "spec: {restartPolicy: Always}")), ""},
		"a head that is kept lost":     {keepLost + provisioned, list(worker("a", 0)), "confirm"},
		"a dead one stays for its log": {keepLost + provisioned, list(head(failed), worker("a", 0)), ""},
		"but the first head is made":   {keepLost, list(worker("a", 0)), "create head"},
	})
	checkPlans(t, func(o *Observed) { o.replaceAt = map[string]time.Time{"g": o.Now.Add(time.Minute)} }, map[string]planCase{
		"a young one waits":   {"", list(head(), worker("a", 0, failed, young)), "wait 1m0s"},
		"an old one does not": {"", list(head(), worker("a", 0, failed)), "delete a"},
	})
	headsCrash := func(o *Observed) { o.replaceAt = map[string]time.Time{rayv1.HeadGroupName: o.Now.Add(time.Minute)} }
	checkPlans(t, headsCrash, map[string]planCase{
		"a young head waits": {"", list(head(failed, young), worker("a", 0)), "wait 1m0s"},
	})
}

func TestPlanOfMultiHostReplicas(t *testing.T) {
	twoHosts, r := group("replicas: 1, numOfHosts: 2"), clustertest.Label(rayv1.LabelReplicaName, "r")
	checkPlans(t, nil, map[string]planCase{
		"incomplete":              {twoHosts, list(head(), worker("a", 0, r)), "delete a, confirm"},
		"a host is leaving":       {twoHosts, list(head(), worker("a", 0, r), worker("b", 0, r, leaving)), "delete a"},
		"a dead host":             {twoHosts, list(head(), worker("a", 0, r), worker("b", 0, r, failed)), "delete b, delete a"},
		"half made":               {twoHosts, list(head(), worker("a", 0, r), worker("b", 0, r, unsent)), "repeat b"},
		"hosts without a replica": {twoHosts, list(head(), worker("a", 0, unhashed), worker("b", 0, unhashed)), ""},
		"numOfHosts raised":       {twoHosts, list(head(), worker("a", 0)), "delete a, confirm"},
		"a named host": {
			group("replicas: 1, numOfHosts: 2, scaleStrategy: {workersToDelete: [b]}"),
			list(head(), worker("a", 0, r), worker("b", 0, r)), "delete a, delete b",
		},
	})
}

func TestPlanOfTheWholeCluster(t *testing.T) {
	const recreate = "spec: {upgradeStrategy: {type: Recreate}}"
	begun, running := clustertest.Condition(rayv1.ConditionSuspending), list(head(), worker("a", 0))
	otherHash := clustertest.Annotation(rayv1.AnnotationSpecHash, "v999:0123")
	checkPlans(t, nil, map[string]planCase{
		"created suspended":         {"spec: {suspend: true}", nil, ""},
		"suspend is stored first":   {"spec: {suspend: true}", running, ""},
		"suspension completes":      {begun, running, "delete a, delete head"},
		"edit without Recreate":     {"", list(head(outdated), worker("a", 0, outdated)), ""},
		"Recreate":                  {recreate, list(head(outdated), worker("a", 0)), "delete a, delete head"},
		"Recreate, the head died":   {recreate, list(worker("a", 0, outdated)), "delete a"},
		"Recreate, KubeRay's head":  {recreate, list(head(unhashed), worker("a", 0, unhashed)), "stamp head"},
		"Recreate, an unknown hash": {recreate, list(head(otherHash), worker("a", 0, otherHash)), "stamp head"},
	})
	checkPlans(t, func(o *Observed) { o.Refusal = &diagnose.Finding{} }, map[string]planCase{
		"a refused spec":         {group("replicas: 5"), list(head(failed)), ""},
		"refused, yet suspended": {begun, running, "delete a, delete head"},
	})
}
