package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
	"github.com/raykeeper/raykeeper/internal/version"
)

// Version is this program's version.
var Version = version.Current

type versions struct {
	Client    string            `json:"client"`
	Operators []operatorVersion `json:"operators,omitempty"`
}

type operatorVersion struct {
	Product    string `json:"product"`
	Version    string `json:"version"`
	Image      string `json:"image"`
	Namespace  string `json:"namespace"`
	Deployment string `json:"deployment"`
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the versions of this program and of the operator",
		Long: `Print this program's version, and the image tag of each raykeeper or KubeRay operator.

It looks in every namespace. With -n, or without the right to, it looks in one.`,
		Example: "  raykeeper version\n  raykeeper version --client -o json",
		Args:    cobra.NoArgs,
	}
	conn, out := addConnection(cmd), addOutput(cmd, "json", "yaml")
	clientOnly := cmd.Flags().Bool("client", false, "print only this program's version, which needs no cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		found := versions{Client: Version}
		if !*clientOnly {
			found.Operators, err = operatorVersions(cmd.Context(), conn)
		}
		if out.structured() {
			return errors.Join(err, out.print(cmd.OutOrStdout(), found))
		}
		cmd.Printf("Client: raykeeper %s\n", found.Client)
		for _, o := range found.Operators {
			cmd.Printf("Operator: %s %s (Deployment %s/%s)\n", o.Product, oneLine(o.Version), o.Namespace, o.Deployment)
		}
		return err
	}
	return cmd
}

func operatorVersions(ctx context.Context, conn *connection) ([]operatorVersion, error) {
	server, err := conn.open()
	if err != nil {
		return nil, fmt.Errorf("%w; --client needs no cluster", err)
	}
	var list *appsv1.DeploymentList
	where := "any namespace"
	if !server.NamespaceGiven {
		list, err = server.Typed.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	}
	if server.NamespaceGiven || apierrors.IsForbidden(err) {
		where = fmt.Sprintf("the namespace %q: name the operator's with -n", server.Namespace)
		list, err = server.Typed.AppsV1().Deployments(server.Namespace).List(ctx, metav1.ListOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("looking for the operator: %w", err)
	}
	var found []operatorVersion
	for _, deployment := range list.Items {
		if product, image := operatorIn(&deployment); product != "" {
			found = append(found, operatorVersion{product, imageVersion(image), image, deployment.Namespace, deployment.Name})
		}
	}
	if len(found) == 0 {
		conn.cmd.PrintErrf("Warning: found no raykeeper or KubeRay operator in %s\n", where)
	}
	return found, nil
}

// operatorIn also knows KubeRay by its label, as KubeRay's own plugin does.
func operatorIn(deployment *appsv1.Deployment) (product, image string) {
	pod := &deployment.Spec.Template.Spec
	product, image = install.OperatorImage(pod)
	if name := deployment.Labels["app.kubernetes.io/name"]; product == "" && (name == "kuberay-operator" || name == "kuberay") {
		return install.KubeRay, pod.Containers[0].Image
	}
	return product, image
}

// imageVersion is an image's tag, or else its digest.
func imageVersion(image string) string {
	name, digest, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(path.Base(name), ":")
	return cmp.Or(tag, digest, "latest")
}
