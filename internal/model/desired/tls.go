package desired

import (
	"crypto/tls"
	"crypto/x509"
	_ "embed"
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

const (
	// TLSWaitContainerName names the init container in which a Pod waits for its certificate.
	TLSWaitContainerName = "wait-for-tls-ip-san"
	// TLSServerName is in every certificate of a cluster, whatever addresses its Pods have.
	TLSServerName = "localhost"
	// TLSAuthorityKey is the key of the CA's certificate in a Secret, beside tls.crt and tls.key.
	TLSAuthorityKey = "ca.crt"
	// TLSVolume holds a Pod's certificate.
	TLSVolume = "ray-tls"
	// TLSPath is where the containers that speak to Ray mount TLSVolume.
	TLSPath = "/etc/ray/tls"

	tlsCertificateFile = TLSPath + "/" + corev1.TLSCertKey
)

// tlsWaitProgram is in Python, which every image of Ray has, unlike openssl.
//
//go:embed tls_wait.py
var tlsWaitProgram string

// TLSEnv returns the variables that turn on mutual TLS in Ray.
func TLSEnv() []corev1.EnvVar {
	return []corev1.EnvVar{
		{Name: "RAY_USE_TLS", Value: "1"},
		{Name: "RAY_TLS_SERVER_CERT", Value: tlsCertificateFile},
		{Name: "RAY_TLS_SERVER_KEY", Value: TLSPath + "/" + corev1.TLSPrivateKeyKey},
		{Name: "RAY_TLS_CA_CERT", Value: TLSPath + "/" + TLSAuthorityKey},
	}
}

// SpeaksTLS reports whether a Pod was made with mutual TLS, which the spec may have changed since.
func SpeaksTLS(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, containerNamed(TLSWaitContainerName))
}

// HeadTLSSecretName names the Secret of the head's certificate, which is valid for a client too.
func HeadTLSSecretName(c *rayv1.RayCluster) string { return tlsSecretName(c, rayv1.NodeTypeHead) }

func tlsSecretName(c *rayv1.RayCluster, nodeType string) string {
	return "ray-" + nodeType + "-secret-" + c.Name
}

// addTLS gives the key only to the containers that use Ray's gRPC. Submitters and the history
// collector use HTTP.
func (b *podBuilder) addTLS() {
	if !rayspec.WantsTLS(&b.cluster.Spec) {
		return
	}
	pod := &b.pod.Spec
	secret := tlsSecretName(b.cluster, b.group.nodeType())
	addVolume(pod, TLSVolume, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}})
	for i := range pod.Containers {
		if i == 0 || (b.group.Head && pod.Containers[i].Name == rayv1.AutoscalerContainer) {
			useTLS(&pod.Containers[i])
		}
	}
	for i := range pod.InitContainers {
		if pod.InitContainers[i].Name == WaitContainerName {
			useTLS(&pod.InitContainers[i])
		}
	}
	pod.InitContainers = slices.Insert(pod.InitContainers, 0, b.waitForCertificate())
}

func useTLS(container *corev1.Container) {
	setEnv(container, TLSEnv()...)
	if mountAt(container, TLSPath) == nil {
		container.VolumeMounts = append(container.VolumeMounts, tlsMount)
	}
}

var tlsMount = corev1.VolumeMount{Name: TLSVolume, MountPath: TLSPath, ReadOnly: true}

// waitForCertificate returns the init container that waits until the certificate names the Pod's IP. Ray's
// processes dial each other by IP, and read their certificate only as they start.
func (b *podBuilder) waitForCertificate() corev1.Container {
	wait := b.scriptContainer(TLSWaitContainerName, runPython, shellword.Escape(tlsWaitProgram), tlsCertificateFile)
	wait.VolumeMounts = []corev1.VolumeMount{tlsMount}
	wait.Resources = guaranteed("50m", "64Mi")
	// The template's PATH may be what finds Python, and may be built from any variable before it.
	wait.Env = wait.Env[:slices.IndexFunc(wait.Env, named("PATH"))+1]
	setEnv(&wait, fromField("POD_IP", "status.podIP"))
	return wait
}

// ClientTLS returns the config with which to call a GCS, from the head's Secret, or nil if that holds no certificate.
// It gives no error, since the parser's may quote the private key.
func ClientTLS(secret *corev1.Secret) *tls.Config {
	authority := x509.NewCertPool()
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil || !authority.AppendCertsFromPEM(secret.Data[TLSAuthorityKey]) {
		return nil
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, RootCAs: authority, ServerName: TLSServerName,
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2"},
	}
}
