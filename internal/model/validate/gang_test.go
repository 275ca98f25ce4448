package validate

import (
	"testing"

	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

func TestGangLabels(t *testing.T) {
	const wish, atWish = "ray.io/gang-scheduling-enabled: ", "metadata.labels[ray.io/gang-scheduling-enabled]"
	taskGroups := annotation.Path(gang.AnnotationTaskGroups).String()
	at := func(key string) string { return "metadata.labels[" + key + "]" }
	for _, test := range []struct{ scheduler, labels, annotations, spec, pod, refused, warned string }{
		{pod: "schedulerName: mine"},
		{labels: wish + "'true'", warned: atWish},
		{labels: wish + "'false'"},
		{labels: "volcano.sh/network-topology-mode: firm", warned: at(gang.LabelTopologyMode)},
		{labels: "ray.io/scheduler-name: volcano", warned: at("ray.io/scheduler-name")},
		{labels: "kai.scheduler/queue: q", warned: at(gang.LabelKAIQueue)},
		{labels: "kai.scheduler/queue: q", pod: "schedulerName: kai-scheduler"},

		{scheduler: gang.Volcano, labels: "volcano.sh/queue-name: q, ray.io/scheduler-name: volcano, " + wish + "'true'"},
		{scheduler: gang.Volcano, labels: wish + "'false'", warned: atWish},
		{scheduler: gang.Volcano, labels: "yunikorn.apache.org/queue: q", warned: at(gang.LabelYuniKornQueue)},
		{scheduler: gang.Volcano, pod: "schedulerName: mine", warned: atHead + "template.spec.schedulerName"},
		{scheduler: gang.Volcano, labels: "volcano.sh/network-topology-mode: firm", refused: at(gang.LabelTopologyMode)},
		{scheduler: gang.Volcano, labels: gang.LabelTopologyTier + ": '1'", warned: at(gang.LabelTopologyTier)},
		{scheduler: gang.Volcano, labels: "volcano.sh/network-topology-mode: hard, " + gang.LabelTopologyTier + ": one",
			refused: at(gang.LabelTopologyTier)},

		{scheduler: gang.YuniKorn, labels: wish + "'true'", warned: atWish},
		{scheduler: gang.YuniKorn, labels: wish + "'true', yunikorn.apache.org/app-id: a"},
		{scheduler: gang.YuniKorn, annotations: gang.AnnotationTaskGroups + ": '{'", refused: taskGroups},
		{scheduler: gang.YuniKorn, annotations: gang.AnnotationTaskGroups + ": '[{}]'", refused: taskGroups},
		{scheduler: gang.KAI, labels: "kai.scheduler/queue: q, ray.io/priority-class-name: high"},
		{scheduler: gang.Plugins, labels: wish + "'false'", warned: atWish},

		{scheduler: gang.Kubernetes, labels: wish + "'true'"},
		{scheduler: gang.Kubernetes, pod: "schedulerName: mine"},
		{scheduler: gang.Kubernetes, labels: wish + "'yes'", warned: atWish},
		{scheduler: gang.Kubernetes, labels: wish + "'true'", spec: "enableInTreeAutoscaling: true", warned: atWish},
	} {
		o := desired.Options{BatchScheduler: test.scheduler}
		if test.scheduler == gang.Kubernetes {
			o = desired.Options{Gates: featuregate.Set{featuregate.Workloads: true}}
		}
		meta := "labels: {" + test.labels + "}, annotations: {" + test.annotations + "}"
		c := manifest{meta: meta, spec: test.spec, pod: test.pod}.cluster(t)
		expect(t, test, ClusterUnder(c, o), test.refused)
		expectNotes(t, test, GangWarnings(c, o), test.warned)
	}
}
