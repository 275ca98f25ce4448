package controller

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// promQuery is a query of an alert or a panel, and the text that shows its labels.
type promQuery struct{ expr, text string }

// chartQueries returns every query of the chart's alerts and dashboard.
func (s *scene) chartQueries() (queries []promQuery) {
	s.Helper()
	var walk func(value any)
	walk = func(value any) {
		switch v := value.(type) {
		case []any:
			for _, item := range v {
				walk(item)
			}
		case map[string]any:
			if expr, found := v["expr"].(string); found {
				queries = append(queries, promQuery{expr, fmt.Sprint(v["annotations"], v["legendFormat"])})
			} else if query, _ := v["query"].(string); v["type"] == "query" {
				selector, label, _ := strings.Cut(strings.TrimPrefix(query, "label_values("), ", ")
				queries = append(queries, promQuery{expr: "max by (" + label + " (" + selector + ")"})
			}
			for _, item := range v {
				walk(item)
			}
		}
	}
	const values = "metrics.prometheusRule.enabled=true,metrics.dashboard.enabled=true"
	objects, err := renderChart(s.Context(), s.namespace, []string{"--set", values})
	s.must(err)
	sources := 0
	for _, object := range objects {
		before := len(queries)
		if text, found, _ := unstructured.NestedString(object.Object, "data", "raykeeper.json"); found {
			var dashboard any
			s.must(json.Unmarshal([]byte(text), &dashboard))
			walk(dashboard)
		} else if object.GetKind() == "PrometheusRule" {
			walk(object.Object)
		}
		if len(queries) > before {
			sources++
		}
	}
	s.equal("objects with queries", sources, 2)
	return queries
}

// Enough of PromQL to find the names in a query. A word that is none of the rest counts as a metric.
var (
	promGrouping = regexp.MustCompile(`\bby \(([^)]*)\)`)
	promSyntax   = regexp.MustCompile(`\[[^\]]*\]|\b(sum|max|count|or|unless|offset) |\b\w+\(|\b\d[\w.]*`)
	promSelector = regexp.MustCompile(`([a-z_]\w*)(?:\{([^}]*)\})?`)
	promMatcher  = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	promShown    = regexp.MustCompile(`\$labels\.(\w+)|\{\{(\w+)\}\}`)
	// Prometheus gives these to every series.
	promTargetLabels = []string{"job", "instance", "namespace"}
)

// answerable reports what a query names and the text of /metrics lacks: a metric, a label, or a
// value that a label must have.
func (q promQuery) answerable(exported string) (err error) {
	var labels []string
	for _, group := range promGrouping.FindAllStringSubmatch(q.expr, -1) {
		labels = append(labels, strings.Split(group[1], ", ")...)
	}
	for _, shown := range promShown.FindAllStringSubmatch(q.text, -1) {
		if label := shown[1] + shown[2]; !slices.Contains(labels, label) {
			err = errors.Join(err, fmt.Errorf("%s drops the label %s, which is shown", q.expr, label))
		}
	}
	selectors := promSyntax.ReplaceAllString(promGrouping.ReplaceAllString(q.expr, ""), " ")
	for _, selector := range promSelector.FindAllStringSubmatch(selectors, -1) {
		name, wanted := selector[1], []string{}
		for _, label := range labels {
			wanted = append(wanted, label+`="`)
		}
		for _, m := range promMatcher.FindAllStringSubmatch(selector[2], -1) {
			if m[2] == "=" {
				wanted = append(wanted, m[0])
			} else {
				wanted = append(wanted, m[1]+`="`)
			}
		}
		wanted = slices.DeleteFunc(wanted, func(w string) bool { return slices.Contains(promTargetLabels, w[:strings.Index(w, "=")]) })
		// Prometheus makes "up" itself.
		if name != "up" && !hasSeries(exported, name, wanted...) {
			err = errors.Join(err, fmt.Errorf("no series of %s has %v, for %s", name, wanted, q.expr))
		}
	}
	return err
}

func hasSeries(exported, name string, parts ...string) bool {
	for line := range strings.Lines(exported) {
		if (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && containsAll(line, parts) {
			return true
		}
	}
	return false
}

// waitSeries waits for a series about the scene's namespace.
func (s *scene) waitSeries(name string, value int, labels ...string) {
	s.Helper()
	s.eventually(func() error {
		if !hasSeries(s.scrape(), name, append(labels, `namespace="`+s.namespace+`"`, fmt.Sprintf("} %d\n", value))...) {
			return fmt.Errorf("want %s%v %d, got\n%s", name, labels, value, strings.Join(s.series(name), "\n"))
		}
		return nil
	})
}

func TestQueryCheckFindsWhatIsNotExported(t *testing.T) {
	const exported = "jobs_total{kind=\"a\"} 1\njobs_total_more{state=\"b\"} 1\n"
	for q, sound := range map[promQuery]bool{
		{`60 * sum by (kind) (rate(jobs_total{job="x", kind="a"}[5m] offset 1h)) or vector(0)`, "{{kind}}"}: true,
		{expr: `sum(rate(job_total{job="x"}[5m]))`}:                                                         false,
		{expr: `jobs_total / gone`}:                                                                         false,
		{expr: `jobs_total{kind="b"}`}:                                                                      false,
		{expr: `jobs_total{state!~"b"}`}:                                                                    false,
		{expr: `max by (state) (jobs_total)`}:                                                               false,
		{`max(jobs_total)`, "{{ $labels.kind }}"}:                                                           false,
	} {
		if err := q.answerable(exported); (err == nil) != sound {
			t.Errorf("%s: got %v", q.expr, err)
		}
	}
}

// Many series exist only while something is wrong, so everything here is.
func TestChartQueriesOnlyWhatIsExported(t *testing.T) {
	s := newIdleScene(t)
	queries := s.chartQueries()
	s.namespacedRole().without(grant{"delete", "networking.k8s.io", "ingresses"})
	s.config.KubeRayMetrics, s.config.LeaderElection, s.config.LeaseNamespace = true, true, s.namespace
	s.serveEndpoints()
	s.startOperator()

	service := s.readyService(set("/metadata/name", "web"))
	s.runningJob().raySays(rayv1.JobFailed)
	s.createNative(set(pool+"/maxReplicas", 2)).demand(1, ray.Resources{"CPU": 1})
	s.createNative(set("/metadata/name", "no-gpu")).demand(1, ray.Resources{"GPU": 1})
	s.createCluster(set("/metadata/name", "invalid"), set(pool+"/minReplicas", 5), set(pool+"/maxReplicas", 3))
	for name, f := range map[string]fate{"slow": unready, "crashing": crashLooping(1, "Error")} {
		s.kubelet.hold(name, f)
		s.createCluster(set("/metadata/name", name), addGroup(name, 1))
	}
	for _, pod := range service.active().pods() {
		s.kubelet.report(&pod, unready)
	}

	// A second operator for the same namespace holds back.
	elsewhere := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	s.must(admin.Create(t.Context(), elsewhere))
	second := *s
	second.token, second.config.LeaseNamespace = asOperator.BearerToken, elsewhere.Name
	second.serveEndpoints()
	second.startOperator()
	defer second.stopOperator()

	s.eventually(func() (err error) {
		exported := s.scrape() + second.scrape()
		for _, q := range queries {
			err = errors.Join(err, q.answerable(exported))
		}
		return err
	})
	s.equal("series about objects, from an operator that does not lead", second.series("raykeeper_objects"), []string{})
	for _, name := range []string{"request_duration_seconds", "request_size_bytes", "response_size_bytes"} {
		s.equal("rest_client_"+name, hasSeries(s.scrape(), "rest_client_"+name+"_count", `verb="POST"`, `host="`), true)
	}
	s.waitSeries("kuberay_cluster_info", 1, `owner_kind="RayService"`)
	s.waitSeries("kuberay_job_deployment_status", 1, `deployment_status="Failed"`)
	s.waitSeries("kuberay_service_condition_ready", 1, `condition="false"`)
	s.equal("the job's duration", hasSeries(s.scrape(), "kuberay_job_execution_duration_seconds", `retry_count="0"`), true)
}

func TestAutoscalerSeriesFollowTheClusterAndGoWithIt(t *testing.T) {
	s := newIdleScene(t)
	s.config.KubeRayMetrics = true
	s.serveEndpoints()
	s.startOperator()
	c := s.createNative(set(replicas, 0))
	c.demand(2, ray.Resources{"CPU": 1})
	s.waitSeries("raykeeper_autoscaler_pending_requests", 2)
	s.waitSeries("raykeeper_cluster_workers", 2, `count="ready"`)
	s.waitSeries("raykeeper_autoscaler_replicas_added_total", 2, `group="pool"`)

	c.demand(1, ray.Resources{"GPU": 1})
	c.join(ray.NodeIdle, c.group("pool")...)
	s.waitSeries("raykeeper_autoscaler_infeasible_requests", 1)
	s.waitSeries("raykeeper_autoscaler_ready", 0, `mode="native"`, `reason="DemandInfeasible"`)
	s.waitSeries("raykeeper_autoscaler_replicas_removed_total", 2, `group="pool"`)

	c.gcs.Fail(codes.Unavailable)
	s.eventually(func() error {
		return differ("demand, while the GCS is silent", s.series("raykeeper_autoscaler_pending_requests"), []string{})
	})
	s.equal("no errors counted", hasSeries(s.scrape(), "raykeeper_autoscaler_gcs_errors_total", "} 0\n"), false)

	c.delete()
	s.eventually(func() error {
		for line := range strings.Lines(s.scrape()) {
			if strings.Contains(line, s.namespace) {
				return fmt.Errorf("a series outlives its cluster: %s", line)
			}
		}
		return nil
	})
}
