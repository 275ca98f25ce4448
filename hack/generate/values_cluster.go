package main

import (
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// clusterValues are the values of charts/ray-cluster, whose values.yaml says what each means.
type clusterValues struct {
	commonValues
	UpgradeStrategy rayv1.UpgradeStrategy
	AuthOptions     rayv1.AuthOptions
	TLSOptions      rayv1.TLSOptions
	NetworkPolicy   rayv1.NetworkPolicy

	Common struct {
		ContainerEnv []envValues
	}
	Service struct {
		Type serviceType

		Port        any `unused:"the head's Service has Ray's ports, and those in head.ports"`
		HeadService any `unused:"use head.headService"`
	}
	GCSFaultTolerance struct {
		Enabled                  bool
		RedisAddress             string
		ExternalStorageNamespace string
		RedisUsername            redisCredentialValues `schema:"type: [object, string, 'null']"`
		RedisPassword            redisCredentialValues `schema:"type: [object, string, 'null']"`
	}
	Head struct {
		rayPodValues
		RayVersion              version
		EnableInTreeAutoscaling bool
		AutoscalerOptions       rayv1.AutoscalerOptions
		HeadService             corev1.Service
		EnableIngress           bool
		IngressOptions          rayv1.IngressOptions

		GroupName any `unused:"the head's group is always named headgroup"`
		Replicas  any `unused:"a cluster has one head"`
	} `required:"true"`
	Worker struct {
		workerValues
		GroupName string `required:"true" schema:"minLength: 1"`
	}
	AdditionalWorkerGroups map[string]struct {
		workerValues
		GroupName any `unused:"an additional group is named by its key"`
	}

	HeadServiceSuffix any `unused:"the operator gives workers the head's address"`
}

// envValues is a variable of a Ray container.
type envValues struct {
	corev1.EnvVar
	// Published values files have this misspelling. KubeRay's chart passes it on, and the API server drops it.
	Values any `unused:"the variable is empty unless you write value"`
}

// redisCredentialValues has no name, so that its schema is written in place and can admit a bare string too.
type redisCredentialValues = struct{ rayv1.RedisCredential }

type workerValues struct {
	rayPodValues
	Disabled    bool
	Replicas    int `schema:"minimum: 0"`
	MinReplicas int `schema:"minimum: 0"`
	MaxReplicas int `schema:"minimum: 0"`
	NumOfHosts  int `schema:"minimum: 1"`

	MiniReplicas                 any `unused:"write minReplicas"`
	MaxiReplicas                 any `unused:"write maxReplicas"`
	InitContainerImage           any `unused:"wait-gcs-ready has Ray's image"`
	InitContainerSecurityContext any `unused:"use securityContext"`
}

type rayPodValues struct {
	podValues
	Image          imageValues
	RayStartParams map[string]startParam
	InitArgs       map[string]startParam

	Command      []string
	Args         []string
	ContainerEnv []envValues
	EnvFrom      []corev1.EnvFromSource
	Ports        []corev1.ContainerPort
	Lifecycle    corev1.Lifecycle
	VolumeMounts []corev1.VolumeMount

	Annotations        map[string]string
	InitContainers     []corev1.Container
	SidecarContainers  []corev1.Container
	Volumes            []corev1.Volume
	ResourceClaims     []corev1.PodResourceClaim
	ServiceAccountName string
	RestartPolicy      string `schema:"enum: ['', Always, OnFailure, Never, null]"`
	RuntimeClassName   string
	Priority           int
	DNSConfig          corev1.PodDNSConfig

	Type any `unused:"the operator labels each Pod as a head or a worker"`
}

// startParam need not be quoted: the chart turns it into a string.
type startParam string

func (startParam) schema() jsonSchema { return typed("string", "number", "boolean") }
