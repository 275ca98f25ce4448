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
	Replicas            int `required:"true" schema:"minimum: 0"`
	PodDisruptionBudget struct {
		Enabled bool
	}
	Service struct {
		Type serviceType
		Port int `schema:"minimum: 1, maximum: 65535"`
	}
	Metrics metricsValues
	Server  serverValues

	Ingress              any `unused:"the chart makes no Ingress for the operator"`
	CreateCustomResource any `unused:"Helm installs the CRDs, unless it is given --skip-crds"`
}

type operatorSettings struct {
	LeaderElectionEnabled bool
	ReconcileConcurrency  int    `required:"true" schema:"minimum: 1"`
	DefaultAutoscaler     string `schema:"enum: [sidecar, native]"`
	DefaultAnnotations    map[string]any
	WatchNamespace        namespaceList
	IgnoreLeasesIn        []namespaceName `schema:"uniqueItems: true"`
	UseKubernetesProxy    bool
	KubeClient            struct {
		QPS   float64 `schema:"exclusiveMinimum: 0"`
		Burst int     `schema:"minimum: 1"`
	}
	FeatureGates []struct {
		Name    gateName `required:"true"`
		Enabled bool     `required:"true" schema:"type: [boolean, string]"`
	}
	BatchScheduler struct {
		Name    string `schema:"enum: ['', volcano, yunikorn, kai-scheduler, scheduler-plugins]"`
		Enabled bool
	}
	Logging struct {
		StdoutEncoder string `schema:"enum: ['', json, console]"`
		FileEncoder   string `schema:"enum: ['', json, console]"`
		BaseDir       string `schema:"pattern: '^(/.+)?$'"`
		FileName      string `schema:"pattern: '^[^/]*$'"`
		SizeLimit     string `schema:"type: [string, integer, 'null']"`
	}
	Configuration struct {
		Enabled                 bool
		DefaultContainerEnvs    []corev1.EnvVar
		DefaultPodAnnotations   map[string]string
		DefaultPodLabels        map[string]string
		HeadSidecarContainers   []corev1.Container
		WorkerSidecarContainers []corev1.Container
	}
}

type operatorAccess struct {
	ServiceAccount struct {
		Create bool
		Name   string
	}
	RBACEnable             bool
	SingleNamespaceInstall bool
	CRNamespacedRBACEnable bool `json:"crNamespacedRbacEnable"`
	RBAC                   struct {
		ExtraRules     []rbacv1.PolicyRule
		UnusedFeatures []optionalFeature `schema:"uniqueItems: true"`
		UserRoles      bool

		Create     any `unused:"rbacEnable says whether roles are made"`
		APIVersion any `unused:"roles are always of version v1"`
	}
}

type operatorPod struct {
	podValues
	OperatorCommand   string
	ComponentOverride objectName
	Env               []corev1.EnvVar
	LivenessProbe     probeValues
	ReadinessProbe    probeValues

	// Some releases of KubeRay's chart spell the key so.
	OperatorComand any `unused:"write operatorCommand"`
}

type probeValues struct {
	InitialDelaySeconds int `schema:"minimum: 0"`
	PeriodSeconds       int `schema:"minimum: 1"`
	FailureThreshold    int `schema:"minimum: 1"`
}

type metricsValues struct {
	Enabled        bool
	ServiceMonitor struct {
		Enabled          bool
		Interval         string
		HonorLabels      bool
		AdditionalLabels map[string]string
		Selector         map[string]string
		Namespace        string
	}
	RayPodMonitor struct {
		Enabled          bool
		Interval         string
		AdditionalLabels map[string]string
		Namespace        string
	}
	PrometheusRule struct {
		Enabled          bool
		AdditionalLabels map[string]string
		Namespace        string
		AlertLabels      map[string]string
		Disabled         []string
	}
	Dashboard struct {
		Enabled     bool
		Labels      map[string]string
		Annotations map[string]string
		Namespace   string
	}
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
