package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// prometheusAddress is in the lab's own network, where nothing else listens.
const prometheusAddress = "127.0.0.1:9090"

// prometheus is a real Prometheus that has what the chart gives it.
type prometheus struct {
	*scene
	started time.Time
	// alerts has the names of all alerts, and whether each has fired and cleared.
	alerts map[string]bool
}

// monitor is a ServiceMonitor or a PodMonitor. It is read strictly, so the chart can use no field that is left out here.
type monitor struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     struct {
		NamespaceSelector struct {
			Any        bool
			MatchNames []string
		}
		Selector                       metav1.LabelSelector
		PodTargetLabels                []string
		Endpoints, PodMetricsEndpoints []struct {
			Port, Path, Interval string
			HonorLabels          bool
		}
	}
}

type object = map[string]any

// scrapeConfigs stands in for the Prometheus Operator, and gives the targets the labels that its documentation promises.
func (m monitor) scrapeConfigs() (configs []object) {
	role, selected, portName := "endpoints", "service", "endpoint_port_name"
	job := object{"target_label": "job", "source_labels": []string{"__meta_kubernetes_service_name"}}
	if m.Kind == "PodMonitor" {
		role, selected, portName = "pod", "pod", "pod_container_port_name"
		job = object{"target_label": "job", "replacement": m.Metadata.Namespace + "/" + m.Metadata.Name}
	}
	plain := strings.NewReplacer(".", "_", "/", "_", "-", "_").Replace
	keep := func(meta, value string) object {
		return object{"action": "keep", "source_labels": []string{"__meta_kubernetes_" + meta}, "regex": regexp.QuoteMeta(value)}
	}
	label := func(name, meta string) object {
		return object{"target_label": name, "source_labels": []string{"__meta_kubernetes_" + meta}}
	}
	for _, endpoint := range append(m.Spec.Endpoints, m.Spec.PodMetricsEndpoints...) {
		steps := []object{keep(portName, endpoint.Port), job, label("namespace", "namespace"), label("pod", "pod_name")}
		for key, value := range m.Spec.Selector.MatchLabels {
			steps = append(steps, keep(selected+"_label_"+plain(key), value))
		}
		for _, key := range m.Spec.PodTargetLabels {
			steps = append(steps, label(plain(key), "pod_label_"+plain(key)))
		}
		namespaces := object{"names": m.Spec.NamespaceSelector.MatchNames}
		discovery := object{"role": role, "kubeconfig_file": os.Getenv("KUBECONFIG"), "namespaces": namespaces}
		configs = append(configs, object{
			"job_name": m.Kind + "/" + endpoint.Port, "metrics_path": cmp.Or(endpoint.Path, "/metrics"),
			"honor_labels": endpoint.HonorLabels, "scrape_interval": endpoint.Interval,
			"kubernetes_sd_configs": []object{discovery}, "relabel_configs": steps,
		})
	}
	return configs
}

var (
	// ruleDuration finds the lengths of time in a rule: its "for", its ranges and its offsets.
	ruleDuration = regexp.MustCompile(`(for:\s+|\[|offset\s+)(\d+[mh])\b`)
	alertName    = regexp.MustCompile(`alert: (\w+)`)
)

// hastened makes each minute of the rules a second.
func hastened(rules string) string {
	return ruleDuration.ReplaceAllStringFunc(rules, func(match string) string {
		parts := ruleDuration.FindStringSubmatch(match)
		length, _ := time.ParseDuration(parts[2]) // The pattern matches only what parses.
		return fmt.Sprintf("%s%.0fs", parts[1], length.Minutes())
	})
}

// rendered returns one template of the shared install's chart, with everything for monitoring turned on.
func (s *scene) rendered(template string) []byte {
	s.Helper()
	const values = `metrics: {serviceMonitor: {enabled: true, interval: 1s}, rayPodMonitor: {enabled: true, interval: 5s},
		prometheusRule: {enabled: true}, dashboard: {enabled: true}}`
	text, err := run(s.Context(), values, "helm", "template", "raykeeper", chart, "--namespace", operator.namespace,
		"--values=-", "--show-only", "templates/"+template+".yaml")
	s.must(err)
	return []byte(text)
}

func besidePrometheus(t *testing.T) prometheus {
	t.Helper()
	if _, err := exec.LookPath("prometheus"); err != nil || !*install || os.Getenv("LAB_DIR") == "" {
		t.Skip("needs Prometheus in the lab: make test-prometheus")
	}
	p := prometheus{fullAlone(t), time.Now(), map[string]bool{}}
	var scrapes []object
	for _, template := range []string{"servicemonitor", "podmonitor"} {
		var m monitor
		p.must(yaml.UnmarshalStrict(p.rendered(template), &m))
		scrapes = append(scrapes, m.scrapeConfigs()...)
	}
	var rule struct{ Spec object }
	p.must(yaml.Unmarshal(p.rendered("prometheusrule"), &rule))
	rules, err := yaml.Marshal(rule.Spec)
	p.must(err)
	for _, found := range alertName.FindAllSubmatch(rules, -1) {
		p.alerts[string(found[1])] = false
	}
	config, err := yaml.Marshal(object{
		"global": object{"evaluation_interval": "1s"}, "rule_files": []string{"rules.yaml"}, "scrape_configs": scrapes,
	})
	p.must(err)

	server := exec.CommandContext(t.Context(), "prometheus", "--web.listen-address", prometheusAddress, "--log.level=warn")
	server.Dir, server.Stderr = t.TempDir(), t.Output()
	p.must(os.WriteFile(filepath.Join(server.Dir, "prometheus.yml"), config, 0o600))
	p.must(os.WriteFile(filepath.Join(server.Dir, "rules.yaml"), []byte(hastened(string(rules))), 0o600))
	p.must(server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test kills it.
	p.waitData(`up{job="raykeeper"} == 1`)
	return p
}

func (p prometheus) ask(into any, route string, query url.Values) error {
	address := "http://" + prometheusAddress + "/api/v1/" + route + "?" + query.Encode()
	request, err := http.NewRequestWithContext(p.Context(), http.MethodGet, address, nil)
	p.must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply := struct {
		Error string
		Data  any
	}{Data: into}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return err
	}
	return failIf(reply.Error != "", "%s: %s", query, reply.Error)
}

// waitData waits until a query has given a number at some time since the start.
func (p prometheus) waitData(query string) {
	p.Helper()
	p.eventually(func() error {
		var data struct{ Result []struct{ Values [][2]any } }
		start, end := fmt.Sprint(p.started.Unix()), fmt.Sprint(time.Now().Unix())
		span := url.Values{"query": {query}, "start": {start}, "end": {end}, "step": {"1s"}}
		if err := p.ask(&data, "query_range", span); err != nil {
			return err
		}
		for _, series := range data.Result {
			if slices.ContainsFunc(series.Values, func(sample [2]any) bool { return sample[1] != "NaN" }) {
				return nil
			}
		}
		return fmt.Errorf("no data for %s", query)
	})
}

// firing returns the summary and description of each alert that fires.
func (p prometheus) firing() map[string]string {
	p.Helper()
	var data struct {
		Alerts []struct {
			State               string
			Labels, Annotations map[string]string
		}
	}
	p.must(p.ask(&data, "alerts", nil))
	texts := map[string]string{}
	for _, alert := range data.Alerts {
		if alert.State == "firing" {
			texts[alert.Labels["alertname"]] += alert.Annotations["summary"] + " " + alert.Annotations["description"] + "\n"
		}
	}
	return texts
}

// expectAlerts makes a fault, waits for each alert with a phrase in its text, mends the fault, and waits until none fires.
// meanwhile, unless it is nil, is called before each look at the alerts.
func (p prometheus) expectAlerts(want map[string]string, fault, meanwhile, mend func()) {
	p.Helper()
	p.step(strings.Join(slices.Sorted(maps.Keys(want)), ", "), func() {
		fault()
		missing := maps.Clone(want)
		p.eventually(func() error {
			if meanwhile != nil {
				meanwhile()
			}
			firing := p.firing()
			maps.DeleteFunc(missing, func(name, phrase string) bool { return strings.Contains(firing[name], phrase) })
			return failIf(len(missing) > 0, "want %q, but these fire: %q", missing, firing)
		})
		mend()
		p.waitQuiet()
		for name := range want {
			p.alerts[name] = true
		}
	})
}

func (p prometheus) waitQuiet() {
	p.Helper()
	p.eventually(func() error {
		firing := p.firing()
		return failIf(len(firing) > 0, "these still fire: %q", firing)
	})
}
