package autoscaling

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const autoscaled = "spec: {enableInTreeAutoscaling: true}\n"

func mode(name string) string { return clustertest.Annotation(rayv1.AnnotationAutoscaler, name) }

func TestOnlyANewClusterTakesTheDefault(t *testing.T) {
	for overlay, want := range map[string]bool{
		"":                           false,
		autoscaled:                   true,
		autoscaled + mode("sidecar"): false,
		autoscaled + "status: {observedGeneration: 1}":           false,
		autoscaled + clustertest.Condition(rayv1.ConditionReady): false,
	} {
		if got := TakesNativeDefault(clustertest.Cluster(overlay).RayCluster); got != want {
			t.Errorf("%q: got %t", overlay, got)
		}
	}
}

func TestModeFollowsTheHead(t *testing.T) {
	sidecar, native := clustertest.Head(`spec: {containers: [{name: ray}, {name: autoscaler}]}`), clustertest.Head(mode("native"))
	for name, tc := range map[string]struct {
		overlay    string
		head       *corev1.Pod
		runs, next string
	}{
		"no head":                   {mode("native"), nil, "native", ""},
		"the same":                  {mode("native"), native, "native", ""},
		"to native":                 {mode("native"), sidecar, "sidecar", "native"},
		"back to the default":       {"", native, "native", "sidecar"},
		"a head without autoscaler": {mode("native"), clustertest.Head(), "native", ""},
		"a misspelt mode":           {mode("nativ"), native, "nativ", ""},
	} {
		c := clustertest.Cluster(autoscaled + tc.overlay)
		if next := FollowHead(c.RayCluster, tc.head); next != tc.next || c.Annotations[rayv1.AnnotationAutoscaler] != tc.runs {
			t.Errorf("%s: runs %q, and next %q", name, c.Annotations[rayv1.AnnotationAutoscaler], next)
		}
	}
}

func TestViewHoldsOnlyWorkersThatStay(t *testing.T) {
	c := clustertest.Cluster(`spec: {workerGroupSpecs: [{groupName: g, scaleStrategy: {workersToDelete: [named, gone, absent]}}]}`,
		clustertest.Head(), clustertest.Worker("stays"), clustertest.Worker("named"),
		clustertest.Worker("gone", clustertest.Terminating), clustertest.Worker("unsent", clustertest.Reserved))
	view := autoscaler.View{Head: c.Pods.Head()}
	AddWorkers(&view, c, pods.Moves{})
	if replicas := view.Replicas["g"]; len(replicas) != 1 || replicas[0][0].Name != "stays" {
		t.Errorf("the view has %d replicas, want only the one that stays", len(replicas))
	}
	if got := fmt.Sprint(view.GCS, " ", view.Named); got != "10.0.0.1:6379 map[named:true]" {
		t.Errorf("the GCS and the named Pods are %s", got)
	}
}

// An autoscaler that counted a replacement would take it for growth, and keep it.
func TestViewKeepsItsSizeDuringARollout(t *testing.T) {
	c := clustertest.Cluster(`spec: {workerGroupSpecs: [{groupName: g, replicas: 2}]}`,
		clustertest.Head(), clustertest.Worker("new", clustertest.Young), clustertest.Worker("a"), clustertest.Worker("b"))
	for stage, want := range map[pods.Stage]string{pods.Outgoing: "a b", pods.Draining: "new b"} {
		view := autoscaler.View{Head: c.Pods.Head()}
		AddWorkers(&view, c, pods.Moves{Leaving: map[string]pods.Stage{"a": stage, "b": pods.Outgoing}, Surge: map[string]int{"g": 1}})
		var got []string
		for _, replica := range view.Replicas["g"] {
			got = append(got, replica[0].Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("at stage %d the view has %q, want %q", stage, got, want)
		}
	}
}

func TestCondition(t *testing.T) {
	health := func(status metav1.ConditionStatus, reason string) *autoscaler.Health {
		return &autoscaler.Health{Status: status, Finding: diagnose.Finding{Reason: reason, Message: "watched"}}
	}
	fault := feature.Result{AutoscalerFault: &diagnose.Finding{Reason: "NoRole"}}
	limit := feature.Result{AutoscalerLimit: &diagnose.Finding{Reason: "NoResize"}}
	for name, tc := range map[string]struct {
		stored  string
		health  *autoscaler.Health
		result  feature.Result
		next    string
		want    string
		isEvent bool
	}{
		"no autoscaler":             {stored: "Fine", result: fault},
		"healthy":                   {health: health("True", "Fine"), want: "Fine: watched"},
		"a change of mode waits":    {health: health("True", "Fine"), next: "native", want: "Fine: the native autoscaler takes over"},
		"a fault outranks all":      {health: health("False", "Broken"), result: fault, want: "NoRole", isEvent: true},
		"a limit shows when fine":   {health: health("True", "Fine"), result: limit, want: "NoResize", isEvent: true},
		"a limit hides no fault":    {stored: "Broken", health: health("False", "Broken"), result: limit, want: "Broken"},
		"no verdict yet":            {health: health("", ""), want: rayv1.ReasonAutoscalerStarting},
		"none yet, after a restart": {stored: "Fine", health: health("", ""), want: "Fine"},
		"none yet, after a pause":   {stored: rayv1.ReasonAutoscalerPaused, health: health("", ""), want: rayv1.ReasonAutoscalerStarting},
		"paused":                    {health: Paused(clustertest.Cluster(autoscaled).RayCluster), want: rayv1.ReasonAutoscalerPaused},
	} {
		var conditions []metav1.Condition
		if tc.stored != "" {
			conditions = []metav1.Condition{{Type: rayv1.ConditionAutoscalerReady, Reason: tc.stored}}
		}
		combined := Combine(tc.health, []feature.Result{{}, tc.result}, tc.next)
		if isEvent := NewFault(conditions, combined) != nil; isEvent != tc.isEvent {
			t.Errorf("%s: an event is due: %t", name, isEvent)
		}
		Show(diagnose.Conditions{List: &conditions}, combined)
		var got *diagnose.Finding
		if len(conditions) > 0 {
			got = &diagnose.Finding{Reason: conditions[0].Reason, Message: conditions[0].Message}
		}
		clustertest.Expect(t, name, got, tc.want)
	}
}
