package cli

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/task/remove"
)

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete [KIND/]NAME...",
		Short: "Delete RayClusters, RayJobs, RayServices or RayCronJobs, after asking",
		Example: `  raykeeper delete demo
  raykeeper delete rayjob/train rayservice/chat --yes`,
	}
	conn := addConnection(cmd)
	cmd.ValidArgsFunction = conn.completeTargets(manifest.Kinds()...)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := deletionTargets(args, manifest.Kinds())
		if err != nil {
			return err
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		// All are read first, so that one mistyped name deletes nothing.
		found, names := make([]*remove.Target, len(targets)), make([]string, len(targets))
		for i, t := range targets {
			found[i], err = remove.Find(cmd.Context(), server.Client, t.Kind, client.ObjectKey{Namespace: server.Namespace, Name: t.Name})
			if err != nil {
				return objectError(err, server.Namespace)
			}
			names[i] = t.String()
			printWarnings(cmd, found[i].Warnings...)
		}
		if !*yes {
			if err := confirmDeletion(cmd, fmt.Sprintf("%s in namespace %q", strings.Join(names, ", "), server.Namespace)); err != nil {
				return err
			}
		}
		var errs []error
		for i, t := range targets {
			errs = append(errs, deleteObject(cmd, server.Client, t, found[i]))
		}
		return errors.Join(errs...)
	}
	return cmd
}

// deletionTargets also reads kubectl's KIND NAME..., which would otherwise name a cluster called KIND.
func deletionTargets(args, kinds []string) ([]target, error) {
	if len(args) == 0 {
		return nil, errors.New("say what to delete: NAME for a RayCluster, or KIND/NAME, such as rayjob/train")
	}
	if kind := kindSpelt(args[0], kinds); kind != "" && len(args) > 1 {
		args, kinds = args[1:], []string{kind}
	}
	var targets []target
	for _, word := range args {
		t, err := parseTarget(word, kinds...)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

func confirmDeletion(cmd *cobra.Command, what string) error {
	if !printers.IsTerminal(cmd.InOrStdin()) {
		return fmt.Errorf("there is no terminal to ask on, so nothing was deleted: pass --yes to delete %s", what)
	}
	cmd.PrintErrf("Delete %s, and stop all that runs there? [y/N] ", what)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // After an error, the line has no end.
		answers <- strings.ToLower(line)
	}()
	var line string
	select {
	case line = <-answers:
	case <-cmd.Context().Done():
	}
	if !strings.HasSuffix(line, "\n") {
		cmd.PrintErrln()
		return errors.New("there was no answer, so nothing was deleted")
	}
	if answer := strings.TrimSpace(line); answer != "y" && answer != "yes" {
		return errors.New("the answer was not yes, so nothing was deleted")
	}
	return nil
}

func deleteObject(cmd *cobra.Command, c client.Client, t target, found *remove.Target) error {
	finalizers, err := found.Delete(cmd.Context(), c)
	if err != nil {
		return err
	}
	result := "deleted"
	if len(finalizers) > 0 {
		result = "is being deleted; it stays until these finalizers are done: " + oneLine(strings.Join(finalizers, ", "))
	}
	return printf(cmd, "%s.%s/%s %s\n", strings.ToLower(t.Kind), rayv1.GroupVersion.Group, t.Name, result)
}
