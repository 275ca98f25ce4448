package raycronjob

import (
	"encoding/json"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// crds gives what each CRD keeps of a status.
var crds = map[string]func(rayv1.RayCronJobStatus) rayv1.RayCronJobStatus{
	"current": func(status rayv1.RayCronJobStatus) rayv1.RayCronJobStatus { return status },
	"released": func(status rayv1.RayCronJobStatus) rayv1.RayCronJobStatus {
		status.ActiveSchedule = nil
		return status
	},
	"KubeRay's": func(status rayv1.RayCronJobStatus) rayv1.RayCronJobStatus {
		return rayv1.RayCronJobStatus{LastScheduleTime: status.LastScheduleTime}
	},
}

// read returns a pass's own copy of a stored object.
func read(stored *apiclient.RayCronJob) *apiclient.RayCronJob {
	cronJob := stored.DeepCopyObject().(*apiclient.RayCronJob)
	migrateStatus(&cronJob.RayCronJob)
	return cronJob
}

// releasedStatus is release 0.1.0's status for an hourly schedule that was resumed at 02:10.
const releasedStatus = `{"observedGeneration": 3, "lastScheduleTime": "2026-06-01T01:00:00Z", "conditions": [
	{"type": "Ready", "status": "True", "reason": "Scheduled", "message": "the next run is at 2026-06-01T03:00:00Z",
		"observedGeneration": 3, "lastTransitionTime": "2026-06-01T02:10:00Z"},
	{"type": "ScheduleActive", "status": "True", "reason": "Scheduled", "message": "\"0 * * * *\" in UTC",
		"observedGeneration": 3, "lastTransitionTime": "2026-06-01T02:10:00Z"}]}`

func TestAStatusOfTheFirstReleaseOpens(t *testing.T) {
	edit := func(change func(*rayv1.RayCronJobSpec)) func(*apiclient.RayCronJob) {
		return func(c *apiclient.RayCronJob) {
			change(&c.Spec)
			c.Generation++
		}
	}
	untouched := func(*apiclient.RayCronJob) {}
	reworded := func(c *apiclient.RayCronJob) { c.Status.Conditions[1].Message = "hourly" }
	for name, c := range map[string]struct {
		change   func(*apiclient.RayCronJob)
		now, due time.Time
		writes   bool
	}{
		"no tick of the pause": {untouched, at(2, 30), time.Time{}, false},
		"the next tick runs":   {untouched, at(3, 20), at(3, 0), true},
		"another wording":      {reworded, at(3, 20), at(3, 0), true},
		"a new template":       {edit(func(s *rayv1.RayCronJobSpec) { s.JobTemplate.Entrypoint = "ls" }), at(3, 20), at(3, 0), true},
		"a new schedule":       {edit(func(s *rayv1.RayCronJobSpec) { s.Schedule = "5 * * * *" }), at(3, 20), time.Time{}, true},
		"a new zone":           {edit(func(s *rayv1.RayCronJobSpec) { s.TimeZone = nil }), at(3, 20), time.Time{}, true},
	} {
		t.Run(name, func(t *testing.T) {
			stored := newCron("0  * * * *", "UTC", at(0, 30))
			stored.Generation = 3
			if err := json.Unmarshal([]byte(releasedStatus), &stored.Status); err != nil {
				t.Fatal(err)
			}
			c.change(stored)
			pass := func() (due time.Time, writes bool) {
				cronJob := read(stored)
				p := makePlan(cronJob, observation{}, gates, c.now)
				status := nextStatus(&cronJob.RayCronJob, p, p.due, nil, c.now)
				stored.Status = crds["released"](*status)
				return p.due, !equality.Semantic.DeepEqual(status, &cronJob.Status)
			}
			if due, writes := pass(); !due.Equal(c.due) || writes != c.writes {
				t.Errorf("due %s, writes %t; want %s, %t", due, writes, c.due, c.writes)
			}
			if due, writes := pass(); !due.IsZero() || writes {
				t.Errorf("the second pass has %s due, and writes: %t", due, writes)
			}
		})
	}
}
