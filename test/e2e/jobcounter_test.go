package e2e

import "fmt"

// startCounter starts a Pod that counts the runs of jobs, and outlives their heads.
func (s *scene) startCounter() {
	s.Helper()
	s.apply("testdata/counter.yaml", set("/spec/containers/0/args", []string{s.read("testdata/counter.py")}))
	s.kubectl("expose", "pod", "counter", "--port=8000")
	s.wait("condition=Ready", "pod/counter")
}

// counted is a shell command that reports one run of the job of that name.
func counted(name string) string {
	return fmt.Sprintf(`python -c "import urllib.request as r; r.urlopen('http://counter:8000/%s')"`, name)
}

// held is like counted, but ends only when the job is released.
func held(name string) string { return counted(name + "?hold") }

func (j job) release() {
	j.s.Helper()
	j.s.kubectl("exec", "counter", "--", "touch", "/tmp/"+j.name)
}

func (j job) runs() int {
	j.s.Helper()
	return countLines(j.s.kubectl("logs", "counter"), "run of "+j.name)
}

func (j job) ranOnce() {
	j.s.Helper()
	j.s.equal("runs of "+j.name, j.runs(), 1)
}

// waitRunning waits until that run has begun, and the operator has seen it.
func (j job) waitRunning(run int) {
	j.s.Helper()
	j.s.eventually(func() error {
		status := j.status()
		if status.EndTime != nil {
			j.s.Fatalf("%s has ended: %s: %s", j.name, status.Reason, status.Message)
		}
		got := j.runs()
		return failIf(got != run, "want %d runs of %s, got %d", run, j.name, got)
	})
	j.waitFor("jsonpath={.status.jobStatus}=RUNNING")
}
