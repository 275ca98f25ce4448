package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/revision"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const rolling = "raykeeper.io/update: rolling"

// scene describes a cluster in a line. Each word of workers is a Pod's name, and then letters after a colon:
//
//	o  outdated       c  on a cordoned node    s  starting, so Ray does not run     u  not listed in Ray
//	b  busy           d  in the record         e  emptied by its drain              x  in the record for two hours
//
// Pods whose names start alike, up to a dash, are one replica.
type scene struct {
	annotations, group, workers string
	edit                        func(*Observed)
}

func (s scene) observed() Observed {
	seen := Observed{Record: Record{Draining: map[string]int64{}, Cordoned: map[string]int64{}}, Cordoned: sets.New[string]()}
	seen.Record.Surging = []string{"g"}
	seen.Outdated, seen.Nodes, seen.Drained = map[string]revision.Outdated{}, map[string]activity.Load{}, sets.New[string]()
	all := []*corev1.Pod{clustertest.Head(clustertest.RayRuns)}
	for word := range strings.FieldsSeq(s.workers) {
		name, letters, _ := strings.Cut(word, ":")
		pod := clustertest.Worker(name, clustertest.RayRuns)
		if replica, _, isHost := strings.Cut(name, "-"); isHost {
			pod.Labels[rayv1.LabelReplicaName] = replica
		}
		seen.Nodes[name] = activity.Idle
		for _, letter := range letters {
			mark(&seen, pod, letter)
		}
		all = append(all, pod)
	}
	const overlay = "{metadata: {annotations: {%s}}, spec: {workerGroupSpecs: [{groupName: g, %s}]}}"
	seen.Cluster = clustertest.Cluster(fmt.Sprintf(overlay, s.annotations, s.group), all...)
	if s.edit != nil {
		s.edit(&seen)
	}
	return seen
}

func mark(seen *Observed, pod *corev1.Pod, letter rune) {
	switch letter {
	case 'o':
		seen.Outdated[pod.Name] = revision.Outdated{Fields: []string{"workerGroupSpecs[g].template"}}
	case 'c':
		pod.Spec.NodeName = "cordoned"
		seen.Cordoned.Insert(pod.Spec.NodeName)
	case 's':
		pod.Status = corev1.PodStatus{}
		delete(seen.Nodes, pod.Name)
	case 'u':
		delete(seen.Nodes, pod.Name)
	case 'b':
		seen.Nodes[pod.Name] = activity.Busy
	case 'd':
		seen.Record.Draining[replicaID(pod)] = clustertest.Now.Unix()
	case 'x':
		seen.Record.Draining[replicaID(pod)] = clustertest.Now.Add(-2 * time.Hour).Unix()
	case 'e':
		seen.Drained.Insert(pod.Name)
	}
}

func describe(p Plan) string {
	var steps []string
	if surge := p.Moves.Surge["g"]; surge > 0 {
		steps = append(steps, fmt.Sprint("surge ", surge))
	}
	for _, r := range p.began {
		steps = append(steps, "drain "+replicaID(r[0]))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Moves.Leaving)) {
		if verb := map[pods.Stage]string{pods.Drained: "delete ", pods.TimedOut: "end "}[p.Moves.Leaving[name]]; verb != "" {
			steps = append(steps, verb+name)
		}
	}
	return strings.Join(steps, ", ")
}

func TestWorkers(t *testing.T) {
	const two, spare, pairs = "replicas: 2", rolling + ", raykeeper.io/max-unavailable: '1'", "replicas: 1, numOfHosts: 2"
	silent := func(seen *Observed) { seen.Nodes = nil }
	unrecorded := func(seen *Observed) { seen.Record.Surging = nil }
	sidecar := func(seen *Observed) { seen.Spec.EnableInTreeAutoscaling = new(true) }
	longCordoned := func(seen *Observed) {
		seen.Record.Cordoned["cordoned"] = clustertest.Now.Add(-replacementPatience).Unix()
	}
	newerThanCordon := func(seen *Observed) { seen.Record.Cordoned["cordoned"] = clustertest.Now.Add(-2 * time.Hour).Unix() }
	madeAsPairs := func(seen *Observed) {
		for name := range seen.Outdated {
			seen.Outdated[name] = revision.Outdated{Fields: []string{"numOfHosts"}, Hosts: 2}
		}
	}
	for name, tc := range map[string]struct {
		scene
		want string
	}{
		"not asked for":                       {scene{"", two, "a:o b:o", nil}, ""},
		"the replacement comes first":         {scene{rolling, two, "a:o b:o", nil}, "surge 1"},
		"a surge is recorded first":           {scene{rolling, two, "a:o b:o", unrecorded}, ""},
		"a surge that lost its reason":        {scene{rolling, two, "a:b b new:b", nil}, "surge 1, drain b"},
		"and waits for Ray to say who idles":  {scene{rolling, two, "a:b b new:b", silent}, "surge 1"},
		"an autoscaler sheds it":              {scene{rolling, two, "a:b b new:b", sidecar}, ""},
		"a plain scale-down":                  {scene{rolling, two, "a:b b c:b", unrecorded}, ""},
		"it has not started":                  {scene{rolling, two, "a:o b:o new:s", nil}, "surge 1"},
		"it is ready, but not in Ray":         {scene{rolling, two, "a:o b:o new:u", nil}, "surge 1"},
		"the idle one goes first":             {scene{rolling, two, "a:ob b:o new", nil}, "surge 1, drain b"},
		"Ray does not answer":                 {scene{rolling, two, "a:o b:o new", silent}, "surge 1"},
		"one drain at a time":                 {scene{rolling, two, "a:o b:obd new", nil}, "surge 1"},
		"an empty worker goes":                {scene{rolling, two, "a:o b:ode new", nil}, "surge 1, delete b"},
		"the timeout":                         {scene{rolling, two, "a:o b:obx new", nil}, "surge 1, end b"},
		"max-unavailable":                     {scene{spare, two, "a:ob b:o", nil}, "surge 1, drain b"},
		"a bad template costs no more":        {scene{spare, two, "a:ob new:s newer:s", nil}, "surge 1"},
		"its revert":                          {scene{rolling, two, "a b bad:os", nil}, "delete bad"},
		"a revert does not undo a drain":      {scene{"", two, "a b:de new:o", nil}, "surge 1, delete b"},
		"an old worker that never joined":     {scene{rolling, two, "a:o b:ou", nil}, "surge 1, drain b"},
		"a replica waits for its last host":   {scene{rolling, pairs, "a-0:ode a-1:obd n-0 n-1", nil}, "surge 1"},
		"a replica goes whole":                {scene{rolling, pairs, "a-0:ode a-1:ode n-0 n-1", nil}, "surge 1, delete a-0, delete a-1"},
		"a new replica joins whole":           {scene{rolling, pairs, "a-0:o a-1:o n-0 n-1:u", nil}, "surge 1"},
		"numOfHosts is rolled too":            {scene{rolling, "replicas: 1", "a-0:o a-1:o new", madeAsPairs}, "surge 1, drain a"},
		"the sidecar leaves no room":          {scene{rolling, two + ", maxReplicas: 2", "a:o b:o", sidecar}, ""},
		"the sidecar leaves room":             {scene{rolling, two + ", maxReplicas: 3", "a:o b:o", sidecar}, "surge 1"},
		"a cordon":                            {scene{"", two, "a b:cb", nil}, "surge 1"},
		"a cordon goes before idleness":       {scene{rolling, two, "a:o b:ocb new", nil}, "surge 1, drain b"},
		"a cordon, with no replacement":       {scene{"", two, "a b:cb new:s", longCordoned}, "surge 1, drain b"},
		"a cordon, with no room for one":      {scene{"", two + ", maxReplicas: 2", "a b:cb", sidecar}, "drain b"},
		"a cordon takes the whole replica":    {scene{"", pairs, "a-0 a-1:c n-0 n-1", nil}, "surge 1, drain a"},
		"a Pod that tolerates a cordon stays": {scene{"", two, "a b:c", newerThanCordon}, ""},
	} {
		if got := describe(MakePlan(tc.observed())); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestHead(t *testing.T) {
	type edit = func(*Observed)
	held := func(seen *Observed) {
		seen.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionUpToDate, Reason: rayv1.ReasonHeadUpdatePending}}
	}
	running := func(jobs ...string) edit {
		return func(seen *Observed) { seen.Work = &activity.Work{Drivers: ray.Drivers{Running: jobs}} }
	}
	rayJob := func(begun bool) edit {
		return func(seen *Observed) { seen.RayJobs = []activity.RayJob{{Name: "train", Begun: begun}} }
	}
	restart := func(request string) edit {
		return func(seen *Observed) {
			seen.Annotations = map[string]string{rayv1.AnnotationRestart: request}
			seen.Outdated["head"] = revision.Outdated{Restart: true}
		}
	}
	silent := func(seen *Observed) { seen.WorkFault = &diagnose.Finding{Reason: rayv1.ReasonDashboardUnreachable} }
	down := func(seen *Observed) { seen.Pods.Head().Status = corev1.PodStatus{} }
	tolerant := func(seen *Observed) { seen.Pods.Head().Annotations[rayv1.AnnotationFaultTolerance] = "true" }
	newVersion := func(seen *Observed) { seen.Outdated["head"] = revision.Outdated{Fields: []string{"rayVersion"}} }
	oldWorker := func(seen *Observed) { mark(seen, seen.Pods["g"][0], 'o') }
	for name, tc := range map[string]struct {
		edits   []edit
		restart pods.Restart
		waits   string
	}{
		"the hold is stored first": {[]edit{running()}, pods.RestartNothing, "HeadUpdatePending: asking Ray"},
		"Ray has not answered":     {[]edit{held}, pods.RestartNothing, "HeadUpdatePending: asking Ray"},
		"Ray does not answer":      {[]edit{held, silent}, pods.RestartNothing, "DashboardUnreachable: --now"},
		"a driver runs": {
			[]edit{held, oldWorker, running("driver 01")}, pods.RestartNothing, "HeadUpdatePending: driver 01",
		},
		"a RayJob is about to submit":    {[]edit{held, running(), rayJob(true)}, pods.RestartNothing, "HeadUpdatePending: RayJob train"},
		"a RayJob is held back":          {[]edit{held, running(), rayJob(false)}, pods.RestartAll, ""},
		"Ray does not run in it":         {[]edit{down}, pods.RestartAll, ""},
		"a restart waits":                {[]edit{held, restart("noon"), running("job")}, pods.RestartNothing, "HeadUpdatePending: job"},
		"a restart now":                  {[]edit{restart("noon now"), running("job a")}, pods.RestartAll, ""},
		"workers outlive it under Redis": {[]edit{held, running(), tolerant}, pods.RestartHead, ""},
		"but not a new version":          {[]edit{held, running(), tolerant, newVersion}, pods.RestartAll, ""},
	} {
		seen := scene{rolling, "replicas: 1", "a", nil}.observed()
		seen.Outdated["head"] = revision.Outdated{Fields: []string{"headGroupSpec.template"}}
		for _, edit := range tc.edits {
			edit(&seen)
		}
		p := MakePlan(seen)
		clustertest.Expect(t, name, p.head, tc.waits)
		if p.Moves.Restart != tc.restart || len(p.Moves.Leaving) > 0 {
			t.Errorf("%s: got the moves %+v, want the restart %d", name, p.Moves, tc.restart)
		}
	}
}

func TestExplain(t *testing.T) {
	holding := func(seen *Observed) { seen.Holdings = map[string]string{"b": "1 task (train)"} }
	silent := func(seen *Observed) { seen.NodesFault = &diagnose.Finding{Reason: rayv1.ReasonGCSUnreachable} }
	atMax := func(seen *Observed) { seen.Spec.EnableInTreeAutoscaling = new(true) }
	const two = "replicas: 2, maxReplicas: 2"
	for name, tc := range map[string]struct {
		scene
		cause, want string
	}{
		"outdated, and left alone": {scene{"", two, "a:o b:o", nil}, "", ""},
		"a cordon is no rollout":   {scene{"", two, "a b:c", nil}, "", ""},
		"progress": {
			scene{rolling, two, "a:o b new:s", nil}, rayv1.ReasonStarting, "RollingOut: 1 of 2 replicas up to date, 1 starting",
		},
		"what it waits for": {
			scene{rolling, two, "a:o b:obd new", holding}, "", "RollingOut: Pod b holds 1 task (train), until 2026-01-01T13:00:00Z",
		},
		"a quota":             {scene{rolling, two, "a:o b:o", nil}, rayv1.ReasonQuotaExceeded, "QuotaExceeded: max-unavailable to 1"},
		"the scheduler":       {scene{rolling, two, "a:o b:o", nil}, rayv1.ReasonUnschedulable, "Unschedulable: no room to surge"},
		"maxReplicas":         {scene{rolling, two, "a:o b:o", atMax}, "", "NoRoomToSurge: Raise maxReplicas"},
		"a bad template":      {scene{rolling, two, "a:o b:o", nil}, rayv1.ReasonCrashLoop, "CrashLoop: correct or revert it"},
		"no route to the GCS": {scene{rolling, two, "a:o b:o", silent}, "", "GCSUnreachable: the rollout waits"},
	} {
		var cause *diagnose.Finding
		if tc.cause != "" {
			cause = &diagnose.Finding{Reason: tc.cause}
		}
		seen := tc.observed()
		clustertest.Expect(t, name, Explain(seen, MakePlan(seen), cause), tc.want)
	}
}

// Whatever a group looks like, a plan leaves it as many working replicas as it has to have.
func TestDrainsKeepToMaxUnavailable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wanted, unavailable := rapid.IntRange(0, 6).Draw(t, "replicas"), rapid.IntRange(0, 3).Draw(t, "max-unavailable")
		var words []string
		states := rapid.SampledFrom([]string{"", "s", "u", "o", "ob", "ou", "obd", "d"})
		for i, letters := range rapid.SliceOfN(states, 0, 9).Draw(t, "workers") {
			words = append(words, fmt.Sprintf("w%d:%s", i, letters))
		}
		annotations := fmt.Sprintf("%s, raykeeper.io/max-unavailable: '%d'", rolling, unavailable)
		seen := scene{annotations, fmt.Sprint("replicas: ", wanted), strings.Join(words, " "), nil}.observed()
		working := func(record Record) int {
			return len(seen.Pods.Filter(func(pod *corev1.Pod) bool {
				return seen.takesWork(pods.Replica{pod}) && record.drainingSince(pods.Replica{pod}).IsZero()
			}))
		}
		if before, after := working(seen.Record), working(MakePlan(seen).Record); after < min(before, wanted-unavailable) {
			t.Fatalf("of %d working replicas, only %d are left", before, after)
		}
	})
}
