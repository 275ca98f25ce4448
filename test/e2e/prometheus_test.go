package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestPrometheusSeesEachFault(t *testing.T) {
	p := besidePrometheus(t)
	p.alertsOnAutoscaling()
	p.alertsOnObjects()
	p.alertsOnRequests()
	p.alertsOnTheOperator()
	for name, seen := range p.alerts {
		p.equal(name+" has fired and cleared", seen, true)
	}
	p.step("the dashboard's queries", p.fillsTheDashboard)
}

func (p prometheus) alertsOnAutoscaling() {
	var c cluster
	p.expectAlerts(map[string]string{"RayAutoscalerFailing": "-n " + p.namespace + " describe raycluster autoscaling"}, func() {
		p.feed("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: wall}, spec: {podSelector: {}}}",
			"apply", "-f", "-")
		c = p.applyAutoscaled(native, oldRay, set(firstGroup+"/maxReplicas", 1))
		c.waitAutoscaler(rayv1.ReasonGCSUnreachable)
	}, nil, func() { p.kubectl("delete", "networkpolicy/wall") })

	d := c.drive()
	var running, blocked, infeasible work
	p.expectAlerts(map[string]string{
		"RayDemandInfeasible": "describe raycluster autoscaling",
		"RayGroupBlocked":     "Group cpu of RayCluster " + p.namespace + "/autoscaling is held by MaxReplicas",
	}, func() {
		running = d.tasks(1, oneCPU)
		running.waitHosts()
		blocked, infeasible = d.tasks(1, oneCPU), d.tasks(1, "{num_gpus: 1}")
	}, nil, func() {
		blocked.cancel()
		infeasible.cancel()
	})
	p.step("Ray's own metrics", func() {
		for _, node := range []string{rayv1.NodeTypeHead, rayv1.NodeTypeWorker} {
			p.waitData(fmt.Sprintf(`ray_node_mem_used{namespace=%q, ray_io_cluster=%q, ray_io_node_type=%q}`, p.namespace, c.name, node))
		}
	})
	running.release()
	c.waitWorkers()
	p.kubectl("delete", "raycluster", c.name)
}

func (p prometheus) alertsOnObjects() {
	r := p.applyService(oldRay)
	p.expectRefusals()
	p.expectAlerts(map[string]string{"RayServiceDown": "-n " + p.namespace + " describe rayservice example"}, func() {
		p.kubectl("create", "quota", "none", "--hard=pods=0")
		p.wait("jsonpath={.status.hard.pods}=0", "resourcequota/none")
		p.kubectl("delete", "pods", "-l", rayv1.LabelCluster)
	}, nil, func() {
		p.kubectl("delete", "resourcequota/none")
		r.waitSettled()
	})
	p.expectAlerts(map[string]string{"RayJobFailed": "The reason is AppFailed"}, func() {
		r.active().applyJob("broken", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: "false"})
	}, nil, func() {}) // It ends by itself.
	p.kubectl("delete", "rayservice", r.name)

	p.expectAlerts(map[string]string{
		"RayObjectStalled": "describe RayCluster invalid", "RayObjectFaulty": "describe RayCluster unpulled",
		"RayObjectSlow": "describe RayCluster gated",
	}, func() {
		p.apply(example, named("invalid"), set(firstGroup+"/minReplicas", 11))
		p.apply(example, named("unpulled"), set(replicas, 0), set(headRay+"/image", "example.test/missing:1"))
		p.apply(example, named("gated"), set(replicas, 0), set(headPod+"/schedulingGates", gated.Value))
	}, nil, func() { p.kubectl("delete", "rayclusters", "--all") })
}

// alertsOnRequests puts a webhook that is down before each cluster's status.
func (p prometheus) alertsOnRequests() {
	c, edits := p.applyCluster(example, set("/spec/suspend", true)), 0
	p.expectAlerts(map[string]string{
		"RaykeeperReconcileErrors": "% of the passes of raycluster fail", "RaykeeperAPIErrors": "% of the operator's",
	}, func() {
		p.feed(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: down}, webhooks: [{
			name: down.example.test, admissionReviewVersions: [v1], sideEffects: None,
			clientConfig: {service: {namespace: default, name: absent}},
			rules: [{operations: [UPDATE], apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters/status]}]}]}`,
			"apply", "-f", "-")
	}, func() {
		// The rules' minutes are seconds here, which the operator's back-off would outlast.
		edits++
		c.edit(set(firstGroup+"/maxReplicas", 10+edits))
	}, func() { p.kubectl("delete", "validatingwebhookconfiguration/down") })
}

func (p prometheus) alertsOnTheOperator() {
	rules := p.kubectl("get", "clusterrole/raykeeper", "-o", "jsonpath={.rules}")
	setRules := func(rules string) {
		p.kubectl("patch", "clusterrole/raykeeper", "--type=merge", "-p", `{"rules": `+rules+"}")
	}
	p.expectAlerts(map[string]string{"RaykeeperPermissionMissing": "Autoscaling needs to get pods/log in all namespaces"}, func() {
		setRules(strings.Replace(rules, `"pods/log"`, `"pods/other"`, 1))
		// The operator checks its rights when it starts, and after a request has been refused.
		p.stopOperator(operator.namespace)()
	}, nil, func() { setRules(rules) })

	p.expectAlerts(map[string]string{
		"RaykeeperHeldBack": "rival holds the Lease in " + p.namespace, "RaykeeperNoLeader": "logs deployment/raykeeper",
	}, func() {
		p.feed(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: ray-operator-leader},
			spec: {holderIdentity: rival, leaseDurationSeconds: 3600, renewTime: %q}}`,
			time.Now().UTC().Format(metav1.RFC3339Micro)), "apply", "-f", "-")
	}, nil, func() { p.kubectl("delete", "lease/ray-operator-leader") })

	var restart func()
	p.expectAlerts(map[string]string{"RaykeeperDown": "-n " + operator.namespace + " describe deployment raykeeper"},
		func() { restart = p.stopOperator(operator.namespace) }, nil, func() { restart() })
}

type panel struct {
	Targets []struct{ Expr string }
	Panels  []panel
}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

// fillsTheDashboard gives the variables their first values as Grafana would, and then makes each panel's queries.
func (p prometheus) fillsTheDashboard() {
	var config corev1.ConfigMap
	p.must(yaml.Unmarshal(p.rendered("dashboard"), &config))
	var dashboard struct {
		panel
		Templating struct {
			List []struct{ Name, Query, AllValue string }
		}
	}
	p.must(json.Unmarshal([]byte(config.Data["raykeeper.json"]), &dashboard))
	// Without its fallback, a query shows whether there is anything behind the zero.
	values := []string{"$__rate_interval", "10s", " or vector(0)", ""}
	for _, variable := range dashboard.Templating.List {
		if parts := labelValues.FindStringSubmatch(strings.NewReplacer(values...).Replace(variable.Query)); parts != nil {
			var choices []string
			p.must(p.ask(&choices, "label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}}))
			p.must(failIf(len(choices) == 0, "the variable %s has no choice", variable.Name))
			values = append(values, "$"+variable.Name, cmp.Or(variable.AllValue, choices[0]))
		}
	}
	queries := 0
	for panels := dashboard.Panels; len(panels) > 0; panels = append(panels[1:], panels[0].Panels...) {
		for _, target := range panels[0].Targets {
			p.waitData(strings.NewReplacer(values...).Replace(target.Expr))
			queries++
		}
	}
	p.equal("queries that gave data", queries, strings.Count(config.Data["raykeeper.json"], `"expr"`))
}
