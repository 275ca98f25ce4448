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

func collector(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) field.ErrorList {
	if spec.HistoryServerOptions == nil {
		return nil
	}
	options, at := spec.HistoryServerOptions.CollectorOptions, path.Child("historyServerOptions", "collectorOptions")
	if options == nil {
		return field.ErrorList{field.Required(at, "describe the collector, or remove historyServerOptions")}
	}
	var errs field.ErrorList
	if options.Image == "" {
		errs = append(errs, field.Required(at.Child("image"), "name the collector's image"))
	}
	for i, variable := range options.Env {
		if slices.Contains(desired.CollectorVariables, variable.Name) {
			errs = append(errs, field.Forbidden(at.Child("env").Index(i), "the operator sets "+variable.Name+"; remove it"))
		}
	}
	errs = append(errs, collectorBackend(options.Env, at.Child("env"))...)
	taken := func(c corev1.Container) bool { return c.Name == rayv1.CollectorContainer }
	for _, g := range groupsOf(spec, annotations, path) {
		if pod := &g.Template.Spec; slices.ContainsFunc(pod.Containers, taken) || slices.ContainsFunc(pod.InitContainers, taken) {
			errs = append(errs, field.Forbidden(g.path.Child("template", "spec"),
				"historyServerOptions adds a container named "+rayv1.CollectorContainer+"; remove or rename the one here"))
		}
	}
	return errs
}

func collectorBackend(env []corev1.EnvVar, at *field.Path) field.ErrorList {
	values, given := map[string]string{}, map[string]bool{}
	for _, variable := range env {
		values[variable.Name], given[variable.Name] = strings.ToLower(variable.Value), variable.Value != "" || variable.ValueFrom != nil
	}
	backend := values["STORAGE_BACKEND"]
	if backend == "" {
		return field.ErrorList{field.Required(at, "add STORAGE_BACKEND with a plain value: gcs, s3, aliyunoss or azureblob")}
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
	var errs field.ErrorList
	for _, name := range needs {
		if !given[name] {
			errs = append(errs, field.Required(at, "add "+name+", which the backend "+backend+" needs"))
		}
	}
	return errs
}
