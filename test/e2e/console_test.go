package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/gorilla/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/test/browser"
)

// console is a browser in which a member of the test's namespace has signed in.
type console struct {
	*browser.Tab
	s *scene
	// root is the console's address, and api one of the same server that needs no name or certificate.
	root, api, token string
	options          []chromedp.ExecAllocatorOption
}

// firstLine starts a program that runs until the test ends, and returns the first line that it prints.
func (s *scene) firstLine(program string, arguments ...string) string {
	s.Helper()
	ctx, stop := context.WithCancel(s.Context())
	command := exec.CommandContext(ctx, program, arguments...)
	stdout, err := command.StdoutPipe()
	s.must(err)
	s.must(command.Start())
	s.Cleanup(func() { stop(); _ = command.Wait() })
	lines := bufio.NewReader(stdout)
	line, err := lines.ReadString('\n')
	s.must(err)
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	return strings.TrimSpace(line)
}

// member returns the token of an account that has one of Kubernetes' own roles in the namespace, and no other right.
func (s *scene) member(role string) string {
	s.Helper()
	s.kubectl("create", "serviceaccount", role)
	s.kubectl("create", "rolebinding", role, "--clusterrole", role, "--serviceaccount", s.namespace+":"+role)
	return strings.TrimSpace(s.kubectl("create", "token", role))
}

// forwardServer returns the address of the raykeeper-server of a namespace, through kubectl.
func (s *scene) forwardServer(namespace string) string {
	s.Helper()
	service := s.kubectl("get", "services", "--namespace", namespace, "-l", serverLabel, "-o", "name")
	line := s.firstLine("kubectl", "port-forward", "--namespace", namespace, strings.TrimSpace(service), ":8888")
	return "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
}

func (c console) signIn() {
	c.s.Helper()
	c.Open(c.root+"/", "Sign in")
	c.Fill("Kubernetes token", c.token)
	c.Press("Sign in with the token", "Needs attention")
}

func (c console) visit(section, name string, phrases ...string) {
	c.s.Helper()
	c.Open(fmt.Sprintf("%s/%s/%s/%s", c.root, section, c.s.namespace, name), phrases...)
}

// downloads checks the file behind the log's button.
func (c console) downloads(phrase string) {
	c.s.Helper()
	c.Is(fmt.Sprintf(`fetch(document.querySelector("[download]").href).then(async reply =>
		reply.headers.get("Content-Disposition").startsWith("attachment") && (await reply.text()).includes(%q))`, phrase), "true")
}

// followsTicks waits for a line of past.py that is printed later than any that the log shows now.
func (c console) followsTicks(who string) {
	c.s.Helper()
	c.Shows(who + " tick 0 at")
	latest := c.Value(fmt.Sprintf(`+[...document.body.innerText.matchAll(/%s tick (\d+)/g)].at(-1)[1] + 2`, who))
	c.Shows(who + " tick " + latest + " at")
}

// opensDashboard checks that Ray's pages work, in an origin from which the console cannot be reached.
func (c console) opensDashboard(phrases ...string) {
	c.s.Helper()
	dashboard := c.PressForTab("Ray dashboard", phrases...)
	defer dashboard.Close()
	dashboard.Is(`/^ray-[0-9a-f]{20}\./.test(location.hostname) && !window.opener && !document.cookie`, "true")
	const reach = `fetch(%q, {mode: "no-cors", credentials: "include"}).then(() => "reached", () => "blocked")`
	dashboard.Is(fmt.Sprintf(reach, c.root), "blocked")
	dashboard.Is(`fetch("/api/jobs/", {method: "POST", body: "{}"}).then(reply => reply.status)`, "405")
	dashboard.Is(`fetch("/api/jobs/", {credentials: "omit"}).then(reply => reply.status)`, "401")
}

// walksThrough does all that the pages of a cluster, a job and a schedule offer.
func (c console) walksThrough(version string) {
	s, shared := c.s, cluster{c.s, "shared"}
	s.applyObject("RayCluster", metav1.ObjectMeta{Name: shared.name, Annotations: map[string]string{rayv1.AnnotationMaxJobs: "1"}},
		s.pastSpec(version, "").RayClusterSpec)
	shared.waitReady()
	c.Tab = browser.Start(s, *patience, c.options...).Strict()
	c.signIn()
	c.Shows("Idle clusters", "shared "+s.namespace, "0 of")

	s.step("a job from the form, and its logs", func() {
		c.Press("New job", "Entrypoint")
		c.Fill("Name", "held", "Entrypoint", "python /code/past.py hold", "Existing cluster", shared.name)
		c.Press("Create job", "Created job held")
		c.followsTicks("driver")
		c.downloads("driver tick 1 at")
		c.Fill("Whose log", "workers")
		c.followsTicks("task")
		c.Fill("Search the log", `/tick [01] at/`)
		c.Shows("2 matching lines", "-worker-", "Queued", "Starting", "Running")
		c.downloads("task tick 2 at")
	})
	s.step("Ray's dashboard, and its Jobs API", func() {
		c.opensDashboard("past.py hold", "RUNNING", "driver tick 0")
		c.followsThroughTheAPI(shared, job{s, "held"})
	})
	s.step("a schedule, whose job queues", func() {
		template := rayv1.RayJobSpec{
			SubmissionMode: rayv1.HTTPMode, Entrypoint: "python /code/past.py fail", ClusterSelector: shared.selector(),
		}
		s.applySpec("RayCronJob", "yearly", rayv1.RayCronJobSpec{Schedule: "0 0 1 7 *", JobTemplate: template})
		c.visit("schedules", "yearly", "Scheduled", "Jul 1 00:00 UTC", "It has not run yet")
		c.Press("Suspend", "Nothing is due")
		c.Press("Resume", "Jul 1 00:00 UTC")
		c.Press("Run now", "Created job yearly-", "Queued", "Waiting:")
		c.visit("clusters", shared.name, "Queued #1", "held Running", "1 reserved", "1 ready", "1 job at a time")
		c.Press("Suspend", "in use by RayJob held")
		c.Press("Delete", "RayJob held, which is running", "which is queued", "job held-", "the head and 1 worker")
		c.Press("Cancel", "!This ends")
	})
	s.step("stop, rerun, and a failure with its cause", func() {
		c.visit("jobs", "held", "Running")
		c.Press("Stop", "its run of python /code/past.py hold")
		c.Press("Stop job", "Stopped", "Rerun", "This is the end")
		c.visit("schedules", "yearly", "Failed")
		c.Press(c.Value(`document.querySelector("tbody .name").innerText`), "AppFailed", "Evidence", "ValueError: bad shard 7", "Fix")
		c.Press("Delete", "Delete job yearly-")
		c.Press("Delete job", "Deleted job", "past", "held Stopped")
		c.visit("jobs", "held", "Stopped")
		c.Press("Rerun", "Created job held-rerun-", "driver tick 0")
		c.Press("Clone and edit", "Clone job held-rerun-")
		c.Replace("Manifest, in YAML", "past.py hold", "past.py succeed")
		c.Press("Create", "past.py succeed", "Queued")
		s.kubectl("delete", "rayjobs", "--all")
	})
	s.step("edit, scale, suspend, resume and delete", func() {
		c.visit("clusters", shared.name, "Ready")
		c.Press("Edit", "Review the change")
		c.Replace("Manifest, in YAML", `num-cpus: "1"`, `num-cpus: "2"`)
		c.Press("Review the change", "new Pods only")
		c.Press("Apply", "Rollout", "Outdated", "rayStartParams")
		c.Press("Scale", "It has 1 replica now")
		c.Fill("Replicas", "0")
		c.Press("Scale", "replicas from 1 to 0", "0 of 0", "!-worker-")
		c.Press("Events", "DeletedWorkerPod", "Conditions")
		c.Press("YAML", "kind: RayCluster", "observedGeneration")
		c.Press("Suspend", "This ends")
		c.Press("Suspend cluster", "The cluster has no Pods")
		c.Press("Resume", "Resumed cluster shared", "-head-")
		c.visit("clusters", shared.name, "Earlier sessions")
		c.Press("Delete", "This ends")
		c.Press("Delete cluster", "No clusters yet")
	})
	s.step("what is left of it", func() {
		c.visit("schedules", "yearly", "past")
		c.Press(c.Value(`document.querySelector("tbody .name").innerText`), "from the history", "task broken failed", "This is the end")
		c.Fill("Whose log", "workers")
		c.Shows("reading shard 7", "!in <module>", "!task tick")
		c.downloads("reading shard 7")
		c.opensDashboard("Recent jobs", "past.py fail")
		c.visit("clusters", shared.name, "from the history", "Pods")
	})
}

// followsThroughTheAPI reads a job, and follows its log, as a client of KubeRay's API server would.
func (c console) followsThroughTheAPI(shared cluster, j job) {
	s, header := c.s, http.Header{"Authorization": {"Bearer " + c.token}}
	if rayspec.WantsToken(new(shared.get().Spec)) {
		token, _ := s.runPlugin(0, "", "get", "token", shared.name)
		header.Set("X-Ray-Authorization", "Bearer "+strings.TrimSpace(token))
	}
	const route = "/api/v1/namespaces/%s/services/%s-head-svc:dashboard/proxy/api/jobs/"
	address, err := url.Parse(c.api + fmt.Sprintf(route, s.namespace, shared.name))
	s.must(err)
	submit, err := http.NewRequestWithContext(s.Context(), http.MethodPost, address.String(), strings.NewReader(`{"entrypoint": "true"}`))
	s.must(err)
	submit.Header = header
	reply, err := http.DefaultClient.Do(submit)
	s.must(err)
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	s.holds("the reply to a submission", string(body), "submission_id")

	address.Scheme = "ws"
	log, upgraded, err := websocket.DefaultDialer.DialContext(s.Context(), address.JoinPath(j.status().JobID, "logs/tail").String(), header)
	s.must(err)
	defer upgraded.Body.Close()
	defer log.Close()
	for seen := ""; !strings.Contains(seen, "driver tick 1 at"); {
		_, more, err := log.ReadMessage()
		s.must(err)
		seen += string(more)
	}
}

func TestConsole(t *testing.T) {
	s := quick(t)
	s.needHistory()
	address := s.forwardServer(operator.namespace)
	console{s: s, root: address, api: address, token: s.member("edit")}.walksThrough(oldRay)
}
