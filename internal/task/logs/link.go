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
		return "", fmt.Errorf("--link gke needs a context named gke_PROJECT_LOCATION_CLUSTER, and this one is %q; choose one with --context", kubeContext)
	}
	quoted := make([]string, len(clusters))
	for i, name := range clusters {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	label := func(key string) string { return fmt.Sprintf("labels.%q", "k8s-pod/"+strings.ReplaceAll(key, ".", "_")) }
	query := fmt.Sprintf("resource.type=\"k8s_container\"\nresource.labels.location=%q\nresource.labels.cluster_name=%q\nresource.labels.namespace_name=%q\n%s=(%s)",
		parts[2], parts[3], namespace, label(rayv1.LabelCluster), strings.Join(quoted, " OR "))
	if nodeType != AllNodes {
		query += fmt.Sprintf("\n%s=%q", label(rayv1.LabelNodeType), nodeType)
	}
	return "https://console.cloud.google.com/logs/query;query=" + strings.ReplaceAll(url.QueryEscape(query), "+", "%20") + "?project=" + url.QueryEscape(parts[1]), nil
}
