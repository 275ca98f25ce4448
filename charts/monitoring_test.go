package charts_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// These hold the fields of the Prometheus Operator's kinds that the chart may use.
type serviceMonitor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NamespaceSelector struct {
			MatchNames []string `json:"matchNames"`
		} `json:"namespaceSelector"`
		Selector  metav1.LabelSelector `json:"selector"`
		Endpoints []struct {
			Port        string `json:"port"`
			Path        string `json:"path"`
			Interval    string `json:"interval"`
			HonorLabels bool   `json:"honorLabels"`
		} `json:"endpoints"`
	} `json:"spec"`
}

type prometheusRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Groups []struct {
			Name  string `json:"name"`
			Rules []struct {
				Alert       string            `json:"alert"`
				Expr        string            `json:"expr"`
				For         string            `json:"for"`
				Labels      map[string]string `json:"labels"`
				Annotations map[string]string `json:"annotations"`
			} `json:"rules"`
		} `json:"groups"`
	} `json:"spec"`
}

func TestMonitoringIsOffByDefault(t *testing.T) {
	t.Parallel()
	for _, object := range render(t, "") {
		if object.GroupVersionKind().Group == "monitoring.coreos.com" || strings.HasSuffix(object.GetName(), "-dashboard") {
			t.Errorf("the default values give %s %s", object.GetKind(), object.GetName())
		}
	}
}

func TestMonitoringObjects(t *testing.T) {
	t.Parallel()
	objects := render(t, `
fullnameOverride: keeper
metrics:
  serviceMonitor: {enabled: true, namespace: watch, interval: 1m, selector: {old: "1"}, additionalLabels: {release: kps}}
  prometheusRule:
    enabled: true
    additionalLabels: {release: kps}
    alertLabels: {team: ml}
    disabled: [RayAutoscalerFailing, RayDemandInfeasible, RayGroupBlocked, RayJobFailed]
  dashboard: {enabled: true, annotations: {grafana_folder: Ray}}
`)
	service, monitor := all[corev1.Service](t, objects, "Service")[0], all[serviceMonitor](t, objects, "ServiceMonitor")[0]
	pod := all[appsv1.Deployment](t, objects, "Deployment")[0].Spec.Template
	endpoint := monitor.Spec.Endpoints[0]
	selected := labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)) &&
		slices.Equal(monitor.Spec.NamespaceSelector.MatchNames, []string{service.Namespace})
	served := endpoint.Port == service.Spec.Ports[0].Name && slices.Contains(pod.Spec.Containers[0].Args, "--metrics-addr=:8080")
	if !selected || !served {
		t.Errorf("%+v does not lead to the metrics behind %+v", monitor.Spec, service)
	}
	got := []any{monitor.Namespace, monitor.Labels["old"], monitor.Labels["release"], endpoint.Interval, endpoint.HonorLabels}
	sameYAML(t, "the ServiceMonitor", asJSON(t, got), `[watch, "1", kps, 1m, true]`)

	rules := all[prometheusRule](t, objects, "PrometheusRule")[0]
	if rules.Namespace != "own" || rules.Labels["release"] != "kps" || len(rules.Spec.Groups) != 2 {
		t.Errorf("the PrometheusRule does not follow the values: %+v", rules)
	}
	for _, group := range rules.Spec.Groups {
		for _, rule := range group.Rules {
			// Prometheus names the job after the Service.
			ownSelectors := strings.Count(rule.Expr, `{job="`+service.Name+`"`)
			if ownSelectors != strings.Count(rule.Expr, "{") || strings.Contains(rule.Expr, "raykeeper-system") {
				t.Errorf("%s reads the series of another release: %s", rule.Alert, rule.Expr)
			}
			complete := rule.Labels["team"] == "ml" && rule.Labels["severity"] != "" && rule.Annotations["description"] != ""
			if rule.Alert == "RayJobFailed" || !complete {
				t.Errorf("unexpected rule %+v", rule)
			}
		}
	}

	maps := all[corev1.ConfigMap](t, objects, "ConfigMap")
	dashboard := maps[slices.IndexFunc(maps, func(m corev1.ConfigMap) bool { return m.Name == "keeper-dashboard" })]
	found := dashboard.Labels["grafana_dashboard"] == "1" && dashboard.Annotations["grafana_folder"] == "Ray"
	if !found || !json.Valid([]byte(dashboard.Data["raykeeper.json"])) {
		t.Errorf("Grafana would not load %+v", dashboard)
	}
}

func TestMonitoringRefusesAlertsThatCannotWork(t *testing.T) {
	t.Parallel()
	for values, phrase := range map[string]string{
		`prometheusRule: {enabled: true, disabled: [RayJobFailled]}`:                           `no alert "RayJobFailled"`,
		`prometheusRule: {enabled: true, alertLabels: {my-team: ml}}`:                          `"my-team" is not a Prometheus label name`,
		`prometheusRule: {enabled: true}, serviceMonitor: {enabled: true, honorLabels: false}`: "honorLabels is false",
	} {
		_, err := helm(t, "metrics: {"+values+"}", "template", "raykeeper", "./raykeeper")
		wantError(t, values, err, phrase)
	}
}

func TestPodMonitorFollowsTheWatchedNamespaces(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"":                             `{any: true}`,
		"watchNamespace: [a, '7']":     `{matchNames: [a, "7"]}`,
		"singleNamespaceInstall: true": `{matchNames: [own]}`,
	} {
		objects := render(t, "metrics: {rayPodMonitor: {enabled: true, namespace: watch, additionalLabels: {release: kps}}}\n"+values)
		monitor := all[unstructured.Unstructured](t, objects, "PodMonitor")[0]
		selector, _, _ := unstructured.NestedMap(monitor.Object, "spec", "namespaceSelector")
		sameYAML(t, values, asJSON(t, []any{monitor.GetNamespace(), monitor.GetLabels()["release"], selector}), "[watch, kps, "+want+"]")
	}
}
