package doctor

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
)

func TestReportShowsNoSecret(t *testing.T) {
	for _, secret := range []string{
		"--redis-password zq7wx", "API_KEY=zq7wx", "API_KEY\x1b[0m=zq7wx", `password="a zq7wx"`,
		"redis://:zq7wx@redis:6379", "hf_" + strings.Repeat("zq7", 8),
	} {
		said := "refused " + secret + " today"
		terminated := &corev1.ContainerStateTerminated{ExitCode: 1, Message: said}
		for place, changes := range map[string][]change{
			"termination message": {workerIs(corev1.ContainerState{Terminated: terminated})},
			"log":                 {crashed, logs("ray", said)},
			"autoscaler's log":    {sidecarOf("2.54.0"), raises("ValueError: " + said)},
			"condition":           {condition("Ready", "False", "CrashLoop", said)},
			"event":               {unready, event("worker", "Unhealthy", said, 0)},
			"Serve":               {serves(rayv1.ApplicationStatus{Status: "DEPLOY_FAILED", Message: said})},
		} {
			t.Run(place+"/"+secret, func(t *testing.T) { wantScrubbed(t, reportAfter(t, changes...)) })
		}
		report := &Report{}
		report.prepend(install.Report{Findings: []install.Finding{{Subject: "Deployment raykeeper", Evidence: []string{said}}}})
		wantScrubbed(t, report)
	}
}

func wantScrubbed(t *testing.T, report *Report) {
	t.Helper()
	encoded, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	for _, shown := range []string{report.Screen(Style{All: true}), string(encoded)} {
		if strings.Contains(shown, "zq7") || !strings.Contains(shown, "today") {
			t.Errorf("the secret, or nothing around it, is in:\n%s", shown)
		}
	}
}

func TestLastLinesLeaveOutAPrivateKey(t *testing.T) {
	log := "loading\n-----BEGIN EC PRIVATE" + " KEY-----\nzq7\nzq7\nzq7\n-----END EC PRIVATE KEY-----\nbad key\n"
	if got, want := strings.Join(lastLines("", log, 3), "|"), "loading|[removed]|bad key"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
