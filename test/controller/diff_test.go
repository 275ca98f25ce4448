package controller

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

// noDisruption is what is seen of the effects that create and delete no Pod or cluster.
const noDisruption = "no Pod or cluster is created or deleted"

// foretell predicts an edit, makes it, and holds the prediction against the operator's requests.
// cause is a field that the most severe change must name.
func (o object) foretell(want preview.Effect, cause string, edits ...edit) preview.Outcome {
	s := o.s
	s.Helper()
	s.waitQuiet(500 * time.Millisecond)
	live := o.get()
	file := &unstructured.Unstructured{Object: map[string]any{"spec": live.Object["spec"]}}
	file.SetGroupVersionKind(o.kind)
	file.SetName(o.name)
	file.SetNamespace(s.namespace)
	now := s.config.Clock.Now()
	outcome, err := preview.Differ{Settings: s.previewSettings(), Client: admin, Now: now}.Diff(s.Context(), s.edited(file, edits))
	s.must(err)
	if outcome.Effect != want || !slices.Contains(outcome.Changes[0].Fields, cause) {
		s.Fatalf("want %s because of %s, got %+v", want, cause, outcome)
	}
	s.equal("the generation after a diff", o.get().GetGeneration(), live.GetGeneration())

	before := len(s.api.requests(succeeded))
	o.edit(edits...)
	expected := string(want)
	if want == preview.RollingUpdate {
		expected = string(preview.ReplacePods)
	}
	if slices.Contains([]preview.Effect{preview.Nothing, preview.UpdateInPlace, preview.NewPodsOnly, preview.NeedsRestart}, want) {
		expected = noDisruption
	}
	happened := func() error {
		return differ(fmt.Sprintf("what followed the prediction %+v", outcome), o.effectOf(s.api.requests(succeeded)[before:]), expected)
	}
	s.eventually(happened)
	s.waitQuiet(500 * time.Millisecond)
	s.must(happened())
	return outcome
}

func (o object) effectOf(made requests) string {
	did := func(matches filter) bool { return slices.ContainsFunc(made, matches) }
	var status struct {
		Conditions []struct {
			Reason string `json:"reason"`
		} `json:"conditions"`
	}
	o.read("status", &status)
	for _, c := range status.Conditions {
		if c.Reason == rayv1.ReasonInvalidSpec {
			return string(preview.Refused)
		}
	}
	switch created, deleted := did(creates("pods")), did(deletes("pods")); {
	case did(creates("rayclusters")):
		return string(preview.NewCluster)
	case did(deletes("rayclusters")), deleted && len(o.s.pods()) == 0:
		return string(preview.Stop)
	case created && deleted:
		return string(preview.ReplacePods)
	case created || deleted:
		return string(preview.Scale)
	}
	return noDisruption
}

// The table in internal/task/preview has the predictions for other fields.
func TestDiffForetellsClusters(t *testing.T) {
	t.Parallel()
	const group, image = "spec.workerGroupSpecs[0]", ".template.spec.containers[0].image"
	t.Run("plain", func(t *testing.T) {
		s := newScene(t)
		c := s.readyCluster()
		outcome := c.foretell(preview.Scale, group+".replicas", set(replicas, 3), set(poolRay+"/image", "ray:2"))
		scaled, newImage := outcome.Changes[0], outcome.Changes[1]
		s.equal("the first change", scaled.Message, `worker group "pool" goes from 2 to 3 Pods`)
		s.equal("its fields", scaled.Fields, []string{group + ".replicas"})
		s.equal("the second change", newImage.Effect, preview.NewPodsOnly)
		s.equal("its fields", newImage.Fields, []string{group + image})
		c.waitGroup("pool", 3)
		c.foretell(preview.UpdateInPlace, "spec.headGroupSpec.enableIngress", set(head+"/enableIngress", true))
		s.object("networking.k8s.io/v1", "Ingress", "demo-head-ingress").get()
		c.foretell(preview.ReplacePods, group+".scaleStrategy.workersToDelete", set(toDelete, []string{c.group("pool")[0].Name}))
		// The running Pods are from before the first edit, so Recreate replaces them at once.
		c.foretell(preview.ReplacePods, "spec.upgradeStrategy.type", recreate)
		c.waitReady()
		c.foretell(preview.Stop, "spec.suspend", set("/spec/suspend", true))
		c.waitNotReady(rayv1.ReasonSuspended)
		c.foretell(preview.Scale, "spec.suspend", set("/spec/suspend", false))
	})
	t.Run("another Ray", func(t *testing.T) {
		s := newScene(t)
		images := func(tag string) []edit {
			return []edit{set(headRay+"/image", "rayproject/ray:"+tag), set(poolRay+"/image", "rayproject/ray:"+tag)}
		}
		c := s.readyCluster(images("2.39.0")...)
		c.foretell(preview.NeedsRestart, "spec.headGroupSpec"+image, images("2.54.0")...)
		s.kubelet.hold("pool", unready)
		c.edit(set(replicas, 3))
		c.waitNotReady(rayv1.ReasonVersionMismatch, "has Ray 2.54.0", "which has 2.39.0", "delete it after the edit")
	})
	t.Run("inherited", func(t *testing.T) {
		s := &takeoverScene{scene: newIdleScene(t)}
		c, strayed := s.cluster("demo", recreate), s.cluster("strayed", unstartable("/spec"))
		s.worker(strayed, "renamed", "kkkkk")
		s.takeOver(func() { c.waitReady(); strayed.waitReady() })
		c.foretell(preview.ReplacePods, group+image, set(poolRay+"/image", "ray:2"))
		c.waitReady()
		strayed.foretell(preview.Scale, group+".replicas", set(replicas, 3))
		strayed.foretell(preview.Refused, "spec.rayVersion", set("/spec/rayVersion", "2.55.0"))
	})
	t.Run("inherited strays", func(t *testing.T) {
		s := &takeoverScene{scene: newIdleScene(t)}
		c := s.cluster("demo")
		s.worker(c, "renamed", "kkkkk")
		s.takeOver(c.waitReady)
		c.foretell(preview.Scale, group+image, set(poolRay+"/image", "ray:2"))
	})
}

func TestDiffForetellsServices(t *testing.T) {
	t.Parallel()
	const group = "spec.rayClusterConfig.workerGroupSpecs[0]"
	newImage := set(servicePool+"/template/spec/containers/0/image", "ray:2")
	oldImage := set(servicePool+"/template/spec/containers/0/image", "rayproject/ray:2.54.0")
	t.Run("upgrades", func(t *testing.T) {
		s := newScene(t)
		v := s.readyService()
		v.foretell(preview.UpdateInPlace, "spec.serveConfigV2", serving("v2:app"))
		v.first.waitSent("v1:app", "v2:app")
		v.foretell(preview.Scale, group+".replicas", set(servicePool+"/replicas", 2))
		s.kubelet.hold(rayv1.HeadGroupName, unready)
		v.foretell(preview.NewCluster, group+".template.spec.containers[0].image", newImage)
		v.foretell(preview.Stop, group+".template.spec.containers[0].image", oldImage)
		v.foretell(preview.Refused, "spec.serveConfigV2", set(serveConfig, "applications: ["))
	})
	t.Run("no upgrades", func(t *testing.T) {
		v := newScene(t).readyService(autoscaledService, set("/spec/upgradeStrategy/type", "None"))
		v.foretell(preview.Nothing, group+".replicas", set(servicePool+"/replicas", 4))
		v.foretell(preview.Nothing, group+".template.spec.containers[0].image", newImage)
		v.foretell(preview.Stop, "spec.suspend", set("/spec/suspend", true))
	})
}

func TestDiffForetellsJobs(t *testing.T) {
	t.Parallel()
	t.Run("job", func(t *testing.T) {
		j := newScene(t).runningJob(set("/spec/shutdownAfterJobFinishes", true), set("/spec/ttlSecondsAfterFinished", 3600))
		j.foretell(preview.NewPodsOnly, "spec.rayClusterSpec.workerGroupSpecs[0].replicas",
			set("/spec/rayClusterSpec/workerGroupSpecs/0/replicas", 3))
		j.foretell(preview.Stop, "spec.suspend", set("/spec/suspend", true))
		j.waitState(rayv1.JobDeploymentSuspended)
		j.foretell(preview.NewCluster, "spec.suspend", set("/spec/suspend", false))
		j.waitRunning()
		j.succeed()
		j.waitState(rayv1.JobDeploymentComplete)
		j.foretell(preview.Nothing, "spec.entrypoint", set("/spec/entrypoint", "python other.py"))
		j.foretell(preview.Stop, "spec.ttlSecondsAfterFinished", set("/spec/ttlSecondsAfterFinished", 0))
	})
	t.Run("cron job", func(t *testing.T) {
		s := newCronScene(t)
		s.waitNext(1)
		outcome := s.cron.foretell(preview.UpdateInPlace, "spec.schedule", set("/spec/schedule", "0 18 * * *"))
		next := s.tick(0).Add(18 * time.Hour).Format(time.RFC3339)
		s.equal("the message", outcome.Changes[0].Message, "the next RayJob is created at "+next)
		s.cron.waitCondition(rayv1.ConditionReady, "True", rayv1.ReasonScheduled, next)
	})
}
