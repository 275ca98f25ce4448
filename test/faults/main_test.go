// Package faults drives all four kinds with seeded user actions and faults, against a real API
// server under the chart's roles. CONTRIBUTING.md describes it. Run it as
//
//	bin/lab sandbox -- go test ./test/faults -args -seeds 1-100
//
// With -short, each seed plays a third as many actions.
package faults

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	seeds    = flag.String("seeds", "", "the seed to run, or a range such as 1-1000")
	together = flag.Int("together", 8, "how many seeds run side by side on one API server")
	// Most of a seed's time goes to the back-off of informers whose watches it has broken, which client-go does not let a
	// caller shorten. More seeds on one server would not fill that time, since they wait for each other at its restart.
	servers  = flag.Int("servers", 3, "how many API servers run side by side")
	patience = flag.Duration("patience", 4*time.Minute, "how long to wait for one condition")
)

func TestSeeds(t *testing.T) {
	if *seeds == "" {
		t.Skip("no -seeds were given: run `make test-faults`")
	}
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Fatal("KUBEBUILDER_ASSETS is not set: run `bin/lab sandbox -- go test ./test/faults -args -seeds 1`")
	}
	batches := slices.Collect(slices.Chunk(chosenSeeds(t), *together))
	queue := make(chan []uint64, len(batches))
	for _, batch := range batches {
		queue <- batch
	}
	close(queue)

	t.Setenv("GOGC", "300") // For the API servers, which take most of the CPU.
	klog.SetLogger(logr.Discard())
	log.SetLogger(funcr.New(func(_, line string) { traceLogLine(line) }, funcr.Options{}))
	var planes []*plane
	for range min(*servers, len(batches)) {
		planes = append(planes, startPlane(t))
	}
	var running sync.WaitGroup
	for _, p := range planes {
		running.Go(func() {
			for batch := range queue {
				p.runBatch(t, batch)
			}
		})
	}
	running.Wait()
	t.Logf("what happened:\n%s", &tally)
}

// runBatch plays seeds side by side. The API server restarts once, when all of them have come to that point.
func (p *plane) runBatch(t *testing.T, batch []uint64) {
	var running, due sync.WaitGroup
	due.Add(len(batch))
	restart := sync.OnceValue(func() error {
		due.Wait()
		return p.restart()
	})
	for _, seed := range batch {
		running.Go(func() {
			arrive := sync.OnceFunc(due.Done)
			defer arrive() // A seed that fails early must not hold up the others.
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				newWorld(t, p, seed).play(func() error {
					arrive()
					return restart()
				})
			})
		})
	}
	running.Wait()
}

func chosenSeeds(t *testing.T) (list []uint64) {
	from, to, isRange := strings.Cut(*seeds, "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.ParseUint(from, 10, 32)
	last, err2 := strconv.ParseUint(to, 10, 32)
	if err1 != nil || err2 != nil || last < first || *together < 1 || *servers < 1 {
		t.Fatalf("-seeds %s: give a seed or a range such as 1-1000, and at least 1 for -together and -servers", *seeds)
	}
	for seed := first; seed <= last; seed++ {
		list = append(list, seed)
	}
	return list
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until check returns nil. It gives up once the test has failed.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(*patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 300*time.Millisecond) {
		err := check()
		switch {
		case t.Failed():
			t.FailNow()
		case err == nil:
			return
		case time.Now().After(deadline):
			t.Fatalf("%s: after %s: %v", what, *patience, err)
		}
		time.Sleep(pause)
	}
}
