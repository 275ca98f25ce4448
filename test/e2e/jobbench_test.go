package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// BenchmarkJobs measures how long jobs wait for the operator. A round runs an HTTPMode job and then
// a K8sJobMode job, each on a new Ray 2.39 head. Ray's times are compared with those at which
// watches report, so the node must share this machine's clock. Run it with -benchtime 5x.
func BenchmarkJobs(b *testing.B) {
	s := newSerialScene(b)
	s.needLab()
	clusters := s.watch("rayclusters", "{.metadata.name} {.status.state}")
	jobs := s.watch("rayjobs", "{.metadata.name} {.status.jobStatus}")
	submitters := s.watch("jobs", "{.metadata.name}")
	delays := delays{}
	for round := 0; b.Loop(); round++ {
		for i, mode := range []rayv1.SubmissionMode{rayv1.HTTPMode, rayv1.K8sJobMode} {
			// A random length keeps the job's end out of step with the operator's polling.
			entrypoint := fmt.Sprintf("sleep %.3f", 1+rand.Float64())
			j := s.applyJob(fmt.Sprintf("round%d-%d", round, i), oldRay, rayv1.RayJobSpec{SubmissionMode: mode, Entrypoint: entrypoint})
			j.waitSucceeded()
			record, ready := j.inRay(), s.seenAt(clusters, j.cluster().name+" ready")
			if mode == rayv1.HTTPMode {
				delays.note("ready-to-submitted", ready, time.UnixMilli(record.StartMillis))
			} else {
				delays.note("ready-to-submitter", ready, s.seenAt(submitters, j.name))
			}
			delays.note("end-to-status", time.UnixMilli(record.EndMillis), s.seenAt(jobs, j.name+" SUCCEEDED"))
			s.kubectl("delete", "rayjob", j.name, "--cascade=foreground", "--timeout", patience.String())
		}
	}
	delays.report(b)
}

// BenchmarkSmallestJob times the example's job, on Ray 2.39 and with a program that only connects, from the start of
// `kubectl apply` to each stage.
func BenchmarkSmallestJob(b *testing.B) {
	s := newSerialScene(b)
	s.needLab()
	const first = "{.status.containerStatuses[0]"
	pods := s.watch("pods", `{.metadata.labels.round} {.metadata.labels.ray\.io/node-type} `+first+".started} "+first+".ready}")
	jobs := s.watch("rayjobs", "{.metadata.name} {.status.jobDeploymentStatus}")
	delays := delays{}
	for round := 0; b.Loop(); round++ {
		j := job{s, fmt.Sprint("round", round)}
		labels := inline("{labels: {round: " + j.name + "}}")
		manifest := s.edited("../../examples/rayjob.yaml", append(under("/spec/rayClusterSpec", append(onRay(oldRay),
			set("/spec/headGroupSpec/template/metadata", labels), set(firstGroup+"/template/metadata", labels))...),
			named(j.name), set("/spec/entrypoint", "python -c 'import ray; ray.init()'"), set("/spec/runtimeEnvYAML", ""),
			set("/spec/ttlSecondsAfterFinished", 600))...)
		start := time.Now()
		s.feed(manifest, "apply", "-f", "-")
		j.waitSucceeded()
		record := j.inRay()
		delays.note("1-head-ready", start, s.seenAt(pods, j.name+" head true true"))
		delays.note("2-worker-ready", start, s.seenAt(pods, j.name+" worker true true"))
		delays.note("3-submitted", start, time.UnixMilli(record.StartMillis))
		delays.note("4-ended-in-ray", start, time.UnixMilli(record.EndMillis))
		delays.note("5-complete", start, s.seenAt(jobs, j.name+" Complete"))
		s.kubectl("delete", "rayjob", j.name, "--cascade=foreground", "--timeout", patience.String())
	}
	delays.report(b)
}

// delays holds a benchmark's measurements, by what they measure.
type delays map[string][]time.Duration

func (d delays) note(what string, from, to time.Time) {
	d[what] = append(d[what], to.Sub(from).Round(time.Millisecond))
}

func (d delays) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for _, what := range slices.Sorted(maps.Keys(d)) {
		all := slices.Sorted(slices.Values(d[what]))
		b.Logf("%s: %v", what, all)
		b.ReportMetric(float64(all[len(all)/2].Milliseconds()), what+"-median-ms")
		b.ReportMetric(float64(all[len(all)-1].Milliseconds()), what+"-max-ms")
	}
}

func (s *scene) seenAt(seen *sightings, line string) (at time.Time) {
	s.Helper()
	s.eventually(func() error {
		times := seen.of(line)
		if len(times) == 0 {
			return fmt.Errorf("the watch has not shown %q", line)
		}
		at = slices.MinFunc(times, time.Time.Compare)
		return nil
	})
	return at
}
