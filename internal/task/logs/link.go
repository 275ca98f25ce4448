package logs

import (
	"fmt"
	"net/url"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// GKELink returns the page of Google Cloud's Logs Explorer for the clusters' containers. The
// project and the GKE cluster are read from the name that gcloud gives a kubeconfig's context.
func GKELink(kubeContext, namespace string, clusters []string, nodeType string) (string, error) {
	parts := strings.SplitN(kubeContext, "_", 4)
	if len(parts) != 4 || parts[0] != "gke" {
		return "", fmt.Errorf("--link gke needs a context named gke_PROJECT_LOCATION_CLUSTER, and this one is %q; "+
			"choose one with --context", kubeContext)
	}
	quoted := make([]string, len(clusters))
	for i, name := range clusters {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	label := func(key string) string { return fmt.Sprintf("labels.%q", "k8s-pod/"+strings.ReplaceAll(key, ".", "_")) }
	filters := []string{
		`resource.type="k8s_container"`,
		fmt.Sprintf("resource.labels.location=%q", parts[2]),
		fmt.Sprintf("resource.labels.cluster_name=%q", parts[3]),
		fmt.Sprintf("resource.labels.namespace_name=%q", namespace),
		fmt.Sprintf("%s=(%s)", label(rayv1.LabelCluster), strings.Join(quoted, " OR ")),
	}
	if nodeType != AllNodes {
		filters = append(filters, fmt.Sprintf("%s=%q", label(rayv1.LabelNodeType), nodeType))
	}
	query := strings.ReplaceAll(url.QueryEscape(strings.Join(filters, "\n")), "+", "%20")
	return "https://console.cloud.google.com/logs/query;query=" + query + "?project=" + url.QueryEscape(parts[1]), nil
}
