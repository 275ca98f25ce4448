package e2e

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// driver is testdata/driver.py, running in a head Pod. One serves a whole test, since a Ray driver
// takes seconds to start.
type driver struct {
	s       *scene
	input   io.WriteCloser
	replies <-chan string
}

type request map[string]any

func (c cluster) startDriver() driver {
	c.s.Helper()
	command := exec.CommandContext(c.s.Context(), "kubectl", "--namespace", c.s.namespace,
		"exec", "-i", c.head(), "-c", "ray", "--", "python", "-c", c.s.read("testdata/driver.py"))
	input, err := command.StdinPipe()
	c.s.must(err)
	output, err := command.StdoutPipe()
	c.s.must(err)
	var stderr strings.Builder
	command.Stderr = &stderr
	c.s.must(command.Start())
	// There is room for a reply that came too late, and for the message that the driver has ended.
	replies := make(chan string, 2)
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if reply, found := strings.CutPrefix(lines.Text(), "reply: "); found {
				replies <- reply
			}
		}
		err := command.Wait()
		replies <- fmt.Sprintf("the driver ended: %v\n%s", err, &stderr)
	}()
	return driver{c.s, input, replies}
}

func (d driver) call(r request) (hosts []string) {
	d.s.Helper()
	if err := json.NewEncoder(d.input).Encode(r); err != nil {
		d.s.Error(err)
	}
	var reply struct {
		Hosts []string
		Error string
	}
	select {
	case text := <-d.replies:
		if json.Unmarshal([]byte(text), &reply) != nil {
			reply.Error = text
		}
	case <-time.After(*patience):
		reply.Error = "no reply after " + patience.String()
	}
	if reply.Error != "" {
		d.s.Fatalf("%v: %s", r, reply.Error)
	}
	return reply.Hosts
}

// work is tasks, an actor or a placement group. It holds its resources until it is ended.
type work struct {
	d    driver
	name string
}

func (d driver) start(r request) work {
	d.s.Helper()
	w := work{d, rand.Text()}
	r["name"] = w.name
	d.call(r)
	return w
}

// oneCPU holds a task's options.
const oneCPU inline = "{num_cpus: 1}"

func (d driver) tasks(count int, options inline) work {
	d.s.Helper()
	return d.start(request{"verb": "tasks", "count": count, "options": options})
}

// underTasks runs a step while tasks that Ray may not retry keep so many CPUs busy. None of them may be lost, and
// afterwards one has to run on each worker.
func (d driver) underTasks(c cluster, cpus int, name string, do func()) {
	d.s.Helper()
	d.s.step(name, func() {
		w := d.start(request{"verb": "stream", "count": cpus})
		w.waitHosts()
		do()
		d.s.eventually(func() error {
			ranOn, workers := distinct(w.do("hosts")), names(c.workers())
			return failIf(!sets.New(ranOn...).HasAll(workers...), "tasks ran on %q, but the workers are %q", ranOn, workers)
		})
		w.release()
		d.s.Logf("%s: %d tasks ran, and none was lost", name, len(w.do("hosts")))
	})
}

func (d driver) actor() work {
	d.s.Helper()
	return d.start(request{"verb": "actor"})
}

func (d driver) placementGroup(strategy string, cpus int) work {
	d.s.Helper()
	return d.start(request{"verb": "group", "strategy": strategy, "count": cpus})
}

func (d driver) requestCPUs(count int) {
	d.s.Helper()
	d.call(request{"verb": "request", "count": count})
}

// grow proves that a cluster of one-CPU workers scales: all its work holds on, so a task needs a new one.
func (d driver) grow() {
	d.s.Helper()
	d.tasks(1, oneCPU).waitHosts()
}

func (w work) do(verb string) []string {
	w.d.s.Helper()
	return w.d.call(request{"verb": verb, "name": w.name})
}

// waitHosts waits until all of the work is placed, and returns the Pod of each part.
func (w work) waitHosts() (hosts []string) {
	w.d.s.Helper()
	w.d.s.eventually(func() error {
		hosts = w.do("hosts")
		return failIf(len(hosts) == 0, "the work %s still waits", w.name)
	})
	return hosts
}

// finish lets tasks return. Their results stay needed.
func (w work) finish() { w.d.s.Helper(); w.do("finish") }

// release ends the work, and fails if a task or its result was lost.
func (w work) release() { w.d.s.Helper(); w.do("release") }

// cancel withdraws tasks that wait.
func (w work) cancel() { w.d.s.Helper(); w.do("cancel") }

// end makes the driver exit.
func (d driver) end() { d.s.Helper(); d.s.must(d.input.Close()) }
