package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/list"
)

// offer completes with those of the words that start with what was typed.
func offer(find func(ctx context.Context, args []string, typed string) (words []string)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words := slices.DeleteFunc(find(cmd.Context(), args, typed), func(word string) bool { return !strings.HasPrefix(word, typed) })
		return sets.List(sets.New(words...)), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeChoices completes a flag that takes one of a few words.
func completeChoices(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func (c *connection) contexts(context.Context, []string, string) []string {
	config, _ := c.loader().RawConfig()
	return slices.Collect(maps.Keys(config.Contexts))
}

// completeNames completes the first argument, or a flag's value, with the names of one kind.
func (c *connection) completeNames(kind string) cobra.CompletionFunc {
	return offer(func(ctx context.Context, _ []string, _ string) []string { return c.names(ctx, kind) })
}

// completeTargets completes what parseTarget reads.
func (c *connection) completeTargets(kinds ...string) cobra.CompletionFunc {
	return offer(func(ctx context.Context, _ []string, typed string) (words []string) {
		spelling, _, hasKind := strings.Cut(typed, "/")
		for i, kind := range kinds {
			if hasKind && kind != kindSpelt(spelling, kinds) {
				continue
			}
			for _, name := range c.names(ctx, kind) {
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
		return words
	})
}

// openBriefly makes clients that give up soon, since the shell blocks while it waits for completions.
func (c *connection) openBriefly() (*apiServer, error) {
	*c.flags.Timeout = "3s"
	return c.open()
}

// names lists a Ray kind, or Namespace. It gives nothing on an error, which a shell has no place to show.
func (c *connection) names(ctx context.Context, kind string) (names []string) {
	server, err := c.openBriefly()
	if err != nil {
		return nil
	}
	objects := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: rayv1.GroupVersion.String(), Kind: kind}}
	if kind == "Namespace" {
		objects.APIVersion = "v1"
	}
	if err := server.Client.List(ctx, objects, client.InNamespace(server.Namespace)); err != nil {
		return nil
	}
	for _, item := range objects.Items {
		names = append(names, item.Name)
	}
	return names
}

// partNames returns the names of a cluster's groups or nodes, or nothing on an error.
func (c *connection) partNames(ctx context.Context, read list.Func, cluster string) (names []string) {
	server, err := c.openBriefly()
	if err != nil {
		return nil
	}
	table, err := read(ctx, list.Query{Reader: server.Client, Namespace: server.Namespace, Cluster: cluster})
	if err != nil {
		return nil
	}
	for _, row := range table.Rows {
		names = append(names, oneLine(row.Cells[slices.Index(table.Columns, "NAME")]))
	}
	return names
}
