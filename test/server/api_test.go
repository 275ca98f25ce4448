package server

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/kube-openapi/pkg/spec3"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
)

const templatedCluster = `
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: sized}
spec:
  headGroupSpec:
    computeTemplate: small
    template: {spec: {containers: [{name: ray, image: rayproject/ray:2.54.0}]}}
  workerGroupSpecs:
    - groupName: gpu
      computeTemplate: TEMPLATE
      template: {spec: {containers: [{name: ray, image: rayproject/ray:2.54.0}, {name: helper, image: helper}]}}`

func computeTemplate(namespace, name string, data map[string]string) *corev1.ConfigMap {
	template := &corev1.ConfigMap{ObjectMeta: named(namespace, name), Data: data}
	template.Labels = map[string]string{"ray.io/config-type": "compute-template", "ray.io/compute-template": name}
	return template
}

func TestKubeRaysRoutes(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	s.create(computeTemplate(team.namespace, "small", map[string]string{"cpu": "1", "memory": "2"}),
		computeTemplate(team.namespace, "broken", map[string]string{"cpu": "many", "memory": "2"}),
		computeTemplate(team.namespace, "large", map[string]string{
			"cpu": "8", "memory": "32", "gpu": "2", "tolerations": `[{"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}]`,
		}))
	post := func(template, mediaType string) reply {
		body := strings.Replace(templatedCluster, "TEMPLATE", template, 1)
		return s.call(team.token, "POST "+team.path("rayclusters"), body, "Content-Type", mediaType)
	}
	const yaml, patch = "application/yaml", "application/merge-patch+json"
	s.must(post("large", "text/plain").wants(http.StatusBadRequest, "application/yaml"))
	s.must(post("absent", yaml).wants(http.StatusUnprocessableEntity, `spec.workerGroupSpecs[0].computeTemplate \"absent\"`))
	s.must(post("broken", yaml).wants(http.StatusUnprocessableEntity, `data.cpu gives \"many\"`))

	watch := s.open(team.token, "GET "+team.path("rayclusters?watch=true"), "")
	defer watch.Body.Close()
	changes := bufio.NewReader(watch.Body)
	sees := func(change string) {
		t.Helper()
		if line, err := changes.ReadString('\n'); !strings.Contains(line, `"type":"`+change+`"`) {
			t.Fatalf("want %s, got %q and %v", change, line, err)
		}
	}
	created := post("large", yaml)
	s.must(created.wants(http.StatusCreated, `"limits":{"cpu":"1","memory":"2Gi"}`, `"ray.io/compute-template":"large"`,
		`"limits":{"cpu":"8","memory":"32Gi","nvidia.com/gpu":"2"}`, `"limits":{"cpu":"8","memory":"32Gi"}`))
	sees("ADDED")

	one := team.path("rayclusters/sized")
	again := strings.Replace(created.body, `"groupName":"gpu"`, `"groupName":"gpu","computeTemplate":"large","replicas":2`, 1)
	replaced := s.call(team.token, "PUT "+one, strings.Replace(again, `"replicas":0,`, "", 1))
	s.must(replaced.wants(http.StatusOK, `"replicas":2`, `"tolerations":[{"effect":"NoSchedule","key":"gpu","operator":"Exists"}]`))
	sees("MODIFIED")
	s.must(s.call(team.token, "PATCH "+one, `{"spec": {"headGroupSpec": {"computeTemplate": "large"}}}`, "Content-Type", patch).
		wants(http.StatusUnprocessableEntity, "PUT"))
	s.must(s.call(team.token, "PATCH "+one, `{"spec": {"suspend": true}}`, "Content-Type", patch).wants(http.StatusOK, `"suspend":true`))
	sees("MODIFIED")

	for kind, version := range map[string]string{"RayCluster": "ray.io/v1", "Pod": "v1"} {
		about := corev1.ObjectReference{APIVersion: version, Kind: kind, Namespace: team.namespace, Name: "sized"}
		s.create(&corev1.Event{ObjectMeta: named(team.namespace, strings.ToLower(kind)), InvolvedObject: about, Message: "of a " + kind})
	}
	s.grant(team, rbacv1.PolicyRule{APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}, Verbs: []string{"list"}})
	s.eventually(func() error {
		return s.call(team.token, "GET /apis/events.k8s.io/v1/namespaces/"+team.namespace+"/events?fieldSelector=regarding.name=sized", "").
			wants(http.StatusOK, "of a RayCluster", "!of a Pod")
	})
	s.must(s.call(team.token, "GET /doctor/v1/namespaces/"+team.namespace+"/rayclusters/sized", "").wants(http.StatusOK, `"name":"sized"`))
	s.must(s.call(team.token, "DELETE "+one, "").wants(http.StatusOK))
	sees("DELETED")
}

func (s *scene) grant(to tenant, rule rbacv1.PolicyRule) {
	s.Helper()
	s.create(&rbacv1.Role{ObjectMeta: named(to.namespace, "more"), Rules: []rbacv1.PolicyRule{rule}}, &rbacv1.RoleBinding{
		ObjectMeta: named(to.namespace, "more"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "more"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "member"}},
	})
}

// documented returns a request for each operation of the OpenAPI document, about the objects named "mine" in a namespace.
func (s *scene) documented(reader tenant, namespace string) (requests []string) {
	s.Helper()
	served := s.call(reader.token, "GET /openapi.json", "")
	var document spec3.OpenAPI
	s.must(json.Unmarshal([]byte(served.body), &document))
	for _, match := range regexp.MustCompile(`"#/components/schemas/([^"]+)"`).FindAllStringSubmatch(served.body, -1) {
		if document.Components.Schemas[match[1]] == nil {
			s.Errorf("the document lacks the schema %s", match[1])
		}
	}
	for path, item := range document.Paths.Paths {
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.ReplaceAll(path, "{namespace}", namespace), "mine")
		for method, operation := range map[string]*spec3.Operation{
			"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete,
		} {
			if operation != nil {
				requests = append(requests, method+" "+path)
			}
		}
	}
	if len(requests) < 40 {
		s.Fatalf("the document has only %q", requests)
	}
	return requests
}

// The server's own account may list all of this, and read Secrets, so any answer shows that it was borrowed.
func TestNoRouteLendsTheServersAccount(t *testing.T) {
	s := newScene(t)
	owner, stranger := s.newTenant("editor"), s.newTenant("editor")
	s.create(newCluster(owner.namespace, "mine"), newJob(owner.namespace, "mine"))
	s.eventually(func() error {
		return s.call(owner.token, "GET /history/v1/records", "").wants(http.StatusOK, owner.namespace)
	})

	for _, request := range append(s.documented(owner, owner.namespace), "GET /metrics", "GET /openapi.json") {
		for _, credential := range []string{"", "Bearer", "Bearer  x", "Bearer wrong", "Basic YTpi", stranger.token} {
			if err := s.call("", request, "{}", "Authorization", credential).wants(http.StatusUnauthorized); err != nil {
				t.Errorf("%s with %.12q: %v", request, credential, err)
			}
		}
		if request == "GET /history/v1/watch" || request == "GET /history/v1/records" || request == "GET /openapi.json" {
			continue
		}
		const account = "system:serviceaccount:default:raykeeper-server"
		for _, header := range [][]string{nil, {"Connection", "Authorization"}, {"Impersonate-User", account}} {
			got := s.callOverHTTP1(stranger.token, request, header...)
			if got.status != http.StatusForbidden && got.status != http.StatusUnauthorized {
				t.Errorf("%s by a stranger, with %q: %v", request, header, got.wants(http.StatusForbidden))
			}
		}
	}
	s.must(s.call(stranger.token, "GET /history/v1/records", "").wants(http.StatusOK, "!"+owner.namespace))
	for token, shown := range map[string]bool{owner.token: true, stranger.token: false} {
		watch := s.open(token, "GET /history/v1/watch", "")
		if first, err := bufio.NewReader(watch.Body).ReadString('\n'); err != nil || strings.Contains(first, owner.namespace) != shown {
			t.Errorf("the watch begins with %q and %v", first, err)
		}
		s.must(watch.Body.Close())
	}
	for _, path := range []string{
		"/api/v1/namespaces/" + owner.namespace + "/configmaps", "/apis/ray.io/v1alpha1/rayclusters", "/apis/apps/v1/deployments",
	} {
		s.must(s.call(owner.token, "GET "+path, "").wants(http.StatusNotFound, "has no route"))
	}
	s.must(s.call(owner.token, "GET /apis/ray.io/v1/%2e%2e/%2e%2e/%2e%2e/api/v1/pods", "").wants(http.StatusBadRequest))
	s.must(s.call("", "POST "+lastcopy.Path, "{}").wants(http.StatusNotFound))
}

// callOverHTTP1 can send the headers that HTTP/2 forbids.
func (s *scene) callOverHTTP1(token, request string, headers ...string) reply {
	s.Helper()
	plain := *s
	plain.url, plain.client = "http://"+s.address, http.DefaultClient
	return plain.call(token, request, "{}", headers...)
}

func TestOnlyReadsAreSentAgain(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	var sent atomic.Int32
	s.toKubernetes.fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		fails := strings.HasPrefix(r.URL.Path, team.path("")) && sent.Add(1) == 1
		if fails {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return fails
	}))
	for request, want := range map[string]string{
		"GET rayjobs": "200 after 2", "POST rayjobs": "503 after 1", "PUT rayjobs/a": "503 after 1",
		"PATCH rayjobs/a": "503 after 1", "DELETE rayjobs/a": "503 after 1",
	} {
		method, rest, _ := strings.Cut(request, " ")
		sent.Store(0)
		if got := fmt.Sprint(s.call(team.token, method+" "+team.path(rest), "").status, " after ", sent.Load()); got != want {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}

func TestOnlyRaysServicesAreReached(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	for name, labels := range map[string]map[string]string{"ray": {rayv1.LabelAppName: rayv1.AppName}, "other": nil} {
		service := &corev1.Service{ObjectMeta: named(team.namespace, name), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
		service.Labels = labels
		s.create(service)
	}
	s.toKubernetes.fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/proxy") {
			w.Header().Set("Set-Cookie", "__Host-raykeeper-session=planted; Secure; Path=/")
			w.Header().Set("Content-Security-Policy", "default-src *")
			fmt.Fprint(w, r.Method, " ", r.URL.RequestURI(), " [", r.Header.Get("Cookie"), "]")
		}
		return strings.Contains(r.URL.Path, "/proxy")
	}))
	services := "/api/v1/namespaces/" + team.namespace + "/services/"
	for _, request := range []string{"GET " + services + "ray/proxy", "POST " + services + "http:ray:dashboard/proxy/api/jobs/?a=b"} {
		got := s.call(team.token, request, "", "Cookie", "a=b")
		s.must(got.wants(http.StatusOK, request+" []"))
		if policy := got.header.Values("Content-Security-Policy"); got.header.Get("Set-Cookie") != "" || len(policy) != 1 ||
			!strings.HasPrefix(policy[0], "sandbox;") {
			t.Errorf("%s: got the headers %v", request, got.header)
		}
	}
	s.must(s.call(team.token, "GET "+services+"other:80/proxy/", "").wants(http.StatusNotFound, "not one of Ray's"))
	s.must(s.call(team.token, "GET "+services+"a:b:c:d/proxy/", "").wants(http.StatusBadRequest, "NAME:PORT"))
}

func TestKubeRaysFlags(t *testing.T) {
	const origin = "https://app.example.com"
	s := newScene(t, "--cors-allow-origin", origin)
	team := s.newTenant("viewer")
	for from, allowed := range map[string]string{origin: origin, "https://other.example.com": ""} {
		asked := s.call("", "OPTIONS "+team.path("rayjobs"), "", "Origin", from, "Access-Control-Request-Method", "POST")
		if asked.header.Get("Access-Control-Allow-Origin") != allowed ||
			strings.Contains(asked.header.Get("Access-Control-Allow-Headers"), "Authorization") != (allowed != "") {
			t.Errorf("%s: got %v", from, asked.header)
		}
	}
	if page := s.call("", "GET /signin", "", "Origin", origin); page.header.Get("Access-Control-Allow-Origin") != "" {
		t.Error("another origin may read the console's pages")
	}
	s.must(s.call("", "POST /apis/v1/namespaces/ml/clusters", "{}").
		wants(http.StatusGone, `"code":12`, "Use /apis/ray.io/v1/namespaces/ml/rayclusters,"))

	scraping := &rbacv1.ClusterRoleBinding{
		ObjectMeta: named("", team.namespace), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:monitoring"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: team.namespace, Name: "member"}},
	}
	s.must(s.call(team.token, "GET /metrics", "").wants(http.StatusForbidden))
	s.create(scraping)
	s.eventually(func() error {
		return s.call(team.token, "GET /metrics", "").wants(http.StatusOK, `raykeeper_server_requests_total{code="410",part="api"} 1`)
	})
}
