package main

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// serverValues are the values of charts/raykeeper under server.
type serverValues struct {
	Enabled bool
	Store   struct {
		URL              string `schema:"pattern: '^((s3|gs|azblob)://[^@/?]+/?([?].*)?)?$'"`
		Size             byteSize
		StorageClassName string
		ExistingClaim    string
	}
	Retention        string `schema:"pattern: '^([1-9][0-9]*d|([0-9]+[hms])+)$'"`
	MaxVolumePercent int    `schema:"minimum: 1, maximum: 95"`
	MaxSize          byteSize
	MaxSessionSize   byteSize
	Readers          []rbacv1.Subject

	Ingress struct {
		Enabled         bool
		Host            hostName
		DashboardDomain hostName
		TLSSecretName   string
		ClassName       string
		Annotations     map[string]string
	}
	ConsoleURL string `schema:"pattern: '^(https?://[^/?#@ ]+/?)?$'"`
	OIDC       struct {
		IssuerURL      string `schema:"pattern: '^(https://.+)?$'"`
		ClientID       string
		ExistingSecret string
		Scopes         []string
		CAFile         string
	}
	CORSAllowOrigin string `schema:"pattern: '^([*]|https?://[^/?#@ ]+)?$'"`

	ServiceAccountAnnotations map[string]string
	Env                       []corev1.EnvVar
	EnvFrom                   []corev1.EnvFromSource
	Volumes                   []corev1.Volume
	VolumeMounts              []corev1.VolumeMount
	Labels                    map[string]string
	Annotations               map[string]string
	NodeSelector              map[string]string
	Affinity                  corev1.Affinity
	Tolerations               []corev1.Toleration
	PriorityClassName         string
	Resources                 corev1.ResourceRequirements
	PodSecurityContext        corev1.PodSecurityContext
}

// hostName has no scheme, port or wildcard.
type hostName string

func (hostName) schema() jsonSchema {
	return extended(typed("string"), jsonSchema{"pattern": `^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`})
}

// byteSize needs a unit, since a bare 20 would be 20 bytes.
type byteSize string

func (byteSize) schema() jsonSchema {
	return extended(typed("string"), jsonSchema{"pattern": `^([0-9]+(\.[0-9]+)?[MGTP]i?)?$`})
}
