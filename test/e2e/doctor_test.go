package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
)

func (s *scene) needCommandLine() {
	s.Helper()
	if _, err := exec.LookPath("raykeeper"); err != nil {
		s.Skip("it needs raykeeper on PATH")
	}
}

// doctor returns what the command prints, and its exit status.
func (s *scene) doctor(arguments ...string) (string, int) {
	s.Helper()
	s.needCommandLine()
	output, err := run(s.Context(), "", "raykeeper", append([]string{"doctor", "--namespace", s.namespace}, arguments...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return output, 1
	}
	s.must(err)
	return output, 0
}

func (s *scene) waitDoctor(check func(doctor.Report) error) {
	s.Helper()
	s.eventually(func() error {
		var report doctor.Report
		output, status := s.doctor("-o", "json")
		s.must(json.Unmarshal([]byte(output), &report))
		s.equal("the exit status is 1", status == 1, report.Faulty())
		if err := check(report); err != nil {
			return fmt.Errorf("%w, got %s", err, output)
		}
		return nil
	})
	screen, _ := s.doctor()
	s.Log("\n" + screen)
	for line := range strings.Lines(screen) {
		if utf8.RuneCountInString(strings.TrimSuffix(line, "\n")) > 100 && !strings.Contains(line, "Pod ") {
			s.Errorf("a line is too wide: %s", line)
		}
	}
}

// doctorFinds waits for a finding that has these phrases in its message or evidence.
func (s *scene) doctorFinds(severity doctor.Severity, reason string, phrases ...string) (found doctor.Finding) {
	s.Helper()
	s.waitDoctor(func(report doctor.Report) error {
		for _, found = range report.Findings {
			lacks := func(phrase string) bool { return !strings.Contains(fmt.Sprint(found.Message, found.Evidence), phrase) }
			if found.Severity == severity && found.Reason == reason && found.Fix != "" && !slices.ContainsFunc(phrases, lacks) {
				return nil
			}
		}
		return fmt.Errorf("want the %s %s with %q and a fix", severity, reason, phrases)
	})
	return found
}

func (s *scene) doctorFindsNothing() {
	s.Helper()
	s.waitDoctor(func(report doctor.Report) error {
		if len(report.Findings)+len(report.Unchecked) > 0 || len(report.Objects) != 1 || report.Objects[0].Health != doctor.Healthy {
			return errors.New("want one healthy tree, fully checked, and no finding")
		}
		return nil
	})
}

func TestDoctorOnOneHead(t *testing.T) {
	s := quick(t)
	s.expectRefusals()
	// The older Ray starts sooner.
	resources := set("/spec/headGroupSpec/rayStartParams/resources", `{"widget": 1, "gadget": 2}`)
	c := s.applyCluster(example, append(onRay(oldRay), set(replicas, 0), resources)...)
	s.step("JSON in rayStartParams reaches Ray", c.hasWidgetsAndGadgets)
	sound := edit{Op: "replace", Path: firstGroup, Value: c.get().Spec.WorkerGroupSpecs[0]}
	s.step("healthy", s.doctorFindsNothing)
	s.step("unschedulable", func() {
		c.edit(set(workerPod+"/nodeSelector", inline(`{accelerator: h100}`)), set(firstGroup+"/maxReplicas", 4), set(replicas, 4))
		s.doctorFinds(doctor.Fault, rayv1.ReasonUnschedulable, "and 3 more", "accelerator=h100")
		c.edit(sound)
		c.waitWorkerCount(0)
	})
	s.step("image pull", func() {
		c.edit(set(workerRay+"/image", "registry.invalid/ray:1"), set(replicas, 1))
		s.doctorFinds(doctor.Fault, rayv1.ReasonImagePullFailed, "registry.invalid/ray:1")
		c.edit(sound)
		c.waitWorkerCount(0)
	})
	s.step("versions differ", func() {
		c.edit(set(workerRay+"/image", "rayproject/ray:"+newRay), set(workerPod+"/terminationGracePeriodSeconds", 1), set(replicas, 1))
		s.doctorFinds(doctor.Fault, rayv1.ReasonVersionMismatch, oldRay, newRay)
		c.edit(sound)
		c.waitWorkerCount(0)
	})
	s.step("quota", func() {
		s.kubectl("create", "quota", "few-pods", "--hard=pods=1")
		s.wait("jsonpath={.status.used.pods}=1", "quota/few-pods")
		c.edit(set(replicas, 1))
		s.doctorFinds(doctor.Fault, rayv1.ReasonQuotaExceeded, "few-pods has used pods 1 of 1")
		c.edit(sound)
	})
	s.step("healthy again", s.doctorFindsNothing)
}

func TestDoctorOnService(t *testing.T) {
	s := full(t)
	s.needLab()
	s.needCommandLine()
	// The replica runs on the head, since the worker offers no CPU.
	r := s.applyService(oldRay, inCluster(set("/spec/headGroupSpec/rayStartParams/num-cpus", "1"), set(workerParams+"/num-cpus", "0"))...)
	c := r.active()
	s.step("a worker with no replica is healthy", func() {
		c.waitReady()
		s.doctorFindsNothing()
		screen, _ := s.doctor("rayservice/" + r.name)
		s.holds("the screen", screen, "holds no Serve replica")
	})
	// A finalizer counts as stuck only after a while, which the next steps fill.
	held := s.applyCluster(example, named("held"), set("/spec/suspend", true), set("/metadata/finalizers", []string{"example.com/backup"}))
	s.kubectl("delete", "raycluster", held.name, "--wait=false")
	//nolint:errcheck // It is gone if the test passed.
	defer s.try("", "patch", "raycluster", held.name, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	s.step("demand that no group fits", func() {
		r.edit(greeter("ray_actor_options: {num_gpus: 1}"))
		s.doctorFinds(doctor.Fault, rayv1.ReasonDemandInfeasible, "GPU 1", "ray status")
	})
	s.step("a failed application", func() {
		r.edit(set("/spec/serveConfigV2", `applications: [{name: greeter, import_path: "greter:app"}]`))
		s.doctorFinds(doctor.Fault, rayv1.ReasonServeFailed, "No module named 'greter'")
	})
	s.step("out of memory", func() {
		s.kubectl("annotate", "pod", c.workers()[0].Name, "lab.raykeeper.io/oom-kill=ray")
		s.doctorFinds(doctor.Fault, rayv1.ReasonOutOfMemory, "memory limit is 2Gi")
	})
	s.step("a stuck finalizer", func() {
		s.follow(s.doctorFinds(doctor.Fault, doctor.ReasonStuckFinalizer, "example.com/backup"))
		s.wait("delete", "raycluster/"+held.name)
	})
}

// follow runs the commands of a fix.
func (s *scene) follow(f doctor.Finding) {
	s.Helper()
	_, err := run(s.Context(), "", "sh", "-ec", strings.Join(f.Commands, "\n"))
	s.must(err)
}

// The cluster is left as KubeRay leaves one: a bare sidecar, none of our conditions, and nobody who
// mends its RoleBinding. The test stops the operator, so it runs alone.
func TestDoctorWithoutOurOperator(t *testing.T) {
	s := fullAlone(t)
	s.needLab()
	s.needCommandLine()
	c := s.applyAutoscaled(sidecarV2, oldRay, bareSidecar...)
	c.waitAutoscaler(rayv1.ReasonAutoscaling)
	c.waitReady()
	defer s.stopOperator(operator.namespace)()
	s.kubectl("patch", "raycluster", c.name, "--subresource=status", "--type=merge", "-p", `{"status": {"conditions": null}}`)
	s.step("the token fault, before it strikes", func() { s.doctorFinds(doctor.Warning, doctor.ReasonTokenFault, oldRay) })
	s.step("a RoleBinding for the wrong account", func() {
		s.kubectl("patch", "rolebinding", c.name, "--type=json", "-p", s.patch([]edit{set("/subjects/0/name", "old-cluster")}))
		s.follow(s.doctorFinds(doctor.Fault, doctor.ReasonWrongAccount, "old-cluster", "may not get pods", "403"))
		s.kubectl("auth", "can-i", "list", "pods", "--as", "system:serviceaccount:"+s.namespace+":"+c.name)
	})
	s.step("the token fault strikes", func() {
		c.rotateToken()
		s.doctorFinds(doctor.Fault, doctor.ReasonTokenFault, "401")
	})
}
