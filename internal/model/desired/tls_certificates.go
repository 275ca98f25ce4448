package desired

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The kinds of cert-manager.
var (
	IssuerKind      = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Issuer"}
	CertificateKind = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"}
)

const (
	labelComponent = "app.kubernetes.io/component"
	// keepKey is a rotationPolicy. A new key would cut a renewed CA off from the certificates in use,
	// and could reach a starting process between its reads of the key and of the certificate.
	keepKey = "Never"
)

func rootIssuerName(c *rayv1.RayCluster) string { return "ray-selfsigned-issuer-" + c.Name }
func caIssuerName(c *rayv1.RayCluster) string   { return "ray-ca-issuer-" + c.Name }

// Authority returns the objects that make up the cluster's own CA. Each is ready only after the one before.
func Authority(c *rayv1.RayCluster) []*unstructured.Unstructured {
	secret := c.Name + "-ca-secret-" + string(c.UID[:min(len(c.UID), 8)])
	return []*unstructured.Unstructured{
		certManagerObject(c, IssuerKind, rootIssuerName(c), "selfsigned-issuer", map[string]any{
			"selfSigned": map[string]any{},
		}),
		certManagerObject(c, CertificateKind, "ray-ca-certificate-"+c.Name, "ca-certificate", map[string]any{
			"isCA": true, "commonName": "ray-ca-" + c.Name, "secretName": secret,
			"duration": "87600h0m0s", "renewBefore": "720h0m0s",
			"privateKey": map[string]any{"algorithm": "RSA", "size": int64(4096), "rotationPolicy": keepKey},
			"usages":     []any{"digital signature", "cert sign", "crl sign"},
			"issuerRef":  issuerRef(rootIssuerName(c)),
		}),
		certManagerObject(c, IssuerKind, caIssuerName(c), "ca-issuer", map[string]any{
			"ca": map[string]any{"secretName": secret},
		}),
	}
}

// NodeCertificate returns the Certificate that the Pods of one node type share.
func NodeCertificate(c *rayv1.RayCluster, nodeType string, podIPs []string, o Options) *unstructured.Unstructured {
	names := []string{TLSServerName}
	if nodeType == rayv1.NodeTypeHead {
		names = append(names, headHost(c, o))
	}
	return certManagerObject(c, CertificateKind, "ray-"+nodeType+"-cert-"+c.Name, nodeType+"-certificate", map[string]any{
		"secretName": tlsSecretName(c, nodeType),
		"duration":   "2160h0m0s", "renewBefore": "360h0m0s",
		"privateKey":  map[string]any{"algorithm": "RSA", "size": int64(2048), "rotationPolicy": keepKey},
		"usages":      []any{"digital signature", "key encipherment", "server auth", "client auth"},
		"dnsNames":    jsonList(names),
		"ipAddresses": jsonList(sortedSet(append([]string{"127.0.0.1"}, podIPs...))),
		"issuerRef":   issuerRef(caIssuerName(c)),
	})
}

// Amended returns want with the spec of the stored object, changed only where Ray would not work
// otherwise: cert-manager answers most changes with a new certificate, which for a CA can split a
// running cluster. With holdAddresses, even the Pods' addresses stay as they are.
func Amended(want, have *unstructured.Unstructured, holdAddresses bool) *unstructured.Unstructured {
	spec, found, _ := unstructured.NestedMap(have.Object, "spec")
	if !found || want.GetKind() != CertificateKind.Kind {
		return want
	}
	amended := want.DeepCopy()
	wanted := amended.Object["spec"].(map[string]any)
	for _, field := range []string{"secretName", "isCA"} {
		if value, set := wanted[field]; set {
			spec[field] = value
		}
	}
	if ref, _ := spec["issuerRef"].(map[string]any); ref["name"] != wanted["issuerRef"].(map[string]any)["name"] {
		spec["issuerRef"] = wanted["issuerRef"]
	}
	names := specList(have, "dnsNames")
	for _, name := range specList(want, "dnsNames") {
		if !slices.Contains(names, name) {
			names = append(names, name)
			spec["dnsNames"] = jsonList(names)
		}
	}
	addresses := CertifiedAddresses(want)
	if len(addresses) > 0 && !holdAddresses && !slices.Equal(addresses, CertifiedAddresses(have)) {
		spec["ipAddresses"] = wanted["ipAddresses"]
	}
	amended.Object["spec"] = spec
	return amended
}

// CertifiedAddresses returns the IP addresses that a Certificate asks for, sorted.
func CertifiedAddresses(certificate *unstructured.Unstructured) []string {
	return sortedSet(specList(certificate, "ipAddresses"))
}

// CertificateSecret returns the empty Secret for cert-manager to fill in. One that cert-manager made itself
// would have no owner, and leave a private key behind. The cluster owns it but is not its controller, since
// cert-manager can be configured to make the Certificate its controller.
func CertificateSecret(c *rayv1.RayCluster, certificate *unstructured.Unstructured) *corev1.Secret {
	name, _, _ := unstructured.NestedString(certificate.Object, "spec", "secretName")
	secret := &corev1.Secret{
		ObjectMeta: ChildMeta(c, name),
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: {}, corev1.TLSPrivateKeyKey: {}},
	}
	owner := &secret.OwnerReferences[0]
	owner.Controller, owner.BlockOwnerDeletion = nil, nil
	return secret
}

func certManagerObject(
	c *rayv1.RayCluster, kind schema.GroupVersionKind, name, component string, spec map[string]any,
) *unstructured.Unstructured {
	return newUnstructured(kind, ChildMeta(c, name, appName, map[string]string{labelComponent: component}), spec)
}

func issuerRef(name string) map[string]any {
	return map[string]any{"group": IssuerKind.Group, "kind": IssuerKind.Kind, "name": name}
}

func specList(object *unstructured.Unstructured, field string) []string {
	list, _, _ := unstructured.NestedStringSlice(object.Object, "spec", field)
	return list
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func jsonList(list []string) []any {
	items := make([]any, len(list))
	for i, item := range list {
		items[i] = item
	}
	return items
}
