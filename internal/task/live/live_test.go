package live

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

func TestTheStateOfAnObject(t *testing.T) {
	is := func(kind, status, reason string) string {
		return fmt.Sprintf("{type: %s, status: %q, reason: %s}", kind, status, reason)
	}
	unready := func(reason string, more ...string) string {
		return "conditions: [" + strings.Join(append(more, is("Ready", "False", reason)), ", ") + "]"
	}
	ready := func(other string) string { return "conditions: [" + is("Ready", "True", "Fine") + ", " + other + "]" }
	kinds := map[string]func() client.Object{
		"cluster": func() client.Object { return &apiclient.RayCluster{} }, "job": func() client.Object { return &apiclient.RayJob{} },
		"service":  func() client.Object { return &apiclient.RayService{} },
		"schedule": func() client.Object { return &apiclient.RayCronJob{} },
	}
	for _, tc := range []struct{ kind, rest, status, want string }{
		{"cluster", "", "", "Starting NoStatus"},
		{"cluster", "", "state: ready", "Ready "},
		{"cluster", "", unready("PodsStarting"), "Starting PodsStarting"},
		{"cluster", "", unready("RollingOut", is("RayClusterProvisioned", "True", "Once")), "Updating RollingOut"},
		{"cluster", "", "state: ready, " + unready("ImagePullFailed"), "Failing ImagePullFailed"},
		{"cluster", "", ready(is("AutoscalerReady", "False", "DemandInfeasible")), "Failing DemandInfeasible"},
		{"cluster", "", ready(is("AutoscalerReady", "False", "AutoscalerStarting")), "Ready "},
		{"cluster", "", ready(is("UpToDate", "False", "PodsOutdated")), "Ready PodsOutdated"},
		{"cluster", "spec: {suspend: true}", unready("Suspended"), "Suspended Suspended"},
		{"cluster", "metadata: {deletionTimestamp: '2027-01-01T00:00:00Z'}", "state: ready", "Deleting "},
		{"cluster", "spec: {workerGroupSpecs: [{replicas: 99999999999}]}", "state: ready", "Ready "},
		{"job", "", "", "Starting NoStatus"},
		{"job", "", "jobDeploymentStatus: Queued, " + unready("Queued"), "Queued Queued"},
		{"job", "", "jobDeploymentStatus: Initializing, " + unready("RayClusterNotFound"), "Failing RayClusterNotFound"},
		{"job", "", "jobDeploymentStatus: Running, jobStatus: PENDING, " + unready("JobPending"), "Starting JobPending"},
		{"job", "", "jobDeploymentStatus: Running, jobStatus: RUNNING, " + unready("JobRunning"), "Running "},
		{"job", "", "jobDeploymentStatus: Running, jobStatus: RUNNING, " + unready("DemandInfeasible"), "Failing DemandInfeasible"},
		{"job", "", "jobDeploymentStatus: Complete, jobStatus: SUCCEEDED", "Succeeded "},
		{"job", "", "jobDeploymentStatus: Complete, jobStatus: STOPPED", "Stopped "},
		{"job", "", "jobDeploymentStatus: Complete, jobStatus: FAILED", "Failed "},
		{"job", "", "jobDeploymentStatus: Failed, reason: DeadlineExceeded", "Failed DeadlineExceeded"},
		{"job", "", "jobDeploymentStatus: ValidationFailed, " + unready("ValidationFailed"), "Failed ValidationFailed"},
		{"job", "", "jobDeploymentStatus: Suspended, " + unready("Suspended"), "Suspended Suspended"},
		{"service", "", "serviceStatus: Running", "Ready "},
		{"service", "", unready("Initializing"), "Starting Initializing"},
		{"service", "", "serviceStatus: Running, " + ready(is("Reconciling", "True", "UpgradeHeld")), "Updating UpgradeHeld"},
		{"service", "", "serviceStatus: Running, " + ready(is("Stalled", "True", "ErrorRateExceeded")), "Failing ErrorRateExceeded"},
		{"schedule", "", ready(is("ScheduleActive", "True", "Scheduled")), "Scheduled "},
		{"schedule", "", unready("InvalidSpec"), "Failing InvalidSpec"},
		{"schedule", "spec: {suspend: true}", unready("Suspended"), "Suspended "},
	} {
		object := kinds[tc.kind]()
		if err := yaml.Unmarshal([]byte(fmt.Sprintf("status: {%s}\n%s", tc.status, tc.rest)), object); err != nil {
			t.Fatal(err)
		}
		if row := RowOf(object); string(row.State)+" "+row.Reason != tc.want {
			t.Errorf("%+v: got %s %s", tc, row.State, row.Reason)
		}
	}
}

func TestARowHoldsNoSecret(t *testing.T) {
	var job apiclient.RayJob
	const text = `{spec: {runtimeEnvYAML: "env_vars: {PASSWORD: hunter2-x9z}"},
		status: {jobDeploymentStatus: Failed, message: "could not log in with hunter2-x9z"}}`
	if err := yaml.Unmarshal([]byte(text), &job); err != nil {
		t.Fatal(err)
	}
	if got := RowOf(&job).Message; got != "could not log in with [removed]" {
		t.Errorf("got %q", got)
	}
}

func namesOf(rows []*Row) (names string) {
	for _, row := range rows {
		names += row.Name + row.Record + " "
	}
	return names
}

func TestPages(t *testing.T) {
	at := func(minute int64) time.Time { return time.Unix(60*minute, 0) }
	snapshot := newSnapshot([]*Row{
		{Name: "a", Namespace: "ml", State: Failed, Reason: "AppFailed", Created: at(1), Start: at(1), End: at(9)},
		{Name: "b", Namespace: "ml", State: Running, Cluster: "pool", Created: at(2), Start: at(2)},
		{Name: "c", Namespace: "web", State: Succeeded, Created: at(3), Start: at(3), End: at(4)},
		{Name: "d", Namespace: "ml", State: Queued, Cluster: "pool", Created: at(4)},
		{Name: "e", Namespace: "secret", State: Failed, Created: at(5)},
	}, 1)
	for want, q := range map[string]Query{
		"d c b 1/2 of 4": {Order: ByAge}, "a 2/2 of 4": {Order: ByAge, Page: 2}, "d 2/2 of 4": {Order: ByName, Page: 99},
		"b a c 1/2 of 4": {Order: ByDuration, Backward: true}, "a d b 1/2 of 4": {Order: ByState},
		"a 1/1 of 1": {Order: ByAge, State: Failed}, "d b 1/1 of 2": {Order: ByAge, Search: " POOL  ml"},
		"c 1/1 of 1": {Order: ByAge, Search: "web"}, "1/1 of 0": {Order: ByAge, Search: "secret"},
	} {
		q.PageSize, q.Admits = 3, func(row *Row) bool { return row.Namespace != "secret" }
		page := snapshot.Page(q)
		got := fmt.Sprintf("%s%d/%d of %d", namesOf(page.Rows), page.Number, page.Last, page.Matches)
		if got != want || page.Admitted != 4 {
			t.Errorf("got %q among %d, want %q", got, page.Admitted, want)
		}
	}
}

func TestAJobIsListedOnceWhetherLiveOrPast(t *testing.T) {
	x := emptyIndex(func(func(context.Context)) {})
	jobs := x.source(scope{kind: KindJob})
	x.FollowHistory(nil)
	recordOf := func(name, uid, id string) record.Summary {
		return record.Summary{ID: id, Object: record.Object{Kind: KindJob, Name: name, UID: types.UID(uid)}}
	}
	jobs.replace(map[key]*Row{{name: "a"}: {Kind: KindJob, Name: "a", UID: "new"}}, nil)
	x.past.takeRecords(record.Changes{Items: []record.Summary{recordOf("a", "new", "2"), recordOf("a", "old", "1")}}, true)
	for _, step := range []struct {
		want string
		next func()
	}{
		{"a a1 ", func() { jobs.set(key{name: "a"}, nil) }},
		{"a2 a1 ", func() { x.past.takeRecords(record.Changes{Gone: []string{"1"}}, false) }},
		{"a2 ", func() { x.past.takeRecords(record.Changes{}, true) }},
		{"", func() { jobs.replace(nil, nil) }},
	} {
		if got := namesOf(x.Snapshot(KindJob).Sorted(ByName)); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
		step.next()
		x.publish()
	}
}

func TestATrendIsBoundedAndGoesWithItsCluster(t *testing.T) {
	var points []Point
	for i := range int64(2 * maxPoints) {
		points = appended(appended(points, Point{Unix: i}), Point{Unix: i, Have: 1})
	}
	if len(points) != maxPoints || points[0] != (Point{Unix: maxPoints, Have: 1}) {
		t.Errorf("got %d points, from %v", len(points), points[0])
	}
	x := emptyIndex(func(func(context.Context)) {})
	clusters := x.source(scope{kind: KindCluster})
	clusters.replace(map[key]*Row{{name: "a"}: {Kind: KindCluster, UID: "old"}, {name: "b"}: {Kind: KindCluster, UID: "b"}}, nil)
	clusters.set(key{name: "a"}, &Row{Kind: KindCluster, UID: "new", Wanted: 2})
	clusters.set(key{name: "b"}, nil)
	if trend := x.Trend("new"); len(x.trends) != 1 || trend.Workers[0].Asked != 2 {
		t.Errorf("got %v of %v", trend, x.trends)
	}
}
