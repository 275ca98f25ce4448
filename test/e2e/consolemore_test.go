package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/test/browser"
)

// The server has only Roles here, Ray wants a token, and Traefik serves the chart's Ingress.
func TestConsoleBehindAnIngress(t *testing.T) {
	const host, address = "ray.example.test", "127.0.0.1:9443"
	s := soleInstall(t)
	s.needLab()
	s.installOwnServer(fmt.Sprintf(`ingress: {enabled: true, host: %s, dashboardDomain: %[1]s, annotations:
		{traefik.ingress.kubernetes.io/router.tls: "true"}}`, host))
	traefik := exec.CommandContext(s.Context(), "traefik", "--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
		"--entryPoints.secure.address="+address, "--providers.kubernetesIngress.namespaces="+s.namespace)
	s.must(traefik.Start())
	s.Cleanup(func() { _ = traefik.Wait() }) // The end of the test kills it.
	console{
		s: s, root: "https://" + host, api: s.forwardServer(s.namespace), token: s.member("edit"),
		options: []chromedp.ExecAllocatorOption{chromedp.Flag("host-resolver-rules", fmt.Sprintf("MAP *%s %s", host, address))},
	}.walksThrough(newRay)
}

// localConsole runs the command console, with the test's own kubeconfig.
func (s *scene) localConsole() console {
	s.Helper()
	s.needCommandLine()
	link := s.firstLine("raykeeper", "console", "--no-browser")
	return console{Tab: browser.Start(s, *patience).Strict(), s: s, root: strings.TrimSuffix(link, "/")}
}

func TestConsoleSteersAnUpgrade(t *testing.T) {
	s := fullAlone(t)
	s.needLab()
	s.startGateway()
	r := s.applyService(oldRay, append(autoscaled(native), incremental(25, 3), guarded)...)
	r.url = "http://" + gatewayAddress + "/"
	r.waitAnswers()
	r.holdAt("50")
	old, c := r.active(), s.localConsole()
	c.visit("services", r.name, old.name+" Active 100%", "Greeter HEALTHY 1 of 1", "since its Pods started", "!Promote")
	c.Shows("% 0% 0 failed of")
	c.opensDashboard("Serve Deployments", "Greeter")

	var next cluster
	r.underLoad("pause, abort, retry and promote", func(l *load) {
		l.ease(func() {
			r.edit(version("good", "greeting: welcome")...)
			next = r.waitPending()
			c.Press("Pause", "is paused", "UpgradePaused", "Applications on "+next.name)
			c.Press("Promote", "goes on to its hold at 50%")
			c.Press("Promote", "UpgradeHeld", old.name+" Active 50%", next.name+" New 50%", "% 0% 0 failed of the last")
			c.Press("Abort", "cluster "+next.name+", which has 50% of the traffic")
			c.Press("Abort upgrade", "UpgradeAborted", old.name+" Active 100%")
			s.wait("delete", "raycluster/"+next.name)
			c.Press("Retry the upgrade", "UpgradeHeld")
			next = r.waitPending()
			c.Press("Promote", "cluster "+old.name+", after its requests have finished")
			c.Press("Promote", next.name+" Active 100%")
			r.waitOnly(next)
		})
	})
	c.Press("Delete", "application greeter", "cluster "+next.name)
	c.Press("Delete service", "No services yet")
}

func TestConsoleOnThisMachine(t *testing.T) {
	s := full(t)
	spec := s.pastSpec(oldRay, "fail")
	spec.BackoffLimit = new(int32(1))
	s.applySpec("RayJob", "twice", spec)
	c := s.localConsole()
	s.step("two attempts, each on a cluster of its own", func() {
		c.visit("jobs", "twice", "Attempt 1: Running", "Attempt 2: Running", "AppFailed", "2 of 2")
		s.waitGone("rayclusters")
		c.visit("jobs", "twice", "This is the log from record")
		c.Fill("Whose log", "1")
		c.Shows("bad shard 7", "This is the end")
		c.opensDashboard("past.py fail", "FAILED")
		c.Open(c.root+"/jobs?namespace="+s.namespace, "twice Failed")
		s.kubectl("delete", "rayjob", "twice")
		c.Shows("twice past Failed")
	})
	s.step("the autoscaler's decisions", func() {
		scaled := s.applyAutoscaled(native, oldRay)
		scaled.drive().grow()
		c.visit("clusters", scaled.name, "The autoscaler's decisions", "Added 1 to", "1 ready", "in demand")
	})
	s.step("a job from the command line runs again", func() {
		shared := s.applyShared()
		s.runPlugin(0, shared.interactiveJob("typed"), "job", "submit", "-f", "-", "--", "echo", "once more")
		job{s, "typed"}.waitSucceeded()
		c.visit("jobs", "typed", "Succeeded")
		c.Press("Rerun", "Created job typed-rerun-")
		c.Shows("Succeeded", "once more")
	})
}

func TestConsoleForAReaderOfLogs(t *testing.T) {
	s := full(t)
	j := s.applyPast("held", oldRay, "hold")
	j.waitNotReady(rayv1.ReasonJobRunning, "")
	c := console{Tab: browser.Start(s, *patience).Strict(), s: s, root: s.forwardServer(operator.namespace), token: s.member("view")}
	c.signIn()
	c.visit("jobs", j.name, "Running", "driver tick 0", "!Stop")
	c.Fill("Whose log", "workers")
	c.Shows("task tick 0", "as far as the history has come")
	c.visit("clusters", j.cluster().name, "Ray's demand is not known", "portforward")
	c.PressForTab("Ray dashboard", "You may not see this")
}
