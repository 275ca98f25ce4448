package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestWhy(t *testing.T) {
	rich := newGroup("rich", res{"CPU": 8, "memory": 16 * gib, "db": 2}, labelled(labels{"zone": "a"}))
	four := tasks(4, cpu(1))
	for want, in := range map[string]Input{
		"12 tasks wait for 1 GPU each":                input(gpus(atMost(3)), tasks(12, oneGPU), four),
		"1 task waits for 2 CPUs and 4 GiB of memory": input(rich, tasks(1, res{"CPU": 2, "memory": 4 * gib})),
		`2 tasks wait for 0.5 CPU and 1 of "db" each on a node with zone=a`: input(
			rich, tasks(2, res{"CPU": 0.5, "db": 1}, is("zone", "a")),
		),
		"2 tasks wait for a node with zone!=b|c":                     input(rich, tasks(2, nil, isNot("zone", "c", "b"))),
		"a placement group waits for 4 bundles of 1 CPU":             input(cpus(), gang("a", "PACK", four)),
		"a placement group waits for 4 bundles of 1 CPU on one node": input(cpus(), gang("a", "STRICT_PACK", four)),
		"2 placement groups each wait for 4 bundles of 1 CPU on separate nodes": input(
			cpus(), gang("a", "STRICT_SPREAD", four), gang("b", "STRICT_SPREAD", four),
		),
		"request_resources asks for 16 CPUs":             input(cpus(), floor(tasks(16, cpu(1)))),
		"request_resources asks for 2 bundles of 3 CPUs": input(cpus(), floor(tasks(2, cpu(3)))),
		"minReplicas is 2":                               input(cpus(atLeast(2))),
		"minReplicas is 1; 1 task waits for 4 CPUs; 1 task waits for 3 CPUs; and 2 more": input(
			cpus(atLeast(1)), tasks(1, cpu(1)), tasks(1, cpu(2)), tasks(1, cpu(3)), tasks(1, cpu(4)),
		),
		"idle for 1m0s":                     input(cpus(expired)),
		"maxReplicas is 0":                  input(cpus(atMost(0), expired)),
		"not started, and no longer needed": input(cpus(pending(time.Hour))),
		"cannot start, and not needed":      input(cpus(failing)),
		"a node of the replica died":        input(cpus(expired, lost)),
	} {
		var got []string
		for _, change := range Plan(in).Changes {
			got = append(got, change.Why)
			for _, removal := range change.Remove {
				got = append(got, removal.Why)
			}
		}
		if diff := cmp.Diff(want, strings.Join(got, "")); diff != "" {
			t.Errorf("Why (-want +got):\n%s", diff)
		}
	}
}

func TestDescribe(t *testing.T) {
	for want, unmet := range map[string]ray.Unmet{
		"": {},
		"tasks or actors that need 1 GPU; tasks or actors that need 64 CPUs": {
			Demands: []ray.Demand{tasks(7, cpu(64)), tasks(2, oneGPU), tasks(1, cpu(64))},
		},
		"request_resources for 99 CPUs; a placement group of 2 bundles of 1 CPU and 1 bundle of 1 GPU": {
			Floor: floor(tasks(99, cpu(1))), Gangs: []ray.Gang{gang("a", "PACK", tasks(1, oneGPU), tasks(2, cpu(1)))},
		},
	} {
		if diff := cmp.Diff(want, Describe(unmet)); diff != "" {
			t.Errorf("Describe (-want +got):\n%s", diff)
		}
	}
}

func TestDescribeIsBoundedAndStable(t *testing.T) {
	var unmet ray.Unmet
	for i := range 50 {
		unmet.Demands = append(unmet.Demands, tasks(1, res{fmt.Sprint(i, strings.Repeat("é", 500)): 1}))
	}
	got := Describe(unmet)
	if len(got) > 1024 || !utf8.ValidString(got) || !strings.HasSuffix(got, "and 47 more") {
		t.Errorf("Describe gave %d bytes: %q", len(got), got)
	}
	slices.Reverse(unmet.Demands)
	if diff := cmp.Diff(got, Describe(unmet)); diff != "" {
		t.Errorf("Describe depends on the order:\n%s", diff)
	}
}
