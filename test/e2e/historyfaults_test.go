package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

// applyFlood runs a job on a head alone, which prints so many MiB with a pause after each.
func (s *scene) applyFlood(name string, mebibytes int, pause float64) job {
	s.Helper()
	spec := s.pastSpec(oldRay, fmt.Sprint("flood ", mebibytes, " ", pause))
	spec.RayClusterSpec.WorkerGroupSpecs = nil
	s.applySpec("RayJob", name, spec)
	return job{s, name}
}

// driverLog does not print the log, which may be long.
func (j job) driverLog() string {
	j.s.Helper()
	log, err := j.s.plugin("job", "logs", j.name, "--history").Output()
	j.s.must(err)
	return string(log)
}

// wantWholeFlood demands each line of a flood once, in its order.
func (j job) wantWholeFlood(mebibytes int) {
	j.s.Helper()
	const linesPerMebibyte = 8192
	next := 0
	for line := range strings.Lines(j.driverLog()) {
		if !strings.Contains(line, " loss ") {
			continue
		}
		want := fmt.Sprintf("%5d %5d loss ", next/linesPerMebibyte, next%linesPerMebibyte)
		if !strings.HasPrefix(line, want) || len(line) != 128 {
			j.s.Fatalf("want a line that starts with %q, got %q", want, line)
		}
		next++
	}
	j.s.equal("lines of the flood", next, mebibytes*linesPerMebibyte)
}

func (s *scene) waitRunningRecord(name string) {
	s.Helper()
	s.eventually(func() error {
		log, err := run(s.Context(), "", "raykeeper", "job", "logs", name, "--history", "--namespace", s.namespace)
		return failIf(!strings.Contains(log, " loss "), "the history has no line yet: %v", err)
	})
}

func TestHistoryServerFails(t *testing.T) {
	s := soleInstall(t)
	s.needLab()
	s.installOwnServer("store: {size: 40Mi}, maxSessionSize: 100Mi")
	server := s.namespace + "-server"
	s.step("a server that is killed goes on where it was", func() {
		j := s.applyFlood("steady", 30, 1)
		for range 2 {
			s.waitRunningRecord(j.name)
			s.kubectl("annotate", "pod", server+"-0", "lab.raykeeper.io/oom-kill=server")
			s.wait("condition=Ready=False", "pod/"+server+"-0")
		}
		j.waitSucceeded()
		details := j.remove()
		s.equal("sessions and shortfalls", []any{len(details.Sessions), details.Shortfalls}, []any{1, []string(nil)})
		j.wantWholeFlood(30)
	})
	s.step("a session past its cap keeps the start and the end", func() {
		j := s.applyFlood("long", 200, 0)
		j.waitSucceeded()
		s.holds("the shortfalls", strings.Join(j.remove().Shortfalls, "\n"), "left out of the middle of 1 log")
		log := j.driverLog()
		for _, phrase := range []string{"    0     0 loss", "bytes are left out here", "  199  8191 loss", "the flood has ended"} {
			s.equal("does the log hold "+phrase, strings.Contains(log, phrase), true)
		}
		s.equal("is the log within the cap", len(log) <= 100<<20, true)
	})
	s.step("a full store gives up its oldest records, and then logs, but holds up nothing", func() {
		spec := s.pastSpec(oldRay, "")
		spec.Entrypoint, spec.RayClusterSpec.WorkerGroupSpecs = "head -c 60000000 /dev/urandom | base64", nil
		s.applySpec("RayJob", "noisy", spec)
		job{s, "noisy"}.waitSucceeded()
		s.waitGone("rayclusters")
		s.holds("the events", s.kubectl("get", "events", "--field-selector", "reason="+rayv1.ReasonLastCopyMissed), "the store is full")
		var list record.List
		s.must(s.askHistory(&list, "rayjob/steady"))
		s.equal("records of the oldest job", list.Total, 0)
	})
	s.step("a server that is gone holds up nothing for long", func() {
		j := s.applyFlood("alone", 10, 1)
		s.waitRunningRecord(j.name)
		s.kubectl("scale", "statefulset", server, "--replicas=0")
		j.waitSucceeded()
		s.waitGone("rayclusters")
		s.holds("the events", s.kubectl("get", "events", "--field-selector", "involvedObject.name=alone"),
			"raykeeper-server does not answer")
		_, failure := s.runPlugin(1, "", "history")
		s.holds("the error", failure, "See whether it runs")
		s.kubectl("scale", "statefulset", server, "--replicas=1")
		details := s.waitRecord("rayjob/alone")
		s.equal("the results", []any{details.Result, details.Sessions[0].Reason}, []any{record.Succeeded, rayv1.ReasonEndNotSeen})
		s.holds("the shortfalls", strings.Join(details.Shortfalls, "\n"), "did not see the end")
	})
}

// Here the server has no right beyond one namespace, and reaches Ray only through the API server.
func TestHistoryInOneNamespace(t *testing.T) {
	s := soleInstall(t)
	otherOperators.Store("system:serviceaccount:"+s.namespace+":raykeeper-server", true)
	s.installOperator("{singleNamespaceInstall: true, useKubernetesProxy: true, server: {enabled: true}}")
	j := s.applyPast("train", newRay, "fail")
	j.waitFailed(rayv1.ReasonAppFailed)
	s.kubectl("create", "serviceaccount", "tenant")
	s.kubectl("create", "rolebinding", "admin", "--clusterrole=admin", "--serviceaccount="+s.namespace+":tenant")
	s.Setenv("RAYKEEPER_SERVER", s.namespace)
	admin := os.Getenv("KUBECONFIG")
	s.become("tenant")
	details := j.remove()
	tenant := "--kubeconfig=" + os.Getenv("KUBECONFIG")
	s.Setenv("KUBECONFIG", admin)
	s.equal("the shortfalls and the failed tasks", []any{details.Shortfalls, details.FailedTaskCount}, []any{[]string(nil), 1})
	log, _ := s.runPlugin(0, "", "job", "logs", j.name, tenant)
	s.holds("the driver's log", log, "bad shard 7")
	s.holds("the dashboard", s.openPastDashboard("rayjob/train", tenant).get("/"), "./static/js/main.")
}
