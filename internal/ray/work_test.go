package ray

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestDrivers(t *testing.T) {
	const ended = `{"status": "FAILED", "submission_id": "old", "end_time": 2000},
		{"status": "SUCCEEDED", "job_id": "01", "end_time": 5000}`
	for reply, want := range map[string]string{
		`[]`:              "[] 0",
		`[` + ended + `]`: "[] 5",
		`[{"status": "PENDING", "submission_id": "train"},
		  {"status": "RUNNING", "job_id": "02", "submission_id": null}]`: "[driver 02 job train] 0",
		`[{"status": "A_LATER_STATUS", "submission_id": "train"}]`:                                                  "[job train] 0",
		`[{"status": "RUNNING", "submission_id": "raykeeper-drain-00"}]`:                                            "[] 0",
		`[` + strings.Repeat(`{"status": "FAILED", "message": "`+strings.Repeat("x", 1<<20)+`"},`, 9) + ended + `]`: "[] 5",

		// None of these may pass for a cluster without jobs.
		``: "error", `{}`: "error", `null`: "error", `<html>`: "error", `[` + ended: "error",
		`[{"message": "` + strings.Repeat("x", 2*maxDashboardReply) + `"}]`: "error",
	} {
		drivers, err := NewWork("head:8265", WithRelay(cannedReply{http.StatusOK, reply})).Drivers(t.Context())
		got := fmt.Sprint(drivers.Running, max(drivers.LastEnd.Unix(), 0))
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%.200s: got %s, want %s", reply, got, want)
		}
	}
}

func TestStateLists(t *testing.T) {
	list := func(total, examined int) string {
		const reply = `{"result": true, "data": {"result": {"total": %d, "num_after_truncation": %d, "result": [{"name": "f"}]}}}`
		return fmt.Sprintf(reply, total, examined)
	}
	for reply, want := range map[string]string{
		list(5, 5): "1 true false", list(5, 1): "1 true false", list(20_000, maxListed): "1 false false",
		`{"result": false}`: "0 false true", `{}`: "0 false true",
	} {
		tasks, complete, err := NewWork("head:8265", WithRelay(cannedReply{http.StatusOK, reply})).Tasks(t.Context())
		if got := fmt.Sprint(len(tasks), complete, err != nil); got != want {
			t.Errorf("%s: tasks, complete and failed are %s, want %s", reply, got, want)
		}
	}
}

func TestWhoseActor(t *testing.T) {
	for actor, ofUser := range map[Actor]bool{
		{Class: "Trainer"}: true, {Class: "ProxyActor", Namespace: "mine"}: true,
		{Class: "JobSupervisor", Name: "_ray_internal_job_actor_train"}:              true,
		{Class: "JobSupervisor", Name: "_ray_internal_job_actor_raykeeper-drain-00"}: false,
		{Class: "_StatsActor"}: false, {Class: "ServeReplica:app:Model", Namespace: "serve"}: false,
	} {
		if actor.OfUser() != ofUser {
			t.Errorf("%+v: OfUser is %t", actor, !ofUser)
		}
	}
}
