package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
)

//go:embed read_values.tpl
var readValues string

var chartSchemas = map[string]func() (jsonSchema, error){
	"raykeeper":   strictSchema[operatorValues],
	"ray-cluster": strictSchema[clusterValues],
}

// valuesSchemas gives each chart the schema of its values, which reaches into Kubernetes' own types,
// and the templates that read the values by it.
func valuesSchemas() (files, error) {
	generated := files{}
	for chart, schemaOf := range chartSchemas {
		schema, schemaErr := schemaOf()
		indented, indentedErr := json.MarshalIndent(schema, "", "  ")
		compact, compactErr := json.Marshal(schema)
		if err := errors.Join(schemaErr, indentedErr, compactErr); err != nil {
			return nil, err
		}
		// Each chart has its own names, since the charts under one parent share them.
		templates := "{{/* " + strings.Trim(header, "# \n") + " */}}\n\n" + strings.ReplaceAll(readValues, "CHART", chart)
		generated["charts/"+chart+"/values.schema.json"] = append(indented, '\n')
		generated["charts/"+chart+"/files/schema.json"] = append(compact, '\n')
		generated["charts/"+chart+"/templates/_values.tpl"] = []byte(templates)
	}
	return generated, nil
}

// commonValues are the keys that both charts have.
type commonValues struct {
	Image            imageValues `json:"image" required:"true"`
	ImagePullSecrets []struct {
		Name string `json:"name" required:"true"`
	} `json:"imagePullSecrets"`
	NameOverride     objectName        `json:"nameOverride"`
	FullnameOverride objectName        `json:"fullnameOverride"`
	Annotations      map[string]string `json:"annotations"`
	// Helm adds Global when the chart is a dependency of another.
	Global map[string]any `json:"global"`
}

type imageValues struct {
	Repository string  `json:"repository"`
	Tag        version `json:"tag"`
	PullPolicy string  `json:"pullPolicy" schema:"enum: ['', Always, IfNotPresent, Never, null]"`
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
