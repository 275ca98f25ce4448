package e2e

import (
	"fmt"
	"slices"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	workerParams = firstGroup + "/rayStartParams"
	maxReplicas  = firstGroup + "/maxReplicas"
)

// neverIdle keeps a surplus worker in sight.
var neverIdle = set(idleTimeout, 3600)

// offers makes a group's workers offer a custom resource, and no CPU.
func offers(resource string) edit {
	return set(firstGroup+"/resources", map[string]string{"CPU": "0", resource: "1"})
}

func TestNativePlacementGroupsAndLimits(t *testing.T) {
	s := full(t)
	c := s.applyAutoscaled(native, oldRay, neverIdle, set(workerParams+"/num-cpus", "2"))
	d := c.drive()
	var busy []string
	// Each group stays, so each needs new workers.
	for _, tc := range []struct {
		strategy             string
		cpus, hosts, workers int
	}{{"STRICT_PACK", 2, 1, 1}, {"PACK", 2, 1, 2}, {"STRICT_SPREAD", 2, 2, 4}, {"SPREAD", 3, 3, 5}} {
		s.step(tc.strategy, func() {
			hosts := distinct(d.placementGroup(tc.strategy, tc.cpus).waitHosts())
			s.equal("hosts and workers", []int{len(hosts), len(c.workers())}, []int{tc.hosts, tc.workers})
			busy = append(busy, hosts...)
		})
	}
	s.step("request_resources", func() {
		d.requestCPUs(12)
		c.waitWorkerCount(6)
		c.waitReady()
		d.requestCPUs(0)
	})
	s.step("apply an old replicas", func() {
		before := names(c.workers())
		c.edit(set(replicas, 0))
		s.wait("jsonpath={.spec.workerGroupSpecs[0].replicas}=6", "raycluster/"+c.name)
		c.waitEvent(`ReplicasRestored: .*`)
		c.waitWorkers(before...)
	})
	s.step("lower maxReplicas to the busy workers", func() {
		c.edit(set(maxReplicas, 5))
		c.waitWorkers(busy...)
	})
	s.step("lower maxReplicas further", func() {
		c.edit(set(maxReplicas, 3))
		c.waitWorkerCount(3)
		c.waitEvent(`ScaledDown: removed \d from cpu: .*maxReplicas.*`)
	})
}

func TestNativeChoosesGroups(t *testing.T) {
	s := full(t)
	c := s.applyAutoscaled(native, newRay, slices.Concat(
		addGroup("widget", offers("widget")),
		addGroup("slice", offers("chip"), set(firstGroup+"/numOfHosts", 2), set(firstGroup+"/idleTimeoutSeconds", 5)),
		addGroup("east", set(firstGroup+"/labels", inline("{zone: east}"))),
		addGroup("gpu", set(workerRay+"/resources/limits/nvidia.com~1gpu", 1)),
		[]edit{firstGroupLast, neverIdle},
	)...)
	d := c.drive()
	inGroup := func(group string) []string { return names(c.pods(rayv1.LabelGroup + "=" + group)) }
	s.step("CPU work gets no GPU", func() {
		d.grow()
		s.equal("workers, and those with a GPU", []int{len(c.workers()), len(inGroup("gpu"))}, []int{1, 0})
	})
	s.step("infeasible work shows, and the rest is served", func() {
		infeasible := d.tasks(1, "{resources: {unobtainium: 1}}")
		c.waitAutoscaler(rayv1.ReasonDemandInfeasible, "unobtainium")
		for group, w := range map[string]work{
			"gpu":    d.tasks(1, "{num_cpus: 0, num_gpus: 1}"),
			"widget": d.tasks(1, "{num_cpus: 0, resources: {widget: 1}}"),
			"east":   d.tasks(1, "{num_cpus: 1, label_selector: {zone: east}}"),
		} {
			s.equal("the group that ran the task", s.pod(w.waitHosts()[0]).Labels[rayv1.LabelGroup], group)
		}
		s.equal("workers", len(c.workers()), 4)
		infeasible.cancel()
		c.waitAutoscaler(rayv1.ReasonAutoscaling)
	})
	s.step("hosts come and go together, by their group's timeout", func() {
		others := names(c.workers())
		chip := d.tasks(1, "{num_cpus: 0, resources: {chip: 1}}")
		host := chip.waitHosts()[0]
		if hosts := inGroup("slice"); len(hosts) != 2 || !slices.Contains(hosts, host) {
			t.Errorf("the task ran on %s, and the group has the Pods %q", host, hosts)
		}
		chip.release()
		c.waitWorkers(others...)
	})
}

func TestNativeBacksOff(t *testing.T) {
	s := full(t)
	s.expectRefusals()
	s.kubectl("create", "quota", "no-seats", "--hard=requests.example.com/seat=0")
	s.wait("jsonpath={.status.used}", "quota/no-seats")
	// The sound group fits worst, so the other two are tried first.
	c := s.applyAutoscaled(native, oldRay, slices.Concat(
		addGroup("nowhere", set(workerPod+"/nodeSelector", inline(`{test.raykeeper.io/absent: "true"}`))),
		addGroup("refused", set(workerRay+"/resources/limits/example.com~1seat", 1)),
		[]edit{set(workerParams+"/num-cpus", "2"), firstGroupLast},
	)...)
	hosts := c.drive().tasks(1, oneCPU).waitHosts()
	s.equal("the group that ran the task", s.pod(hosts[0]).Labels[rayv1.LabelGroup], "cpu")
	for group, cause := range map[string]string{"nowhere": "node affinity/selector", "refused": "no-seats"} {
		c.waitEvent(fmt.Sprintf("GroupBackedOff: backed off %s.*%s.*", group, cause))
	}
	c.waitWorkers(hosts...)
	c.waitAutoscaler(rayv1.ReasonAutoscaling)
	c.waitReady()
}
