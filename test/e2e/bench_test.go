package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// sidecarPeriod is Ray's default pause between two rounds of its autoscaler.
	sidecarPeriod = 5 * time.Second
	// benchRounds is the number of groups. Each serves one round, so that no round finds spare workers.
	benchRounds = 16
)

// contender is one autoscaler in the benchmark.
type contender struct {
	cluster
	driver driver
	delays []time.Duration
}

// BenchmarkAutoscalers gives the same demands, at the same moments, to three clusters on Ray 2.54.
// A round is the time from submitting tasks until a watch shows the first Pod for them. Those Pods
// are held by a scheduling gate, since booting them would load the machine. At the end, real
// workers boot for one more demand. Run it with -benchtime 12x.
func BenchmarkAutoscalers(b *testing.B) {
	s := newSerialScene(b)
	seen := s.watch("pods", "{.metadata.name}")
	var all []*contender
	for _, by := range []scaler{native, sidecarV1, sidecarV2} {
		all = append(all, &contender{cluster: s.applyAutoscaled(by, newRay, benchEdits(by)...)})
	}
	for _, c := range all {
		c.driver = c.drive()
		c.driver.requestCPUs(0) // Returns once the driver is up.
	}
	round := 0
	for b.Loop() {
		if round == benchRounds {
			b.Fatalf("there are groups for only %d rounds: pass -benchtime 12x", benchRounds)
		}
		time.Sleep(rand.N(sidecarPeriod))
		s.race(all, seen, round)
		round++
	}
	var booted []work
	for _, c := range all {
		booted = append(booted, c.driver.tasks(5, oneCPU))
	}
	for _, w := range booted {
		w.waitHosts()
	}
	time.Sleep(2 * sidecarPeriod) // A surplus worker would be asked for by now.
	b.ReportMetric(0, "ns/op")
	for _, c := range all {
		c.report(b, seen)
	}
}

func benchEdits(by scaler) []edit {
	edits := []edit{named(string(by)), neverIdle}
	if by != native {
		edits = append(edits, edit{Op: "remove", Path: options + "/env"}) // Back to Ray's own period.
	}
	for round := range benchRounds {
		group := fmt.Sprint("round", round)
		edits = append(edits, addGroup(group, offers(group), gated)...)
	}
	return append(edits, set(workerParams+"/num-cpus", "2"))
}

// race submits 1 to 6 tasks, two of which fill a worker, to every contender.
func (s *scene) race(all []*contender, seen *sightings, round int) {
	group, submitted := fmt.Sprint("round", round), map[string]time.Time{}
	for _, c := range all {
		submitted[c.name] = time.Now()
		c.driver.tasks(1+round%6, inline("{num_cpus: 0, resources: {"+group+": 0.5}}"))
	}
	for _, c := range all {
		made := s.seenAt(seen, c.name+"-"+group+"-worker-")
		c.delays = append(c.delays, made.Sub(submitted[c.name]).Round(time.Millisecond))
	}
}

func (c *contender) report(b *testing.B, seen *sightings) {
	var sum time.Duration
	for _, delay := range c.delays {
		sum += delay
	}
	held, booted := len(seen.of(c.name+"-round")), len(seen.of(c.name+"-cpu-worker-"))
	b.Logf("%s: %d gated and %d booted workers; delays %v", c.name, held, booted, slices.Sorted(slices.Values(c.delays)))
	b.ReportMetric(float64(sum.Milliseconds())/float64(len(c.delays)), c.name+"-mean-ms")
	b.ReportMetric(float64(held+booted), c.name+"-workers")
}

// sightings holds when a watch first printed each line. The times in an object have only seconds.
type sightings struct{ times sync.Map }

// watch prints a JSONPath template for each change to an object of that kind.
func (s *scene) watch(kind, template string) *sightings {
	s.Helper()
	command := exec.CommandContext(s.Context(), "kubectl", "--namespace", s.namespace,
		"get", kind, "--watch", "-o", "jsonpath="+template+`{"\n"}`)
	output, err := command.StdoutPipe()
	s.must(err)
	s.must(command.Start())
	seen := &sightings{}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			seen.times.LoadOrStore(lines.Text(), time.Now())
		}
		_ = command.Wait() // It is killed when the benchmark ends.
	}()
	return seen
}

func (b *sightings) of(prefix string) (times []time.Time) {
	for name, at := range b.times.Range {
		if strings.HasPrefix(name.(string), prefix) {
			times = append(times, at.(time.Time))
		}
	}
	return times
}
