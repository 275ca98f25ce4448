package controller

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	caCertificate     = "ray-ca-certificate-demo"
	headCertificate   = "ray-head-cert-demo"
	workerCertificate = "ray-worker-cert-demo"
	headSecret        = `{apiVersion: v1, kind: Secret, metadata: {name: ray-head-secret-demo}}`
)

var withTLSOptions = set("/spec/tlsOptions", inline("{enabled: true}"))

// installCertManagerAPI installs the CRDs, until the test and its subtests end.
func (s *scene) installCertManagerAPI() {
	s.Helper()
	list, err := s.edited(s.manifest("../testdata/cert-manager.yaml"), nil).ToList()
	s.must(err)
	for _, crd := range list.Items {
		// Under -count, those of the run before may still be going.
		s.eventually(func() error { return admin.Create(s.Context(), &crd) })
		s.Cleanup(func() { s.must(admin.Delete(context.Background(), &crd)) })
	}
}

// issued is a handle on an Issuer or a Certificate, for which the test plays cert-manager.
type issued struct{ object }

func (s *scene) certificate(name string) issued {
	return issued{s.object("cert-manager.io/v1", "Certificate", name)}
}

func (s *scene) certIssuer(name string) issued {
	return issued{s.object("cert-manager.io/v1", "Issuer", name)}
}

// say writes a status, in which %d stands for the object's generation.
func (i issued) say(status string) {
	i.s.Helper()
	i.s.eventually(func() error {
		u := i.get()
		edited := i.s.edited(u, []edit{set("/status", inline(fmt.Sprintf(status, u.GetGeneration())))})
		return i.s.client.Status().Update(i.s.Context(), edited)
	})
}

func (i issued) issue() {
	i.s.Helper()
	i.say(`{revision: 1, notAfter: "2999-01-01T00:00:00Z", conditions: [{type: Ready, status: "True", observedGeneration: %d}]}`)
}

// reissuing says that a valid certificate does not match the spec.
func (i issued) reissuing(underWay metav1.ConditionStatus, message string) {
	i.s.Helper()
	i.say(`{revision: 1, notAfter: "2999-01-01T00:00:00Z", conditions: [
	  {type: Ready, status: "False", observedGeneration: %d, message: outdated},
	  {type: Issuing, status: "` + string(underWay) + `", message: ` + message + `}]}`)
}

func (i issued) waitList(field string, want ...string) {
	i.s.Helper()
	i.s.eventually(func() error {
		got, _, _ := unstructured.NestedStringSlice(i.get().Object, "spec", field)
		return differ(field+" of "+i.name, got, want)
	})
}

func (s *scene) issueAuthority() {
	s.Helper()
	s.certificate(caCertificate).issue()
	for _, name := range []string{"ray-selfsigned-issuer-demo", "ray-ca-issuer-demo"} {
		s.certIssuer(name).say(`{conditions: [{type: Ready, status: "True", observedGeneration: %d}]}`)
	}
}

func (s *scene) issueAll() {
	s.Helper()
	s.issueAuthority()
	s.certificate(headCertificate).issue()
	s.certificate(workerCertificate).issue()
}

// uncertified is a Pod that waits in its first init container.
func uncertified(addresses ...string) fate {
	return func(pod *corev1.Pod) corev1.PodStatus {
		status := waiting("PodInitializing", "")(pod)
		status.PodIP = addresses[0]
		for _, address := range addresses {
			status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: address})
		}
		status.InitContainerStatuses = []corev1.ContainerStatus{
			{Name: pod.Spec.InitContainers[0].Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}
		return status
	}
}

func TestMutualTLS(t *testing.T) {
	s := newScene(t)
	c := s.createCluster(withTLSOptions)
	c.waitNotReady(rayv1.ReasonAPIMissing, "spec.tlsOptions", "Install cert-manager")
	s.installCertManagerAPI()
	c.edit(set(replicas, 1)) // Spares the test the back-off.
	c.waitNotReady(rayv1.ReasonCertificatePending, "ray-selfsigned-issuer-demo")

	s.issueAuthority()
	s.certificate(headCertificate).issue()
	const denied = `{conditions: [{type: Issuing, status: "False", observedGeneration: %d, message: denied by policy}]}`
	s.certificate(workerCertificate).say(denied)
	c.waitNotReady(rayv1.ReasonCertificateFailed, workerCertificate, "denied by policy")
	s.waitEvent(rayv1.ReasonCertificateFailed, "denied by policy")
	c.keeps(nil)

	s.certificate(workerCertificate).issue()
	c.waitReady()
	s.waitEvent("MTLSPKIReady")
	s.certificate(headCertificate).waitList("dnsNames", "localhost", "demo-head-svc."+s.namespace+".svc.cluster.local")
	s.certificate(headCertificate).waitList("ipAddresses", "127.0.0.1", podIP)
	for _, name := range []string{"ray-head-secret-demo", "ray-worker-secret-demo", "demo-ca-secret-" + string(c.get().GetUID())[:8]} {
		s.equal("the owner of "+name, s.object("v1", "Secret", name).get().GetOwnerReferences()[0].UID, c.get().GetUID())
	}
	s.waitQuiet(time.Second)

	const expired = `{revision: 1, notAfter: "2001-01-01T00:00:00Z", conditions: [{type: Ready, status: "False", observedGeneration: %d}]}`
	s.certificate(headCertificate).say(expired)
	c.waitNotReady(rayv1.ReasonCertificateFailed, headCertificate, "expired at 2001-01-01")

	c.edit(remove("/spec/tlsOptions"))
	c.waitNotReady(rayv1.ReasonTLSMismatch, "runs with TLS")
	s.equal("deletions while a Pod has TLS", len(s.api.requests(deletes("certificates"))), 0)
	for _, pod := range c.pods() {
		s.deletePod(pod)
	}
	s.certificate(headCertificate).waitGone()
	s.certIssuer("ray-ca-issuer-demo").waitGone()
	c.waitReady()
	s.stopOperator()

	t.Run("certificates follow the Pods", tlsFollowsPods)
	t.Run("existing objects are kept", tlsKeepsExisting)
	t.Run("a foreign Secret is left alone", tlsSparesForeignSecret)
}

func tlsFollowsPods(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold("pool", unscheduled(corev1.PodReasonSchedulingGated, ""))
	c, certificate := s.createCluster(withTLSOptions), s.certificate(workerCertificate)
	s.issueAll()
	pods := c.waitGroup("pool", 2)
	s.eventually(func() error { return differ("gated Pods", len(slices.DeleteFunc(c.group("pool"), hasNoConditions)), 2) })
	certified := func(pod corev1.Pod, want string) func() error {
		return func() error {
			annotations := s.object("v1", "Pod", pod.Name).get().GetAnnotations()
			return differ(rayv1.AnnotationCertified, annotations[rayv1.AnnotationCertified], want)
		}
	}

	s.kubelet.report(&pods[0], uncertified("127.1.0.1", "fd00::1"))
	certificate.waitList("ipAddresses", "127.0.0.1", "127.1.0.1", "fd00::1")
	c.waitNotReady(rayv1.ReasonCertificatePending, workerCertificate)

	// An issuance under way is not disturbed, and holds no new Pod back.
	certificate.reissuing(metav1.ConditionTrue, "the spec changed")
	c.waitNotReady(rayv1.ReasonCertificatePending, "outdated")
	s.kubelet.report(&pods[1], uncertified("127.1.0.2"))
	c.edit(set(replicas, 3))
	c.waitGroup("pool", 3)
	s.waitQuiet(300 * time.Millisecond)
	s.must(certified(pods[0], "")())
	certificate.waitList("ipAddresses", "127.0.0.1", "127.1.0.1", "fd00::1")
	certificate.reissuing(metav1.ConditionFalse, "the issuer is down")
	c.waitNotReady(rayv1.ReasonCertificateFailed, "the issuer is down")

	certificate.waitList("ipAddresses", "127.0.0.1", "127.1.0.1", "127.1.0.2", "fd00::1")
	certificate.issue()
	s.eventually(certified(pods[0], "127.1.0.1"))
	s.eventually(certified(pods[1], "127.1.0.2"))

	s.deletePod(pods[0])
	certificate.waitList("ipAddresses", "127.0.0.1", "127.1.0.2")
}

func hasNoConditions(pod corev1.Pod) bool { return len(pod.Status.Conditions) == 0 }

// tlsKeepsExisting starts from Certificates with the contract's names, and specs unlike ours.
func tlsKeepsExisting(t *testing.T) {
	s := newIdleScene(t)
	c := s.createCluster(withTLSOptions)
	caSecret := "demo-ca-secret-" + string(c.get().GetUID())[:8]
	existing := func(name, spec string, edits ...edit) issued {
		return issued{s.create(inline("{apiVersion: cert-manager.io/v1, kind: Certificate, spec: "+spec+"}"),
			append(edits, nameIs(name), ownerIs(c.object))...)}
	}
	ca := existing(caCertificate, `{isCA: true, commonName: other, duration: 87600h, issuerRef: {name: ray-selfsigned-issuer-demo}}`,
		set("/spec/secretName", caSecret))
	const workersSpec = `{commonName: worker, secretName: ray-worker-secret-demo, issuerRef: {name: ray-ca-issuer-demo},
  dnsNames: [ray.example.com, localhost], ipAddresses: [127.0.0.1]}`
	workers := existing(workerCertificate, workersSpec, set(label(rayv1.LabelCreatedBy), rayv1.CreatedBy))
	leftOver := s.create(headSecret, annotate("cert-manager.io/certificate-name", headCertificate))
	version := leftOver.get().GetResourceVersion()
	s.startOperator()
	s.issueAll()
	c.waitReady()
	workers.waitList("ipAddresses", "127.0.0.1", podIP)
	workers.waitList("dnsNames", "ray.example.com", "localhost")
	s.waitQuiet(time.Second)
	s.equal("the CA's generation", ca.get().GetGeneration(), int64(1))
	s.equal("the generation of the workers' certificate", workers.get().GetGeneration(), int64(2))
	s.equal("the Secret's version", leftOver.get().GetResourceVersion(), version)

	workers.edit(set("/spec/secretName", "elsewhere"), set("/spec/dnsNames", []string{"ray.example.com"}))
	workers.waitList("dnsNames", "ray.example.com", "localhost")
	s.equal("secretName", workers.get().Object["spec"].(map[string]any)["secretName"], "ray-worker-secret-demo")
}

func tlsSparesForeignSecret(t *testing.T) {
	s := newScene(t)
	secret := s.create(headSecret)
	c := s.createCluster(withTLSOptions)
	c.waitNotReady(rayv1.ReasonNameClash, `Secret "ray-head-secret-demo"`)
	if _, err := s.certificate(headCertificate).find(); err == nil {
		s.Error("a Certificate would have cert-manager overwrite the Secret")
	}
	secret.delete()
	s.issueAll()
	c.waitReady()
}
