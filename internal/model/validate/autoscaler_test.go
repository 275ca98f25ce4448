package validate

import (
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	scaled      = "enableInTreeAutoscaling: true, "
	native      = "annotations: {raykeeper.io/autoscaler: native}"
	atMode      = "metadata.annotations[raykeeper.io/autoscaler]"
	atOptions   = "spec.autoscalerOptions"
	countedCPUs = "rayStartParams: {num-cpus: '1'}"
)

func TestModeErrors(t *testing.T) {
	const named, perGroup = "initContainers: [{name: autoscaler}]", "idleTimeoutSeconds: 5, priority: 1"
	expectEach(t, map[manifest]string{
		{meta: "annotations: {raykeeper.io/autoscaler: sidecar}", spec: scaled}: "",
		{meta: "annotations: {raykeeper.io/autoscaler: Native}", spec: scaled}:  atMode,
		{meta: "annotations: {raykeeper.io/autoscaler: ''}"}:                    atMode,
		{spec: scaled, ray: "image: a}, {name: autoscaler"}:                     atHead + "template.spec.containers[1].name",
		{spec: scaled, pod: named}:                                              atHead + "template.spec.initContainers[0].name",
		{spec: scaled, pod: named, meta: native}:                                "",
		{pod: named}:                                                            "",
		{spec: scaled, group: perGroup}:                                         atGroup + "idleTimeoutSeconds " + atGroup + "priority",
		{spec: scaled, group: perGroup, meta: native}:                           "",
		{spec: scaled, group: "idleTimeoutSeconds: -1", meta: native}:           atGroup + "idleTimeoutSeconds",
	})
}

func TestSidecarOptionsUnderNative(t *testing.T) {
	for name, value := range map[string]string{
		"image": "a", "imagePullPolicy": "Always", "resources": "{}", "securityContext": "{}", "command": "[a]", "args": "[a]",
		"env": "[{name: A}]", "envFrom": "[{}]", "volumeMounts": "[{name: a}]", "version": "v1",
	} {
		m := manifest{spec: scaled + "autoscalerOptions: {idleTimeoutSeconds: 1, upscalingMode: Default, " + name + ": " + value + "}"}
		expectNotes(t, m, Unsupported(m.cluster(t)), "")
		m.meta = native
		notes := Unsupported(m.cluster(t))
		expectNotes(t, m, notes, atOptions+"."+name)
		if len(notes) > 0 && !strings.Contains(notes[0].Message, "to sidecar, then delete the head Pod") {
			t.Errorf("%q does not name the way back", notes[0].Message)
		}
	}
}

func TestNativeObstacle(t *testing.T) {
	const atEnv = atHead + atRay + "env[0]"
	const byHand = "env: [{name: RAY_AUTH_MODE, value: token}, {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: s, key: k}}}]"
	for m, want := range map[manifest]string{
		{}:                           "",
		{spec: "rayVersion: 2.39.0"}: "",
		{spec: "rayVersion: 2.38.0"}: "spec.rayVersion",
		{spec: sharedToken}:          "",
		{spec: kubernetesTokens}:     "spec.authOptions",
		{ray: byHand}:                "",

		{ray: "image: 'mirror:5000/rayproject/ray:2.9.0-py310'"}:            atHead + atRay + "image",
		{ray: "image: 'rayproject/ray:2.9.0'", spec: "rayVersion: 2.54.0"}:  "",
		{ray: "image: 'rayproject/ray:2.9.0'", spec: "rayVersion: nightly"}: atHead + atRay + "image",
		{ray: "image: 'shop/xray:1.2.3'"}:                                   "",
		{ray: "env: [{name: RAY_USE_TLS, value: '1'}]"}:                     atEnv,
		{ray: "env: [{name: RAY_USE_TLS, value: '0'}]"}:                     "",
		{ray: "env: [{name: RAY_USE_TLS, valueFrom: {}}]"}:                  atEnv,
		{ray: "env: [{name: RAY_AUTH_MODE, value: token}]"}:                 atEnv,
		{ray: "env: [{name: RAY_AUTH_MODE, value: disabled}]"}:              "",
		{ray: "env: [{name: RAY_enable_autoscaler_v2, value: '0'}]"}:        atEnv,
		{ray: "env: [{name: RAY_enable_autoscaler_v2, value: 'True'}]"}:     "",
		{head: "rayStartParams: {port: $P}"}:                                atHead + "rayStartParams.port",
		{head: "rayStartParams: {port: '6380'}"}:                            "",
	} {
		var notes []Note
		if note := NativeObstacle(m.cluster(t)); note != nil {
			notes = append(notes, *note)
		}
		expectNotes(t, m, notes, want)
	}
}

func TestAutoscalerWarnings(t *testing.T) {
	const old, params, limits = scaled + "rayVersion: 2.39.0, ", atHead + "rayStartParams", atHead + atRay + "resources.limits"
	const limit, request = "resources: {limits: {cpu: 1}}", "resources: {requests: {cpu: 1}}"
	for m, want := range map[manifest]string{
		{meta: native}:                                atMode,
		{spec: "autoscalerOptions: {}"}:               atOptions,
		{group: "idleTimeoutSeconds: 0, priority: 1"}: atGroup + "idleTimeoutSeconds " + atGroup + "priority",

		{spec: scaled, ray: request}: "",
		{spec: scaled}:               limits,
		{spec: scaled, meta: native, head: "rayStartParams: {port: '1'}"}:        "",
		{spec: scaled, ray: limit, head: "rayStartParams: {port: '1'}"}:          params + ".port",
		{spec: scaled, head: "rayStartParams: {num-cpus: $N}"}:                   params + ".num-cpus",
		{spec: scaled, head: "resources: {CPU: '1'}"}:                            "",
		{spec: scaled, ray: limit, head: "resources: {cpu: '1'}"}:                atHead + "resources.cpu",
		{spec: old, ray: request, head: "rayStartParams: {}"}:                    limits,
		{spec: old, ray: limit}:                                                  params,
		{spec: old + "autoscalerOptions: {image: 'ray:2.54.0'}", ray: limit}:     "",
		{spec: old + "autoscalerOptions: {args: [a]}", head: countedCPUs}:        atOptions,
		{spec: old, ray: limit, head: "rayStartParams: {}, resources: {a: '1'}"}: atHead + "resources",

		{spec: old, head: countedCPUs, ray: "resources: {limits: {google.com/tpu: 4}}"}:   atHead + "template.spec.nodeSelector",
		{spec: scaled, ray: limit, head: `rayStartParams: {resources: '"{\"a\": 1}"'}`}:   "",
		{spec: scaled, ray: limit, head: `rayStartParams: {resources: '{"a": 1}'}`}:       params + ".resources",
		{spec: scaled, ray: limit, head: `rayStartParams: {resources: '"{\"a\": 0.5}"'}`}: params + ".resources",
		{spec: scaled, meta: native, ray: "args: [ray start --head]"}:                     atHead + atRay + "command",
		{spec: scaled, meta: native, ray: "args: [ray start --head --no-monitor]"}:        "",
	} {
		if m.group == "" {
			m.group = countedCPUs
		}
		expectNotes(t, m, Warnings(m.cluster(t)), want)
	}
}

func TestSidecarNeedsTheListOfGroups(t *testing.T) {
	m := manifest{spec: scaled, head: countedCPUs}
	c := m.cluster(t)
	c.Spec.WorkerGroupSpecs = nil
	expectNotes(t, m, Warnings(c), "spec.workerGroupSpecs")
}

func TestResizingInPlaceNeedsTheSidecar(t *testing.T) {
	for mode, want := range map[string]int{rayv1.AutoscalerSidecar: 0, rayv1.AutoscalerNative: 1} {
		c := &rayv1.RayCluster{Spec: rayv1.RayClusterSpec{EnableInTreeAutoscaling: new(true)}}
		c.Annotations = map[string]string{rayv1.AnnotationAutoscaler: mode, rayv1.AnnotationResize: "{}"}
		notes := Unsupported(c)
		if len(notes) != want || want > 0 && !strings.Contains(notes[0].Field, rayv1.AnnotationResize) {
			t.Errorf("%s: got %v", mode, notes)
		}
	}
}
