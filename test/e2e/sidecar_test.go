package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
)

// credentials is where Ray's autoscaler looks for its token and the API server's certificate.
const credentials = "/var/run/secrets/kubernetes.io/serviceaccount"

func TestSidecarSurvivesRotation(t *testing.T) {
	s := quick(t)
	s.needLab()
	c := s.applyAutoscaled(sidecarV2, oldRay)
	d, checkHead := c.drive(), c.watchHead()
	s.step("scale up", d.grow)
	s.step("rotate the token", c.rotateToken)
	s.step("scale up again", d.grow)
	c.waitAutoscaler(rayv1.ReasonAutoscaling)
	checkHead()
}

// This is the control of TestSidecarSurvivesRotation: the same Ray, without the supervisor.
func TestBareSidecarStallsOnRotation(t *testing.T) {
	s := full(t)
	s.needLab()
	c := s.applyAutoscaled(sidecarV2, oldRay, bareSidecar...)
	d, checkHead := c.drive(), c.watchHead()
	s.step("scale up", d.grow)
	s.step("rotate the token", c.rotateToken)
	d.tasks(1, oneCPU)
	c.waitAutoscaler(rayv1.ReasonUnauthorized, "401")
	s.equal("workers", len(c.workers()), 1)
	checkHead()
}

// rotateToken returns once the API server refuses the token that the sidecar had.
func (c cluster) rotateToken() {
	c.s.Helper()
	old := c.sidecarToken()
	c.s.equal("the token is valid at first", c.s.accepts(old), true)
	c.s.kubectl("annotate", "pod", c.head(), "lab.raykeeper.io/rotate-token=now")
	c.s.eventually(func() error {
		return failIf(c.s.accepts(old), "the old token of %s is still valid", c.name)
	})
}

func (c cluster) sidecarToken() string {
	c.s.Helper()
	return c.s.kubectl("exec", c.head(), "-c", rayv1.AutoscalerContainer, "--", "cat", credentials+"/token")
}

func (s *scene) accepts(token string) bool {
	s.Helper()
	review := fmt.Sprintf(`{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": %q}}`, token)
	answer := s.feed(review, "create", "--validate=false", "-f", "-", "-o", "jsonpath={.status.authenticated}")
	return answer == "true"
}

func TestSidecarWithoutPermission(t *testing.T) {
	s := full(t)
	s.refusedSidecar(sidecarV1, s.kubectl("get", "configmap", "kube-root-ca.crt", "-o", `jsonpath={.data.ca\.crt}`), rayv1.ReasonForbidden)
}

func TestSidecarWithWrongCertificate(t *testing.T) {
	s := full(t)
	authority, _, err := cert.GenerateSelfSignedCertKey("unrelated.invalid", nil, nil)
	s.must(err)
	s.refusedSidecar(sidecarV2, string(authority), rayv1.ReasonCertificateError)
}

// refusedSidecar gives the sidecar this ca.crt, and the token of an account that has no role.
func (s *scene) refusedSidecar(by scaler, authority, reason string) {
	s.kubectl("create", "serviceaccount", "unbound")
	token := strings.TrimSpace(s.kubectl("create", "token", "unbound"))
	s.kubectl("create", "secret", "generic", "unbound", "--from-literal=token="+token, "--from-literal=ca.crt="+authority)
	c := s.applyAutoscaled(by, oldRay,
		set(headPod+"/volumes", inline("[{name: unbound, secret: {secretName: unbound}}]")),
		set(options+"/volumeMounts", inline("[{name: unbound, mountPath: "+credentials+"}]")))
	checkHead := c.watchHead()
	c.waitAutoscaler(reason)
	checkHead()
	s.doctorFinds(doctor.Fault, reason, "log of container autoscaler")
}

func TestSidecarWithBadImage(t *testing.T) {
	c := full(t).applyAutoscaled(sidecarV2, oldRay, set(options+"/image", "registry.invalid/ray:1"))
	c.waitAutoscaler(rayv1.ReasonImagePullFailed, "registry.invalid/ray")
}
