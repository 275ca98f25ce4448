package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/raykeeper/raykeeper/internal/task/list"
	"github.com/raykeeper/raykeeper/internal/version"
)

type versions struct {
	Client    string          `json:"client"`
	Operators []list.Operator `json:"operators,omitempty"`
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
		found := versions{Client: version.Current}
		if !*clientOnly {
			found.Operators, err = findOperators(cmd.Context(), conn)
		}
		if out.structured() {
			return errors.Join(err, out.print(found))
		}
		cmd.Printf("Client: raykeeper %s\n", found.Client)
		for _, o := range found.Operators {
			cmd.Printf("Operator: %s %s (Deployment %s/%s)\n", o.Product, oneLine(o.Version), o.Namespace, o.Deployment)
		}
		return err
	}
	return cmd
}

func findOperators(ctx context.Context, conn *connection) (found []list.Operator, _ error) {
	server, err := conn.open()
	if err != nil {
		return nil, fmt.Errorf("%w; --client needs no cluster", err)
	}
	where := "any namespace"
	if !server.NamespaceGiven {
		found, err = list.Operators(ctx, server.Typed.AppsV1().Deployments(""))
	}
	if server.NamespaceGiven || apierrors.IsForbidden(err) {
		where = fmt.Sprintf("the namespace %q: name the operator's with -n", server.Namespace)
		found, err = list.Operators(ctx, server.Typed.AppsV1().Deployments(server.Namespace))
	}
	if err == nil && len(found) == 0 {
		conn.cmd.PrintErrf("Warning: found no raykeeper or KubeRay operator in %s\n", where)
	}
	return found, err
}
