package validate

import (
	"strings"
	"testing"
)

// expectNotes lists each note's field.
func expectNotes(t *testing.T, input any, notes []Note, want string) {
	t.Helper()
	var fields []string
	for _, note := range notes {
		fields = append(fields, note.Field)
	}
	if strings.Join(fields, " ") != want {
		t.Errorf("%+v: got %v, want notes on %q", input, notes, want)
	}
}

func TestWarnings(t *testing.T) {
	const overwrite, params = "annotations: {ray.io/overwrite-container-cmd: 'true'}", atHead + "rayStartParams."
	for m, want := range map[manifest]string{
		{group: "replicas: 0, minReplicas: 1", template: "labels: {ray.io/node-type: head}"}: "",

		{group: "replicas: 3, maxReplicas: 2"}:                               atGroup + "replicas",
		{template: "labels: {ray.io/cluster: other}"}:                        atHead + "template.metadata.labels[ray.io/cluster]",
		{group: "labels: {ray.io/group: other}"}:                             atGroup + "labels[ray.io/group]",
		{template: "name: a"}:                                                atHead + "template.metadata.name",
		{spec: "rayVersion: 2.39.0", group: "labels: {a: b}"}:                atGroup + "labels",
		{head: "rayStartParams: {num_cpus: '1'}"}:                            params + "num_cpus",
		{head: "rayStartParams: {block: 'false'}"}:                           params + "block",
		{head: "rayStartParams: {object-store-memory: '2'}"}:                 params + "object-store-memory",
		{head: "rayStartParams: {port: $P}"}:                                 params + "port",
		{head: "rayStartParams: {dashboard-agent-listen-port: '0'}"}:         params + "dashboard-agent-listen-port",
		{head: "rayStartParams: {port: '1'}"}:                                "",
		{head: "serviceType: NodePort", ray: "ports: [{containerPort: 1}]"}:  atHead + atRay + "ports",
		{group: "resources: {GPU: '1', nvidia.com/gpu: '2'}"}:                atGroup + "resources.nvidia.com/gpu",
		{head: "headService: {spec: {selector: {a: b}}}"}:                    atHead + "headService.spec.selector",
		{head: "headService: {metadata: {namespace: other}}"}:                atHead + "headService.metadata.namespace",
		{head: "ingressOptions: {host: a}"}:                                  atHead + "ingressOptions",
		{meta: "annotations: {ray.io/enable-serve-service: 'True'}"}:         "metadata.annotations[ray.io/enable-serve-service]",
		{template: overwrite}:                                                atHead + atRay + "command",
		{head: "enableIngress: true", ray: "ports: [{containerPort: 6379}]"}: atHead + atRay + "ports",

		{template: overwrite, ray: "command: [/start.sh]", head: "rayStartParams: {node-name: $N}"}:     params + "node-name",
		{ray: "resources: {limits: {google.com/tpu: 4}}", head: "rayStartParams: {resources: $CUSTOM}"}: params + "resources",
	} {
		c := m.cluster(t)
		expect(t, m, Cluster(c), "")
		expectNotes(t, m, Warnings(c), want)
	}
}
