package validate

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

func TestAnnotationsOnChanges(t *testing.T) {
	with := func(pairs string) manifest {
		return manifest{meta: "annotations: {" + strings.ReplaceAll(pairs, "@", "raykeeper.io/") + "}"}
	}
	at := func(name string) string { return "metadata.annotations[raykeeper.io/" + name + "]" }
	recreated := with("@update: rolling")
	recreated.spec = "upgradeStrategy: {type: Recreate}"
	expectEach(t, map[manifest]string{
		with("@update: rolling, @max-surge: 50%, @max-unavailable: '2', @drain-timeout: 90m"): "",
		with("@protect: busy, @idle-timeout: 2h, @idle-action: delete"):                       "",
		with("@update: manual, @protect: none, @idle-timeout: never"):                         "",
		with("@max-surge: '0', @max-unavailable: 10%"):                                        "",

		with("@update: Rolling"):       at("update"),
		with("@max-surge: '-1'"):       at("max-surge"),
		with("@max-surge: 150%"):       at("max-surge"),
		with("@max-unavailable: '.5'"): at("max-unavailable"),
		with("@max-surge: 0%"):         at("max-surge"),
		with("@drain-timeout: '0'"):    at("drain-timeout"),
		with("@idle-timeout: 2d"):      at("idle-timeout"),
		with("@idle-action: stop"):     at("idle-action"),
		with("@protect: 'true'"):       at("protect"),
		recreated:                      at("update"),
	})
}

func TestHookThatStopsRayBeforeTheDrain(t *testing.T) {
	const hook = atGroup + "template.spec.containers[0].lifecycle.preStop"
	for script, want := range map[string]string{"ray stop": "", "sync": "", "sync; ray stop": hook} {
		c := manifest{}.cluster(t)
		c.Spec.WorkerGroupSpecs[0].Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{
			PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", script}}},
		}
		expectNotes(t, script, Warnings(c), want)
	}
}

func TestChangesWithoutADashboard(t *testing.T) {
	for annotation, want := range map[string]string{
		"update: manual": "", "update: rolling": atHead + "rayStartParams.include-dashboard",
		"idle-timeout: never": "", "idle-timeout: 1h": atHead + "rayStartParams.include-dashboard",
	} {
		m := manifest{meta: "annotations: {raykeeper.io/" + annotation + "}", head: "rayStartParams: {include-dashboard: 'false'}"}
		expectNotes(t, m, Warnings(m.cluster(t)), want)
	}
}

func TestRollingUpdateThatKueueForestalls(t *testing.T) {
	for elastic, want := range map[string]string{"true": "", "": "metadata.annotations[" + rayv1.AnnotationUpdate + "]"} {
		c := manifest{}.cluster(t)
		c.Labels = map[string]string{rayspec.KueueQueueLabel: "ray"}
		c.Annotations = map[string]string{rayv1.AnnotationUpdate: rayv1.UpdateRolling, rayspec.KueueElasticAnnotation: elastic}
		expectNotes(t, "elastic: "+elastic, Warnings(c), want)
	}
}
