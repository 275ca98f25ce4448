package e2e

import (
	"errors"
	"os/exec"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestIdleClusterSleepsAndWakes(t *testing.T) {
	for _, version := range []string{oldRay, newRay} {
		t.Run(version, func(t *testing.T) {
			s := fullAlone(t)
			edits := append(onRay(version), set(replicas, 1), annotated(rayv1.AnnotationIdleTimeout, "1h"))
			if version == newRay {
				edits = append(edits, withToken)
			}
			c := s.applyCluster(example, edits...)
			c.waitReady()
			c.waitCondition(rayv1.ConditionIdle, rayv1.ReasonNoActivity)
			for kind, phrase := range map[string]string{"actor": "an actor", "application": "a Serve application"} {
				s.step(phrase+" is activity", func() {
					_, err := c.python("testdata/leave.py", kind, "start")
					s.must(err)
					c.waitCondition(rayv1.ConditionIdle, rayv1.ReasonActive, phrase)
					_, err = c.python("testdata/leave.py", kind, "end")
					s.must(err)
					c.waitCondition(rayv1.ConditionIdle, rayv1.ReasonNoActivity)
				})
			}
			s.step("a Ray client is activity", func() {
				const stay = "import ray, sys; ray.init('ray://127.0.0.1:10001'); sys.stdin.read()"
				client := exec.CommandContext(t.Context(), "kubectl", "-n", s.namespace, "exec", "-i", c.head(), "--", "python", "-c", stay)
				input, err := client.StdinPipe()
				s.must(errors.Join(err, client.Start()))
				c.waitCondition(rayv1.ConditionIdle, rayv1.ReasonActive, "Ray client")
				s.must(errors.Join(input.Close(), client.Wait()))
			})
			s.step("it is suspended after a warning", func() {
				c.annotate(rayv1.AnnotationIdleTimeout + "=8s")
				c.waitNotReady(rayv1.ReasonSuspended, "since it was idle")
				c.waitEvent("IdleTimeoutNear: .*")
				s.equal("spec.suspend", c.get().Spec.Suspend, (*bool)(nil))
				table, _ := s.runPlugin(0, "", "get", "clusters")
				s.holds("the table", table, "s ago")
			})
			s.step("a RayJob wakes it, and then it is deleted", func() {
				c.annotate(rayv1.AnnotationIdleAction + "=" + rayv1.IdleDelete)
				c.applyJob("morning", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: "sleep 12"}).waitSucceeded()
				s.waitGone("rayclusters")
			})
		})
	}
}
