package list

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
)

// Operator is a Deployment of raykeeper or KubeRay.
type Operator struct {
	Product    string `json:"product"`
	Version    string `json:"version"`
	Image      string `json:"image"`
	Namespace  string `json:"namespace"`
	Deployment string `json:"deployment"`
}

// Operators finds the operators among some Deployments.
func Operators(ctx context.Context, client appsclient.DeploymentInterface) (found []Operator, _ error) {
	deployments, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("looking for the operator: %w", err)
	}
	for _, deployment := range deployments.Items {
		pod, name := &deployment.Spec.Template.Spec, deployment.Labels["app.kubernetes.io/name"]
		product, container := install.Recognize(pod)
		// KubeRay is also known by its label, as in KubeRay's own plugin.
		if container == nil && (name == "kuberay-operator" || name == "kuberay") {
			product, container = install.KubeRay, &pod.Containers[0]
		}
		if container != nil {
			found = append(found, Operator{product, imageVersion(container.Image), container.Image, deployment.Namespace, deployment.Name})
		}
	}
	return found, nil
}

// imageVersion is an image's tag, or else its digest.
func imageVersion(image string) string {
	name, digest, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(path.Base(name), ":")
	return cmp.Or(tag, digest, "latest")
}
