package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/test/browser"
)

// promisedLoss is the most of a log that a Pod may lose when it is killed.
const promisedLoss = 30 * time.Second

// Each store shows the same on each version of Ray. Ray 2.54 has a token.
func TestHistoryInEachStore(t *testing.T) {
	for store, prepare := range map[string]func(*testing.T) *scene{"volume": fullAlone, "s3": historyInS3} {
		for _, version := range []string{oldRay, newRay} {
			t.Run(store+"-"+version, func(t *testing.T) {
				s := prepare(t)
				dashboard, details := s.readsFailedJob(version)
				s.step("the dashboard in a browser", func() { s.walksThrough(dashboard, details) })
				s.readsKilledPods(version)
			})
		}
	}
}

// historyInS3 installs an operator and a server for one namespace, with SeaweedFS as the store.
func historyInS3(t *testing.T) *scene {
	s := soleInstall(t)
	s.installOwnServer(s.startS3())
	return s
}

// startS3 returns the chart's values under server that keep the history there.
func (s *scene) startS3() string {
	s.kubectl("apply", "-f", "testdata/seaweedfs.yaml")
	s.wait("condition=Ready", "pod/s3")
	s.feed("s3.bucket.create -name history\n", "exec", "-i", "s3", "--", "weed", "shell", "-master=127.0.0.1:9333")
	return fmt.Sprintf(`envFrom: [{secretRef: {name: s3}}],
		store: {url: "s3://history?region=test&endpoint=http://s3.%s.svc:8333&use_path_style=true&prefix=ray/"}`, s.namespace)
}

// installOwnServer takes the place of the shared server in this namespace.
func (s *scene) installOwnServer(ofServer string, others ...string) {
	s.Cleanup(func() {
		_, err := run(s.lasting(), "", "helm", "uninstall", "raykeeper", "--namespace", s.namespace)
		s.must(err)
	})
	for _, account := range []string{s.namespace, s.namespace + "-server"} {
		otherOperators.Store("system:serviceaccount:"+s.namespace+":"+account, true)
	}
	// The name keeps the ClusterRoles apart from those of the shared install.
	s.installOperator(fmt.Sprintf(`{fullnameOverride: %s, watchNamespace: [%[1]s], rbac: {userRoles: false},
		server: {enabled: true, %s}, %s}`, s.namespace, ofServer, strings.Join(others, ", ")))
}

// walksThrough clicks through the dashboard of the failed job of past.py.
func (s *scene) walksThrough(dashboard pastDashboard, details record.Details) {
	b := browser.Start(s, *patience)
	root, job := dashboard.url.String()+"/#/", details.Jobs[0]
	b.Open("http://localhost:"+dashboard.url.Port(), "Recent jobs", job.Driver)
	origin, err := b.Try("location.origin")
	s.must(err)
	s.equal("the origin of the pages", origin, dashboard.url.String())

	b.Open(root+"jobs", job.Submission, "FAILED", "python /code/past.py fail")
	b.ClickText("^"+job.Driver+"$", "Ray Core Overview", "Failed: 1", "the actor counts")
	b.ClickText("^Task Table$", "broken", "fine", "FINISHED")
	task := details.FailedTasks[0].ID
	b.Open(root+"jobs/"+job.Driver+"/tasks/"+task, task, "FAILED")
	b.ClickText("^stdout$", "reading shard 7")

	b.Open(root+"actors", "Counter", "DEAD")
	actor := regexp.MustCompile(`"(\w+` + job.Driver + `)": `).FindStringSubmatch(dashboard.get("/logical/actors"))[1]
	b.Open(root+"actors/"+actor, actor, "Counter")
	b.ClickText("^stdout$", "the actor counts")

	var worker *record.Pod
	for _, pod := range details.Sessions[0].Pods {
		if !pod.Head {
			worker = pod
		}
	}
	b.Open(root+"cluster", worker.Name, "ALIVE")
	node := regexp.MustCompile(`"nodeId":"(\w+)","nodeManagerAddress":"` + worker.Runs[0].IP).FindStringSubmatch(dashboard.get("/nodes"))[1]
	b.Open(root+"cluster/nodes/"+node, worker.Name, "CPU (Logic/Physic)")
	b.Open(root+"logs", worker.Runs[0].IP)
	b.ClickText(node, "raylet.out", "events/")
	b.ClickText(`^raylet\.out$`, "Setting cluster ID")

	// The pages are the cluster owner's code, and can reach nothing but their own session.
	for target, want := range map[string]string{
		"http://localhost:" + dashboard.url.Port() + "/api/jobs/": "blocked",
		"/%2e%2e%2f%2e%2e%2f" + details.ID:                        "404",
	} {
		got, err := b.Try(fmt.Sprintf(`fetch(%q, {mode: "no-cors"}).then(r => String(r.status), () => "blocked")`, target))
		s.must(err)
		s.equal("a script's request for "+target, got, want)
	}
}

// readsKilledPods kills a worker and then the head under a job, with no warning.
func (s *scene) readsKilledPods(version string) {
	s.needLab()
	j := s.applyPast("doomed", version, "hold")
	c := j.cluster()
	var worker, head string
	killed := map[string]time.Time{}
	s.step("kill the worker and the head", func() {
		j.waitFor("jsonpath={.status.jobStatus}=RUNNING")
		worker, head = c.workers()[0].Name, c.head()
		// Reading the history would make the server copy at once, so the Pod is asked.
		s.eventually(func() error {
			_, err := s.try("", "exec", worker, "-c", "ray", "--", "sh", "-c",
				fmt.Sprintf("grep -q 'task tick %d ' /tmp/ray/session_latest/logs/worker-*.out", int(promisedLoss.Seconds())))
			return err
		})
		s.kubectl("annotate", "pod", worker, "lab.raykeeper.io/oom-kill=ray")
		killed["task"] = time.Now()
		c.waitCondition(rayv1.ConditionLastPodLoss, rayv1.ReasonOutOfMemory)
		s.kubectl("delete", "pod", head, "--force", "--grace-period=0")
		killed["driver"] = time.Now()
		j.waitEnd(rayv1.ConditionFailed)
	})
	details := j.remove()
	s.step("read what they wrote", func() {
		for who, pod := range map[string]string{"task": worker, "driver": head} {
			found, _ := s.runPlugin(0, "", "job", "logs", j.name, "--grep", "^"+who+" tick")
			s.holds("the lines of the "+who, found, pod+"/")
			s.holds("the lines of the "+who, found, who+" tick 0 ")
			last, err := strconv.ParseFloat(strings.TrimSpace(found[strings.LastIndex(found, " "):]), 64)
			s.must(err)
			s.Logf("the %s lost the last %.1f s of its log", who, killed[who].Sub(time.UnixMilli(int64(last*1000))).Seconds())
		}
		s.equal("the result of the head's session", []any{details.Sessions[0].Result, details.Sessions[0].Reason},
			[]any{record.Failed, rayv1.ReasonHeadLost})
		s.holds("the shortfalls", strings.Join(details.Shortfalls, "\n"), "had no last copy, so their logs may lack")
		s.runPlugin(0, "", "history", "show", j.name)
		report, _ := s.runPlugin(1, "", "doctor", "rayjob/"+j.name)
		s.holds("the doctor's report", report, "OutOfMemory in Pod "+worker)
		s.holds("the doctor's report", report, "Root cause  HeadLost")
		s.holds("the dashboard", s.openPastDashboard("rayjob/"+j.name).get("/api/jobs/"), `"status":"RUNNING"`)
	})
}
