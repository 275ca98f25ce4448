// Command bench measures the operator from outside, against a real etcd and kube-apiserver and under
// the chart's roles. Pods are reported ready and never run. docs/reference/figures.md has the results. Run it as
//
//	make bench
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var scenarios = map[string]func(*run){
	"fleet": (*run).fleet, "wide": (*run).wide, "crowd": (*run).crowd, "workloads": (*run).workloads, "rolling": (*run).rolling,
	"greedy": (*run).greedy, "greedy-native": (*run).greedyNative, "hung": (*run).hung, "finished": (*run).finished,
	"queue": (*run).queue, "sizing": (*run).sizing,
}

type options struct {
	operator, chart, logs string
	// The sizes of the scenarios.
	clusters, workers, wideWorkers, others, jobs, services, finishedJobs, queuedJobs, mostClusters int

	rest, patience time.Duration
	withFloor      bool
}

func main() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if err := measureAll(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measureAll() error {
	o, names, err := parseFlags()
	if err != nil {
		return err
	}
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return errors.New("KUBEBUILDER_ASSETS is not set: run `make bench`, which starts this in the lab's sandbox")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, name := range names {
		out, failure := measure(ctx, o, name)
		for key, value := range out {
			out[key] = math.Round(value*100) / 100
		}
		if err := json.NewEncoder(os.Stdout).Encode(map[string]figures{name: out}); err != nil {
			return err
		}
		if failure != nil {
			return fmt.Errorf("%s (-logs DIR keeps the operator's log): %w", name, failure)
		}
	}
	return nil
}

func parseFlags() (o options, names []string, err error) {
	flag.StringVar(&o.operator, "operator", "bin/raykeeper-operator --enable-leader-election=false",
		"shell command that runs the operator; KUBECONFIG is set")
	flag.StringVar(&o.chart, "chart", "charts/raykeeper", "chart whose CRDs and roles are installed")
	flag.StringVar(&o.logs, "logs", "", "existing folder in which to keep each scenario's logs")
	flag.DurationVar(&o.rest, "rest", 15*time.Second, "how long to watch the idle operator")
	flag.DurationVar(&o.patience, "patience", 20*time.Minute, "how long to wait for one condition")
	flag.BoolVar(&o.withFloor, "floor", true, "also time the same writes without the operator")
	flag.IntVar(&o.workers, "workers", 4, "fleet: workers of each cluster")
	flag.IntVar(&o.clusters, "clusters", 200, "fleet: clusters")
	flag.IntVar(&o.wideWorkers, "wide", 1000, "wide and rolling: workers")
	flag.IntVar(&o.others, "others", 2000, "crowd: other people's objects of each of four kinds")
	flag.IntVar(&o.jobs, "jobs", 500, "workloads: RayJobs")
	flag.IntVar(&o.services, "services", 100, "workloads: RayServices")
	flag.IntVar(&o.finishedJobs, "finished", 14400, "finished: RayJobs; the default is one a minute for ten days")
	flag.IntVar(&o.queuedJobs, "queued", 5000, "queue: RayJobs that are left in it")
	flag.IntVar(&o.mostClusters, "most", 10000, "sizing: clusters of ten Pods at the last step")
	scale := flag.Int("scale", 1, "multiplies every size but -workers")
	flag.Parse()
	sizes := []*int{&o.clusters, &o.wideWorkers, &o.others, &o.jobs, &o.services, &o.finishedJobs, &o.queuedJobs, &o.mostClusters}
	for _, size := range sizes {
		*size *= *scale
		if min(*size, *scale, o.workers) < 1 {
			return o, nil, errors.New("every size, and -scale, must be 1 or more")
		}
	}
	names = flag.Args()
	if len(names) == 0 {
		names = []string{"fleet", "wide", "crowd"}
	}
	for _, name := range names {
		if scenarios[name] == nil {
			return o, nil, fmt.Errorf("%q is no scenario: put flags first, then any of %q", name, slices.Sorted(maps.Keys(scenarios)))
		}
	}
	return o, names, nil
}
