package main

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// operatorValues are the values of charts/raykeeper, whose values.yaml says what each means.
type operatorValues struct {
	commonValues
	operatorSettings
	operatorAccess
	operatorPod
	Replicas            int `json:"replicas" required:"true" schema:"minimum: 0"`
	PodDisruptionBudget struct {
		Enabled bool `json:"enabled"`
	} `json:"podDisruptionBudget"`
	Service struct {
		Type serviceType `json:"type"`
		Port int         `json:"port" schema:"minimum: 1, maximum: 65535"`
	} `json:"service"`
	Metrics metricsValues `json:"metrics"`

	Ingress              any `json:"ingress" unused:"the chart makes no Ingress for the operator"`
	CreateCustomResource any `json:"createCustomResource" unused:"Helm installs the CRDs, unless it is given --skip-crds"`
}

type operatorSettings struct {
	LeaderElectionEnabled bool            `json:"leaderElectionEnabled"`
	ReconcileConcurrency  int             `json:"reconcileConcurrency" required:"true" schema:"minimum: 1"`
	DefaultAutoscaler     string          `json:"defaultAutoscaler" schema:"enum: [sidecar, native]"`
	WatchNamespace        namespaceList   `json:"watchNamespace"`
	IgnoreLeasesIn        []namespaceName `json:"ignoreLeasesIn" schema:"uniqueItems: true"`
	UseKubernetesProxy    bool            `json:"useKubernetesProxy"`
	KubeClient            struct {
		QPS   float64 `json:"qps" schema:"exclusiveMinimum: 0"`
		Burst int     `json:"burst" schema:"minimum: 1"`
	} `json:"kubeClient"`
	FeatureGates []struct {
		Name    gateName `json:"name" required:"true"`
		Enabled bool     `json:"enabled" required:"true" schema:"type: [boolean, string]"`
	} `json:"featureGates"`
	BatchScheduler struct {
		Name    string `json:"name" schema:"enum: ['', volcano, yunikorn, kai-scheduler, scheduler-plugins]"`
		Enabled bool   `json:"enabled"`
	} `json:"batchScheduler"`
	Logging struct {
		StdoutEncoder string `json:"stdoutEncoder" schema:"enum: ['', json, console]"`
		FileEncoder   string `json:"fileEncoder" schema:"enum: ['', json, console]"`
		BaseDir       string `json:"baseDir" schema:"pattern: '^(/.+)?$'"`
		FileName      string `json:"fileName" schema:"pattern: '^[^/]*$'"`
		SizeLimit     string `json:"sizeLimit" schema:"type: [string, integer, 'null']"`
	} `json:"logging"`
	Configuration struct {
		Enabled                 bool               `json:"enabled"`
		DefaultContainerEnvs    []corev1.EnvVar    `json:"defaultContainerEnvs"`
		DefaultPodAnnotations   map[string]string  `json:"defaultPodAnnotations"`
		DefaultPodLabels        map[string]string  `json:"defaultPodLabels"`
		HeadSidecarContainers   []corev1.Container `json:"headSidecarContainers"`
		WorkerSidecarContainers []corev1.Container `json:"workerSidecarContainers"`
	} `json:"configuration"`
}

type operatorAccess struct {
	ServiceAccount struct {
		Create bool   `json:"create"`
		Name   string `json:"name"`
	} `json:"serviceAccount"`
	RBACEnable             bool `json:"rbacEnable"`
	SingleNamespaceInstall bool `json:"singleNamespaceInstall"`
	CRNamespacedRBACEnable bool `json:"crNamespacedRbacEnable"`
	RBAC                   struct {
		ExtraRules     []rbacv1.PolicyRule `json:"extraRules"`
		UnusedFeatures []optionalFeature   `json:"unusedFeatures" schema:"uniqueItems: true"`
		UserRoles      bool                `json:"userRoles"`

		Create     any `json:"create" unused:"rbacEnable says whether roles are made"`
		APIVersion any `json:"apiVersion" unused:"roles are always of version v1"`
	} `json:"rbac"`
}

type operatorPod struct {
	OperatorCommand           string                            `json:"operatorCommand"`
	ComponentOverride         objectName                        `json:"componentOverride"`
	Labels                    map[string]string                 `json:"labels"`
	Env                       []corev1.EnvVar                   `json:"env"`
	NodeSelector              map[string]string                 `json:"nodeSelector"`
	Affinity                  corev1.Affinity                   `json:"affinity"`
	Tolerations               []corev1.Toleration               `json:"tolerations"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
	PriorityClassName         string                            `json:"priorityClassName"`
	Resources                 corev1.ResourceRequirements       `json:"resources"`
	PodSecurityContext        corev1.PodSecurityContext         `json:"podSecurityContext"`
	SecurityContext           corev1.SecurityContext            `json:"securityContext"`
	LivenessProbe             probeValues                       `json:"livenessProbe"`
	ReadinessProbe            probeValues                       `json:"readinessProbe"`

	// Some releases of KubeRay's chart spell the key so.
	OperatorComand any `json:"operatorComand" unused:"write operatorCommand"`
}

type probeValues struct {
	InitialDelaySeconds int `json:"initialDelaySeconds" schema:"minimum: 0"`
	PeriodSeconds       int `json:"periodSeconds" schema:"minimum: 1"`
	FailureThreshold    int `json:"failureThreshold" schema:"minimum: 1"`
}

type metricsValues struct {
	Enabled        bool `json:"enabled"`
	ServiceMonitor struct {
		Enabled          bool              `json:"enabled"`
		Interval         string            `json:"interval"`
		HonorLabels      bool              `json:"honorLabels"`
		AdditionalLabels map[string]string `json:"additionalLabels"`
		Selector         map[string]string `json:"selector"`
		Namespace        string            `json:"namespace"`
	} `json:"serviceMonitor"`
	PrometheusRule struct {
		Enabled          bool              `json:"enabled"`
		AdditionalLabels map[string]string `json:"additionalLabels"`
		Namespace        string            `json:"namespace"`
		AlertLabels      map[string]string `json:"alertLabels"`
		Disabled         []string          `json:"disabled"`
	} `json:"prometheusRule"`
	Dashboard struct {
		Enabled     bool              `json:"enabled"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
		Namespace   string            `json:"namespace"`
	} `json:"dashboard"`
}

type namespaceName string

func (namespaceName) schema() jsonSchema {
	return jsonSchema{"type": "string", "maxLength": 63, "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
}

// namespaceList may be text with commas, as it was in KubeRay's first charts.
type namespaceList []namespaceName

func (namespaceList) schema() jsonSchema {
	return extended(typed("array", "string"), jsonSchema{
		"items": namespaceName("").schema(), "uniqueItems": true, "pattern": "^[-a-z0-9]+(,[-a-z0-9]+)*$",
	})
}

type gateName string

func (gateName) schema() jsonSchema {
	return jsonSchema{"enum": featuregate.Names()}
}

// optionalFeature is one whose rules an install may leave out. Those that have a value of their own are not.
type optionalFeature string

func (optionalFeature) schema() jsonSchema {
	fixed := append([]rbac.Feature{rbac.Clusters}, rbac.OptIn...)
	var features []rbac.Feature
	for _, p := range rbac.Permissions(rbac.WatchedNamespaces) {
		if !slices.Contains(fixed, p.Feature) {
			features = append(features, p.Feature)
		}
	}
	slices.Sort(features)
	return jsonSchema{"enum": slices.Compact(features)}
}
