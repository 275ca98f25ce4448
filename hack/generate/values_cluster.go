package main

import (
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// clusterValues are the values of charts/ray-cluster, whose values.yaml says what each means.
type clusterValues struct {
	commonValues
	UpgradeStrategy rayv1.UpgradeStrategy `json:"upgradeStrategy"`
	AuthOptions     rayv1.AuthOptions     `json:"authOptions"`
	TLSOptions      rayv1.TLSOptions      `json:"tlsOptions"`
	NetworkPolicy   rayv1.NetworkPolicy   `json:"networkPolicy"`

	Common struct {
		ContainerEnv []envValues `json:"containerEnv"`
	} `json:"common"`
	Service struct {
		Type serviceType `json:"type"`

		Port        any `json:"port" unused:"the head's Service has Ray's ports, and those in head.ports"`
		HeadService any `json:"headService" unused:"use head.headService"`
	} `json:"service"`
	GCSFaultTolerance struct {
		Enabled                  bool                  `json:"enabled"`
		RedisAddress             string                `json:"redisAddress"`
		ExternalStorageNamespace string                `json:"externalStorageNamespace"`
		RedisUsername            redisCredentialValues `json:"redisUsername" schema:"type: [object, string, 'null']"`
		RedisPassword            redisCredentialValues `json:"redisPassword" schema:"type: [object, string, 'null']"`
	} `json:"gcsFaultTolerance"`
	Head struct {
		rayPodValues
		RayVersion              version                 `json:"rayVersion"`
		EnableInTreeAutoscaling bool                    `json:"enableInTreeAutoscaling"`
		AutoscalerOptions       rayv1.AutoscalerOptions `json:"autoscalerOptions"`
		HeadService             corev1.Service          `json:"headService"`
		EnableIngress           bool                    `json:"enableIngress"`
		IngressOptions          rayv1.IngressOptions    `json:"ingressOptions"`

		GroupName any `json:"groupName" unused:"the head's group is always named headgroup"`
		Replicas  any `json:"replicas" unused:"a cluster has one head"`
	} `json:"head" required:"true"`
	Worker struct {
		workerValues
		GroupName string `json:"groupName" required:"true" schema:"minLength: 1"`
	} `json:"worker"`
	AdditionalWorkerGroups map[string]struct {
		workerValues
		GroupName any `json:"groupName" unused:"an additional group is named by its key"`
	} `json:"additionalWorkerGroups"`

	HeadServiceSuffix any `json:"headServiceSuffix" unused:"the operator gives workers the head's address"`
}

// envValues is a variable of a Ray container.
type envValues struct {
	corev1.EnvVar
	// Published values files have this misspelling. KubeRay's chart passes it on, and the API server drops it.
	Values any `json:"values" unused:"the variable is empty unless you write value"`
}

// redisCredentialValues has no name, so that its schema is written in place and can admit a bare string too.
type redisCredentialValues = struct{ rayv1.RedisCredential }

type workerValues struct {
	rayPodValues
	Disabled    bool `json:"disabled"`
	Replicas    int  `json:"replicas" schema:"minimum: 0"`
	MinReplicas int  `json:"minReplicas" schema:"minimum: 0"`
	MaxReplicas int  `json:"maxReplicas" schema:"minimum: 0"`
	NumOfHosts  int  `json:"numOfHosts" schema:"minimum: 1"`

	MiniReplicas                 any `json:"miniReplicas" unused:"write minReplicas"`
	MaxiReplicas                 any `json:"maxiReplicas" unused:"write maxReplicas"`
	InitContainerImage           any `json:"initContainerImage" unused:"wait-gcs-ready has Ray's image"`
	InitContainerSecurityContext any `json:"initContainerSecurityContext" unused:"use securityContext"`
}

type rayPodValues struct {
	Image          imageValues           `json:"image"`
	RayStartParams map[string]startParam `json:"rayStartParams"`
	InitArgs       map[string]startParam `json:"initArgs"`

	Command         []string                    `json:"command"`
	Args            []string                    `json:"args"`
	ContainerEnv    []envValues                 `json:"containerEnv"`
	EnvFrom         []corev1.EnvFromSource      `json:"envFrom"`
	Ports           []corev1.ContainerPort      `json:"ports"`
	Resources       corev1.ResourceRequirements `json:"resources"`
	Lifecycle       corev1.Lifecycle            `json:"lifecycle"`
	SecurityContext corev1.SecurityContext      `json:"securityContext"`
	VolumeMounts    []corev1.VolumeMount        `json:"volumeMounts"`

	Labels                    map[string]string                 `json:"labels"`
	Annotations               map[string]string                 `json:"annotations"`
	InitContainers            []corev1.Container                `json:"initContainers"`
	SidecarContainers         []corev1.Container                `json:"sidecarContainers"`
	Volumes                   []corev1.Volume                   `json:"volumes"`
	ResourceClaims            []corev1.PodResourceClaim         `json:"resourceClaims"`
	PodSecurityContext        corev1.PodSecurityContext         `json:"podSecurityContext"`
	ServiceAccountName        string                            `json:"serviceAccountName"`
	RestartPolicy             string                            `json:"restartPolicy" schema:"enum: ['', Always, OnFailure, Never, null]"`
	RuntimeClassName          string                            `json:"runtimeClassName"`
	NodeSelector              map[string]string                 `json:"nodeSelector"`
	Affinity                  corev1.Affinity                   `json:"affinity"`
	Tolerations               []corev1.Toleration               `json:"tolerations"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
	Priority                  int                               `json:"priority"`
	PriorityClassName         string                            `json:"priorityClassName"`
	DNSConfig                 corev1.PodDNSConfig               `json:"dnsConfig"`

	Type any `json:"type" unused:"the operator labels each Pod as a head or a worker"`
}

// startParam need not be quoted: the chart turns it into a string.
type startParam string

func (startParam) schema() jsonSchema { return typed("string", "number", "boolean") }
