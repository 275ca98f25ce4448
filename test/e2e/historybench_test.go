package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

// BenchmarkHistoryTeardown measures how long after its end a small job's cluster is deleted, with the history and without.
func BenchmarkHistoryTeardown(b *testing.B) {
	s := newSerialScene(b)
	s.needLab()
	ends := s.watch("rayjobs", "{.metadata.name} {.status.jobDeploymentStatus}")
	deletions := s.watch("events", "{.involvedObject.name} {.reason}")
	delays := delays{}
	for round := 0; b.Loop(); round++ {
		for _, kept := range []string{"true", "false"} {
			j := job{s, fmt.Sprintf("round%d-%s", round, kept)}
			object := metav1.ObjectMeta{Name: j.name, Annotations: map[string]string{rayv1.AnnotationHistory: kept}}
			s.applyObject("RayJob", object, s.pastSpec(oldRay, "succeed"))
			j.waitSucceeded()
			delays.note("history-"+kept, s.seenAt(ends, j.name+" Complete"), s.seenAt(deletions, j.name+" DeletedRayCluster"))
			s.kubectl("delete", "rayjob", j.name, "--cascade=foreground", "--timeout", patience.String())
		}
	}
	delays.report(b)
}

// serverProcess is the folder in /proc of the raykeeper-server that started last.
type serverProcess string

func (s *scene) serverProcess() serverProcess {
	s.Helper()
	latest := 0
	commands, err := filepath.Glob("/proc/[0-9]*/cmdline")
	s.must(err)
	for _, file := range commands {
		if command, _ := os.ReadFile(file); bytes.HasPrefix(command, []byte("/raykeeper-server\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			latest = max(latest, pid)
		}
	}
	return serverProcess(fmt.Sprint("/proc/", latest))
}

// figure returns the number that a pattern captures in one of the process's files.
func (p serverProcess) figure(s *scene, file, pattern string) float64 {
	s.Helper()
	number, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(s.read(filepath.Join(string(p), file)))[1], 64)
	s.must(err)
	return number
}

func (p serverProcess) peakMebibytes(s *scene) float64 {
	return p.figure(s, "status", `VmHWM:\s*(\d+)`) / 1024
}

// BenchmarkHistoryFlood archives a log that grows to 1 GiB in about a minute, and reads it back. Run it with -benchtime 1x.
func BenchmarkHistoryFlood(b *testing.B) {
	for _, store := range []string{"volume", "s3"} {
		b.Run(store, func(b *testing.B) {
			s := newSerialScene(b)
			s.needLab()
			b.Cleanup(s.stopOperator(operator.namespace))
			values := "store: {}"
			if store == "s3" {
				values = s.startS3()
			}
			s.installOwnServer(values)
			server := s.serverProcess()
			for round := 0; b.Loop(); round++ {
				j := s.applyFlood(fmt.Sprint("flood", round), 1024, 0.04)
				j.waitSucceeded()
				s.equal("the shortfalls", j.remove().Shortfalls, []string(nil))
				b.ReportMetric(server.figure(s, "net/dev", `eth0:\s*(\d+)`)/(1<<20), "received-MiB")
				began, read := time.Now(), s.plugin("job", "logs", j.name)
				log, err := read.StdoutPipe()
				s.must(err)
				s.must(read.Start())
				length, err := io.Copy(io.Discard, log)
				s.must(err)
				s.must(read.Wait())
				b.ReportMetric(float64(length)/(1<<20), "read-MiB")
				b.ReportMetric(time.Since(began).Seconds(), "read-s")
				began = time.Now()
				s.runPlugin(0, "", "job", "logs", j.name, "--grep", "flood has ended")
				b.ReportMetric(time.Since(began).Seconds(), "search-s")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(server.peakMebibytes(s), "peak-MiB")
		})
	}
}

// BenchmarkHistoryList times the whole command that lists 10,000 sessions, and the one that lists the latest hundred.
func BenchmarkHistoryList(b *testing.B) {
	const sessions = 10_000
	s := newSerialScene(b)
	s.needLab()
	inServer := func(arguments ...string) string {
		return s.kubectl(append(arguments, "--namespace", operator.namespace)...)
	}
	volume := inServer("get", "persistentvolumeclaims", "-l", serverLabel, "-o", "jsonpath={.items[0].spec.volumeName}")
	store, err := archive.Open(b.Context(), "file://"+s.kubectl("get", "pv", volume, "-o", "jsonpath={.spec.hostPath.path}"),
		archive.Limits{Age: time.Hour})
	s.must(err)
	namespace := types.UID(s.uid("namespace", s.namespace))
	for i := range sessions {
		s.must(store.Save(b.Context(), &record.Record{Summary: record.Summary{
			ID:        archive.NewID(),
			Object:    record.Object{Kind: record.KindCluster, Name: fmt.Sprint("cluster-", i), UID: types.UID(fmt.Sprint(i))},
			Namespace: s.namespace, NamespaceUID: namespace, Result: record.Ended, Reason: rayv1.ReasonDeleted, RayVersion: newRay,
			Start: time.Now().Add(-time.Hour), End: time.Now(), FrontEnd: strings.Repeat("f", 64),
		}}))
	}
	inServer("delete", "pods", "-l", serverLabel)
	inServer("rollout", "status", "statefulsets", "-l", serverLabel)
	delays := delays{}
	for b.Loop() {
		for limit, rows := range map[string]int{"0": sessions, "100": 100} {
			began := time.Now()
			listed, err := s.plugin("history", "--limit", limit).Output()
			delays.note(fmt.Sprint(rows, "-rows"), began, time.Now())
			s.must(err)
			s.equal("lines", bytes.Count(listed, []byte("\n")), rows+1)
		}
	}
	delays.report(b)
	b.ReportMetric(s.serverProcess().peakMebibytes(s), "peak-MiB")
}
