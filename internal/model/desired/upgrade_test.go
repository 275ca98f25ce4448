package desired_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// edit holds YAML fields to add to a spec with one worker group. Those for a template, its Pod and
// its Ray container go to the head's; groups are appended.
type edit struct{ cluster, head, meta, pod, ray, group, groups string }

func (e edit) spec(t *testing.T) *rayv1.RayClusterSpec {
	t.Helper()
	return decode[rayv1.RayClusterSpec](t, fmt.Sprintf(`{
  headGroupSpec: {template: {metadata: {%s}, spec: {containers: [{name: ray, %s}], %s}}, %s},
  workerGroupSpecs: [{groupName: a, template: {spec: {containers: [{name: ray}]}}, %s}, %s], %s}`,
		e.meta, e.ray, e.pod, e.head, e.group, e.groups, e.cluster))
}

// A different result would give every RayService a new cluster: change HashVersion with it.
func TestUpgradeHashIsPinned(t *testing.T) {
	spec := edit{
		cluster: "enableInTreeAutoscaling: true, autoscalerOptions: {version: v2, idleTimeoutSeconds: 5}",
		head:    "enableIngress: true, ingressOptions: {host: h, path: /}, headService: {spec: {ports: [{port: 80}]}}",
		meta:    "name: head, labels: {a: b}", pod: "restartPolicy: Never", ray: "image: ray", group: "replicas: 2, priority: 1",
	}.spec(t)
	const canonical = `{"autoscalerOptions":{"version":"v2"},"enableInTreeAutoscaling":true,"headGroupSpec":{"enableIngress":true,` +
		`"headService":{"spec":{"ports":[{"name":"80-port","port":80,"targetPort":"80"}],"type":"ClusterIP"}},` +
		`"ingressOptions":{"host":"h"},` +
		`"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"image":"ray","name":"ray"}]}}},` +
		`"workerGroupSpecs":[{"groupName":"a","template":{"spec":{"containers":[{"name":"ray"}]}}}]}`
	sum := sha256.Sum256([]byte(canonical))
	equal(t, "hash", desired.UpgradeHash(spec), fmt.Sprintf("v1:%x", sum[:16]))
}

func TestUpgradeFields(t *testing.T) {
	const auto, pod = "enableInTreeAutoscaling: true", "headGroupSpec.template.spec."
	for _, tt := range []struct {
		from, to edit
		want     string
	}{
		{to: edit{group: "replicas: 3, minReplicas: 1, maxReplicas: 9, suspend: true, scaleStrategy: {workersToDelete: [a]}"}},
		{to: edit{group: "idleTimeoutSeconds: 5, priority: 2, numOfHosts: 1, rayStartParams: {block: 'true'}, labels: {}"}},
		{to: edit{cluster: "suspend: true, autoscalerOptions: {image: a, version: v2}, " +
			"authOptions: {mode: disabled}, tlsOptions: {enabled: false}"}},
		{to: edit{head: "ingressOptions: {host: a}, serviceType: ClusterIP"}},
		{to: edit{meta: "name: a, namespace: b, labels: {ray.io/group: c, ray.io/serve: 'true'}"}},
		{to: edit{pod: "tolerations: [{key: a}], schedulingGates: [{name: a}], restartPolicy: Always", ray: "env: [], resources: {}"}},
		{from: edit{cluster: auto}, to: edit{cluster: auto + ", autoscalerOptions: {idleTimeoutSeconds: 5, upscalingMode: Conservative}"}},
		{from: edit{head: "enableIngress: true"}, to: edit{head: "enableIngress: true, ingressOptions: {path: /, pathType: Prefix}"}},
		{
			from: edit{head: "headService: {}"},
			to:   edit{head: "headService: {kind: Service, metadata: {namespace: a}, spec: {type: ClusterIP, selector: {a: b}}}"},
		},
		{from: edit{ray: "resources: {limits: {cpu: 1}}"}, to: edit{ray: "resources: {limits: {cpu: 1000m}}"}},

		{edit{ray: "image: a"}, edit{ray: "image: b", cluster: "rayVersion: 2.54.0"}, pod + "containers[0].image rayVersion"},
		{edit{}, edit{ray: "resources: {limits: {nvidia.com/gpu: 1}}"}, pod + "containers[0].resources.limits[nvidia.com/gpu]"},
		{edit{ray: "args: [a]"}, edit{ray: "args: [a, '']"}, pod + "containers[0].args[1]"},
		{
			edit{}, edit{pod: "restartPolicy: Never, securityContext: {runAsUser: 0}"},
			pod + "restartPolicy " + pod + "securityContext.runAsUser",
		},
		{edit{}, edit{meta: "annotations: {restarted: now}"}, "headGroupSpec.template.metadata.annotations.restarted"},
		{edit{}, edit{head: "headService: {}"}, "headGroupSpec.headService.spec.type"},
		{edit{}, edit{group: "rayStartParams: {num-cpus: ''}"}, "workerGroupSpecs[0].rayStartParams.num-cpus"},
		{edit{}, edit{groups: "{groupName: b}"}, "workerGroupSpecs[1]"},
		{edit{}, edit{cluster: "networkPolicy: {}"}, "networkPolicy.mode"},
		{edit{cluster: auto}, edit{cluster: auto + ", autoscalerOptions: {image: a}"}, "autoscalerOptions.image"},
		{
			edit{head: "enableIngress: true"}, edit{head: "enableIngress: true, ingressOptions: {host: a}"},
			"headGroupSpec.ingressOptions.host",
		},
	} {
		from, to, what := tt.from.spec(t), tt.to.spec(t), fmt.Sprintf("%+v", tt.to)
		equal(t, what, strings.Join(desired.UpgradeFields(from, to), " "), tt.want)
		equal(t, what+" reverted", strings.Join(desired.UpgradeFields(to, from), " "), tt.want)
		equal(t, what+" keeps the hash", desired.UpgradeHash(from) == desired.UpgradeHash(to), tt.want == "")
		equal(t, "argument", to, tt.to.spec(t))
	}
}
