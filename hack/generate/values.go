package main

import (
	_ "embed"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

//go:embed read_values.tpl
var readValues string

func chartSchemas() map[string]jsonSchema {
	return map[string]jsonSchema{"raykeeper": strictSchema[operatorValues](), "ray-cluster": strictSchema[clusterValues]()}
}

// valuesSchemas gives each chart the schema of its values, which reaches into Kubernetes' own types,
// and the templates that read the values by it.
func valuesSchemas() files {
	generated := files{}
	for chart, schema := range chartSchemas() {
		// Each chart has its own names, since the charts under one parent share them.
		templates := "{{/* " + strings.Trim(header, "# \n") + " */}}\n\n" + strings.ReplaceAll(readValues, "CHART", chart)
		generated["charts/"+chart+"/values.schema.json"] = append(must(json.MarshalIndent(schema, "", "  ")), '\n')
		generated["charts/"+chart+"/files/schema.json"] = append(must(json.Marshal(schema)), '\n')
		generated["charts/"+chart+"/templates/_values.tpl"] = []byte(templates)
	}
	return generated
}

// commonValues are the keys that both charts have.
type commonValues struct {
	Image            imageValues `required:"true"`
	ImagePullSecrets []struct {
		Name string `required:"true"`
	}
	NameOverride     objectName
	FullnameOverride objectName
	Annotations      map[string]string
	// Helm adds Global when the chart is a dependency of another.
	Global map[string]any
}

// podValues are the keys that both the operator's Pod and each of Ray's have.
type podValues struct {
	Labels                    map[string]string
	NodeSelector              map[string]string
	Affinity                  corev1.Affinity
	Tolerations               []corev1.Toleration
	TopologySpreadConstraints []corev1.TopologySpreadConstraint
	PriorityClassName         string
	Resources                 corev1.ResourceRequirements
	PodSecurityContext        corev1.PodSecurityContext
	SecurityContext           corev1.SecurityContext
}

type imageValues struct {
	Repository string
	Tag        version
	PullPolicy string `schema:"enum: ['', Always, IfNotPresent, Never, null]"`
}

// version is text that YAML may read as a number, such as 0.1 or 20260101.
type version string

func (version) schema() jsonSchema { return meaning("version", "string", "number") }

type objectName string

func (objectName) schema() jsonSchema {
	return extended(typed("string"), jsonSchema{"maxLength": 63, "pattern": "^([a-z]([-a-z0-9]*[a-z0-9])?)?$"})
}

type serviceType string

func (serviceType) schema() jsonSchema {
	return jsonSchema{"enum": []string{"ClusterIP", "NodePort", "LoadBalancer"}}
}
