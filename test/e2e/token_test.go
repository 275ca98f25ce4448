package e2e

import (
	"encoding/base64"
	"net"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
)

const tokenExample = "../../examples/raycluster-token.yaml"

var withToken = set("/spec/authOptions", inline(`{mode: token}`))

// printsToken is a careless job, whose failure puts the end of its log into status.
const printsToken = `echo "my token is $RAY_AUTH_TOKEN"; exit 7`

func (s *scene) applyPrivate() cluster {
	s.Helper()
	c := s.applyCluster(tokenExample, stopQuickly...)
	s.step("start", func() { c.waitReady(); c.waitAutoscaler(rayv1.ReasonAutoscaling) })
	return c
}

// keepsTokenSecret looks for the token, plain and as a Secret holds it, wherever the operator writes.
func (c cluster) keepsTokenSecret() {
	c.s.Helper()
	encoded := c.s.kubectl("get", "secret", c.name, "-o", "jsonpath={.data.auth_token}")
	token, err := base64.StdEncoding.DecodeString(encoded)
	c.s.must(err)
	for where, text := range map[string]string{
		"the objects":        c.s.kubectl("get", "rayclusters,rayjobs,rayservices,pods,jobs,events", "-o", "json"),
		"the operator's log": c.s.kubectl("logs", "--namespace", operator.namespace, "-l", operatorLabel, "--tail=-1"),
	} {
		c.s.holds(where, text, c.s.namespace)
		if strings.Contains(text, string(token)) || strings.Contains(text, encoded) {
			c.s.Errorf("the token is in %s", where)
		}
	}
}

func TestTokenExample(t *testing.T) {
	s := quick(t)
	c := s.applyPrivate()
	overHTTP := c.applyJob("http", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: printsToken})
	submitted := c.applyJob("submitted", rayv1.RayJobSpec{SubmissionMode: rayv1.K8sJobMode, Entrypoint: printsToken})
	s.step("only the token admits a caller", func() {
		answers, err := c.python("testdata/callers.py")
		s.must(err)
		const want = "none 401 UNAUTHENTICATED\nwrong 403 UNAUTHENTICATED\nright 200 OK"
		s.equal("the answers of the dashboard and the GCS", strings.TrimSpace(answers), want)
	})
	s.step("jobs run, and what they print is hidden", func() {
		for _, j := range []job{overHTTP, submitted} {
			j.waitFailed(rayv1.ReasonAppFailed)
			s.holds("the job "+j.name, s.kubectl("get", "rayjob", j.name, "-o", "jsonpath={.status}"), "my token is [token]")
		}
		s.wait("condition=Failed", "job/"+submitted.name)
		s.holds("the submitter's log", s.kubectl("logs", "job/"+submitted.name), "my token is [token]")
	})
	c.keepsTokenSecret()
}

func TestTokenScalesAndPassesTheProxy(t *testing.T) {
	s := full(t)
	c := s.applyPrivate()
	s.step("a job gets a worker", func() {
		c.applyJob("needy", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: "true", EntrypointNumCPUs: 1}).waitSucceeded()
		c.waitWorkerCount(1)
	})
	s.step("calls through the API server", func() {
		log.SetLogger(logr.Discard())
		server, err := config.GetConfig()
		s.must(err)
		secrets, err := client.New(server, client.Options{})
		s.must(err)
		dialer := &raywatch.Dialer{Secrets: secrets, Server: server, Proxy: true}
		// Only the port counts, which an address that cannot be dialled shows.
		head, address := dialer.Head(new(c.get()), new(s.pod(c.head()))), net.JoinHostPort("unused.invalid", "8265")
		jobs := head.Jobs(address)
		s.must(jobs.Submit(s.Context(), []byte(`{"submission_id": "relayed", "entrypoint": "true"}`)))
		for id, known := range map[string]bool{"relayed": true, "unknown": false} {
			got, err := jobs.Get(s.Context(), id)
			s.must(err)
			s.equal("Ray knows the job "+id, got != nil, known)
		}
		_, err = head.Serve(address).Status(s.Context())
		s.must(err)
	})
	c.keepsTokenSecret()
}

func TestTokenInService(t *testing.T) {
	s := full(t)
	r := s.applyService(newRay, inCluster(withToken)...)
	s.needLab()
	r.waitAnswers()
	r.active().keepsTokenSecret()
}

func TestTokenInSidecars(t *testing.T) {
	s := full(t)
	var private rayv1.RayCluster
	s.must(yaml.Unmarshal([]byte(s.read(tokenExample)), &private))
	// Without the example's annotation, the autoscaler is the sidecar.
	spec := &private.Spec
	spec.HeadGroupSpec.Template.Spec.TerminationGracePeriodSeconds = new(int64(1))
	s.applySpec("RayJob", "sidecars", rayv1.RayJobSpec{SubmissionMode: rayv1.SidecarMode, Entrypoint: "true", RayClusterSpec: spec})
	j := job{s, "sidecars"}
	j.waitSucceeded()
	j.cluster().waitAutoscaler(rayv1.ReasonAutoscaling)
	j.cluster().keepsTokenSecret()
}
