package api

import (
	"fmt"
	"net/http"
	"path"
	"strings"
)

// unimplemented is gRPC's code, which an error of V1 carries.
const unimplemented = 12

// refuseV1 answers in V1's own form of an error, whose clients show the message.
func refuseV1(w http.ResponseWriter, r *http.Request) {
	message := "KubeRay has deprecated API V1, and raykeeper-server does not serve it. " + inPlaceOf(r.URL.Path)
	writeJSON(w, http.StatusGone, map[string]any{"code": unimplemented, "message": message, "details": []any{}})
}

// inPlaceOf says what V2 has for a path of V1.
func inPlaceOf(v1 string) string {
	const withToken = ", with a Kubernetes token in Authorization: Bearer."
	within, parts := "", strings.Split(strings.TrimPrefix(v1, "/apis/v1/"), "/")
	if len(parts) > 2 && parts[0] == "namespaces" {
		within, parts = path.Join(parts[:2]...), parts[2:]
	}
	switch collection, rest := parts[0], parts[1:]; {
	case collection == "clusters", collection == "jobs", collection == "services":
		return "Use " + path.Join(rayPath, within, "ray"+collection, path.Join(rest...)) + withToken
	case collection == "jobsubmissions" && len(rest) > 0:
		job := path.Join(rest[1:]...)
		if id, isLog := strings.CutPrefix(job, "log/"); isLog {
			job = id + "/logs"
		}
		return fmt.Sprintf("Use Ray's Jobs API at /api/v1/%s/services/%s-head-svc:dashboard/proxy/api/jobs/%s",
			within, rest[0], job) + withToken
	case collection == "compute_templates":
		return "A compute template is a ConfigMap with the label " + labelConfigType + "=" + configTypeTemplate +
			". Manage it with kubectl, and name it as a group's computeTemplate in " + path.Join(rayPath, within, "rayclusters") + withToken
	}
	return "Use the routes below " + rayPath + withToken
}
