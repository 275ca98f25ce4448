package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// A shell waits for its completions.
const completionTimeout = 3 * time.Second

// target is an object named on the command line. Its Kind is spelt as in a manifest.
type target struct{ Kind, Name string }

func (t target) String() string { return strings.ToLower(t.Kind) + "/" + t.Name }

// parseTarget reads KIND/NAME, where KIND is one of kinds in any of kubectl's spellings, with or without
// "ray". A bare NAME is of the first kind.
func parseTarget(word string, kinds ...string) (target, error) {
	t := target{Kind: kinds[0], Name: word}
	if spelling, name, found := strings.Cut(word, "/"); found {
		t = (target{Kind: kindSpelt(spelling, kinds), Name: name})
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

// completeNames completes the first argument, or a flag's value, with the names of one Ray kind.
func (c *connection) completeNames(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return starting(typed, c.names(cmd.Context(), rayv1.GroupVersion.WithKind(kind))), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeTargets completes what parseTarget reads.
func (c *connection) completeTargets(kinds ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var words []string
		spelling, _, hasKind := strings.Cut(typed, "/")
		for i, kind := range kinds {
			if hasKind && kind != kindSpelt(spelling, kinds) {
				continue
			}
			for _, name := range c.names(cmd.Context(), rayv1.GroupVersion.WithKind(kind)) {
				switch {
				case hasKind:
					words = append(words, spelling+"/"+name)
				case i == 0 && typed != "" && strings.HasPrefix(name, typed):
					words = append(words, name)
				default:
					words = append(words, target{kind, name}.String())
				}
			}
		}
		return starting(typed, words), cobra.ShellCompDirectiveNoFileComp
	}
}

// names gives nothing on an error, which a shell has no place to show.
func (c *connection) names(ctx context.Context, kind schema.GroupVersionKind) []string {
	c.overrides.Timeout = completionTimeout.String()
	server, err := c.open()
	if err != nil {
		return nil
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	if err := server.Client.List(ctx, list, client.InNamespace(server.Namespace)); err != nil {
		return nil
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names
}

func starting(typed string, words []string) []string {
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return !strings.HasPrefix(word, typed) })
}

func nameOf(word, kind string) (string, error) {
	t, err := parseTarget(word, kind)
	return t.Name, err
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
