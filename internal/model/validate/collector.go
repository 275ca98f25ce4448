package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// backendNeeds lists, by STORAGE_BACKEND, the variables without which the collector exits.
var backendNeeds = map[string][]string{
	"gcs":       {"GCS_BUCKET"},
	"s3":        {"S3_REGION"},
	"aliyunoss": {"OSS_BUCKET", "OSS_ENDPOINT", "OSS_REGION"},
}

func collectorErrors(spec *rayv1.RayClusterSpec, path *field.Path) errorList {
	if spec.HistoryServerOptions == nil {
		return nil
	}
	options, at := spec.HistoryServerOptions.CollectorOptions, path.Child("historyServerOptions", "collectorOptions")
	if options == nil {
		return errorList{field.Required(at, "describe the collector, or remove historyServerOptions")}
	}
	var errs errorList
	if options.Image == "" {
		errs.require(at.Child("image"), "name the collector's image")
	}
	for i, variable := range options.Env {
		if slices.Contains(desired.CollectorVariables, variable.Name) {
			errs.forbid(at.Child("env").Index(i), "the operator sets "+variable.Name+"; remove it")
		}
	}
	errs.add(collectorBackend(options.Env, at.Child("env")))
	for _, g := range groupsOf(spec, nil, path) {
		containers := slices.Concat(g.Template.Spec.Containers, g.Template.Spec.InitContainers)
		if containerIndex(containers, rayv1.CollectorContainer) >= 0 {
			errs.forbid(g.podPath(),
				"historyServerOptions adds a container named "+rayv1.CollectorContainer+"; remove or rename the one here")
		}
	}
	return errs
}

func collectorBackend(env []corev1.EnvVar, at *field.Path) errorList {
	values, given := map[string]string{}, map[string]bool{}
	for _, variable := range env {
		values[variable.Name] = strings.ToLower(variable.Value)
		given[variable.Name] = variable.Value != "" || variable.ValueFrom != nil
	}
	backend := values["STORAGE_BACKEND"]
	if backend == "" {
		return errorList{field.Required(at, "add STORAGE_BACKEND with a plain value: gcs, s3, aliyunoss or azureblob")}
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
	var errs errorList
	for _, name := range needs {
		if !given[name] {
			errs.require(at, "add "+name+", which the backend "+backend+" needs")
		}
	}
	return errs
}
