package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// target is an object named on the command line. Its Kind is spelt as in a manifest.
type target struct{ Kind, Name string }

func (t target) String() string { return strings.ToLower(t.Kind) + "/" + t.Name }

// parseTarget reads KIND/NAME, where KIND is one of kinds in any of kubectl's spellings, with or without
// "ray". A bare NAME is of the first kind.
func parseTarget(word string, kinds ...string) (target, error) {
	t := target{Kind: kinds[0], Name: word}
	if spelling, name, found := strings.Cut(word, "/"); found {
		t = target{Kind: kindSpelt(spelling, kinds), Name: name}
		if t.Kind == "" {
			return target{}, fmt.Errorf("%q: the kind must be one of %s", word, strings.ToLower(strings.Join(kinds, ", ")))
		}
	}
	if len(validation.IsDNS1123Subdomain(t.Name)) > 0 {
		return target{}, fmt.Errorf("%q names no object: give NAME or KIND/NAME, such as %s", word, target{t.Kind, "demo"})
	}
	return t, nil
}

func kindSpelt(spelling string, kinds []string) string {
	spelling = strings.TrimSuffix(strings.ToLower(spelling), "."+rayv1.GroupVersion.Group)
	spelling = "ray" + strings.TrimSuffix(strings.TrimPrefix(spelling, "ray"), "s")
	if i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, spelling) }); i >= 0 {
		return kinds[i]
	}
	return ""
}

func nameOf(word, kind string) (string, error) {
	t, err := parseTarget(word, kind)
	return t.Name, err
}

// locate connects, and returns the key of the object of this kind that a word names.
func (c *connection) locate(word, kind string) (server *apiServer, key client.ObjectKey, err error) {
	key.Name, err = nameOf(word, kind)
	if err != nil {
		return nil, key, err
	}
	server, err = c.open()
	if err != nil {
		return nil, key, err
	}
	key.Namespace = server.Namespace
	return server, key, nil
}

// objectError adds the fix to the API server's usual answers.
func objectError(err error, namespace string) error {
	status, _ := errors.AsType[*apierrors.StatusError](err)
	switch {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%w: Ray's CRDs are missing or outdated; run `raykeeper doctor`", err)
	case !apierrors.IsNotFound(err) || status == nil:
		return err
	case status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces":
		return fmt.Errorf("%w: create it, or choose another with -n", err)
	}
	return fmt.Errorf("%w in namespace %q: check the name, or choose the namespace with -n", err, namespace)
}

// onCluster completes a command that takes one RayCluster, acts on it, and prints the result after its name.
func onCluster(cmd *cobra.Command, conn *connection, act func(*apiServer, *rayv1.RayCluster) (result string, err error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = oneName, conn.completeNames("RayCluster")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, key, err := conn.locate(args[0], "RayCluster")
		if err != nil {
			return err
		}
		var cluster rayv1.RayCluster
		if err := server.Client.Get(cmd.Context(), key, &cluster); err != nil {
			return objectError(err, server.Namespace)
		}
		result, err := act(server, &cluster)
		if err != nil {
			return err
		}
		return printf(cmd, "raycluster.ray.io/%s %s\n", key.Name, result)
	}
	return cmd
}
