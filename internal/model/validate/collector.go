package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// backendNeeds lists, by STORAGE_BACKEND, the variables without which the collector exits.
var backendNeeds = map[string][]string{
	"gcs":       {"GCS_BUCKET"},
	"s3":        {"S3_REGION"},
	"aliyunoss": {"OSS_BUCKET", "OSS_ENDPOINT", "OSS_REGION"},
}

func (c clusterCheck) checkCollector() {
	if c.Spec.HistoryServerOptions == nil {
		return
	}
	options, at := c.Spec.HistoryServerOptions.CollectorOptions, c.field("historyServerOptions", "collectorOptions")
	if options == nil {
		at.require("describe the collector, or remove historyServerOptions")
		return
	}
	if options.Image == "" {
		at.field("image").require("name the collector's image")
	}
	for i, variable := range options.Env {
		if slices.Contains(desired.CollectorVariables, variable.Name) {
			at.item("env", i).forbid("the operator sets " + variable.Name + "; remove it")
		}
	}
	checkCollectorBackend(options.Env, at.field("env"))
	for _, g := range c.groups {
		containers := slices.Concat(g.Template.Spec.Containers, g.Template.Spec.InitContainers)
		if containerIndex(containers, rayv1.CollectorContainer) >= 0 {
			g.pod().forbid(
				"historyServerOptions adds a container named " + rayv1.CollectorContainer + "; remove or rename the one here")
		}
	}
}

func checkCollectorBackend(env []corev1.EnvVar, at place) {
	values, given := map[string]string{}, map[string]bool{}
	for _, variable := range env {
		values[variable.Name] = strings.ToLower(variable.Value)
		given[variable.Name] = variable.Value != "" || variable.ValueFrom != nil
	}
	backend := values["STORAGE_BACKEND"]
	if backend == "" {
		at.require("add STORAGE_BACKEND with a plain value: gcs, s3, aliyunoss or azureblob")
		return
	}
	needs := backendNeeds[backend]
	if backend == "azureblob" {
		const connection, account = "AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_ACCOUNT_URL"
		switch mode := values["AZURE_STORAGE_AUTH_MODE"]; {
		case mode == "connection_string":
			needs = []string{connection}
		case mode != "":
			needs = []string{account}
		case !given[connection] && !given[account]:
			needs = []string{connection + " or " + account}
		}
	}
	for _, name := range needs {
		if !given[name] {
			at.require("add " + name + ", which the backend " + backend + " needs")
		}
	}
}
