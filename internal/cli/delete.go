package cli

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

func deleteCommand() *cobra.Command {
	kinds := manifest.Kinds()
	var yes bool
	cmd := &cobra.Command{
		Use: "delete [KIND/]NAME...", Short: "Delete RayClusters, RayJobs, RayServices or RayCronJobs, after asking",
		Example: "  kubectl ray delete demo\n  kubectl ray delete rayjob/train rayservice/chat --yes",
	}
	conn := addConnection(cmd)
	cmd.ValidArgsFunction = conn.completeTargets(kinds...)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := deletionTargets(args, kinds)
		if err != nil {
			return err
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		// All are read first, so that one mistyped name deletes nothing.
		objects, names := make([]metav1.PartialObjectMetadata, len(targets)), make([]string, len(targets))
		for i, t := range targets {
			objects[i].SetGroupVersionKind(rayv1.GroupVersion.WithKind(t.Kind))
			if err := server.Client.Get(cmd.Context(), client.ObjectKey{Namespace: server.Namespace, Name: t.Name}, &objects[i]); err != nil {
				return objectError(err, server.Namespace)
			}
			names[i] = t.String()
			if owner := metav1.GetControllerOf(&objects[i]); owner != nil && t.Kind == "RayCluster" {
				printWarnings(cmd, []string{fmt.Sprintf("%s belongs to %s, which may make another: to end both, delete that", t, target{owner.Kind, owner.Name})})
			}
		}
		if !yes {
			if err := confirmDeletion(cmd, fmt.Sprintf("%s in namespace %q", strings.Join(names, ", "), server.Namespace)); err != nil {
				return err
			}
		}
		var errs []error
		for i, t := range targets {
			errs = append(errs, deleteObject(cmd, server.Client, t, &objects[i]))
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
	if !isTerminal(cmd.InOrStdin()) {
		return fmt.Errorf("there is no terminal to ask on, so nothing was deleted: pass --yes to delete %s", what)
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "Delete %s, and stop all that runs there? [y/N] ", what)
	answers := make(chan string, 1)
	go func() {
		line, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		if err != nil {
			close(answers)
			return
		}
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer, answered := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		} else if answered {
			return errors.New("the answer was not yes, so nothing was deleted")
		}
	case <-cmd.Context().Done():
	}
	_, _ = fmt.Fprintln(cmd.ErrOrStderr())
	return errors.New("there was no answer, so nothing was deleted")
}

// deleteObject deletes the very object that was asked about, never a successor of the same name.
func deleteObject(cmd *cobra.Command, c client.Client, t target, object *metav1.PartialObjectMetadata) error {
	err := c.Delete(cmd.Context(), object, client.Preconditions{UID: &object.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if apierrors.IsConflict(err) {
		return fmt.Errorf("%s was replaced meanwhile, and the new one was not deleted: run the command again to delete it", t)
	} else if client.IgnoreNotFound(err) != nil {
		return err
	}
	result := "deleted"
	if err == nil && len(object.Finalizers) > 0 {
		result = "is being deleted; it stays until these finalizers are done: " + oneLine(strings.Join(object.Finalizers, ", "))
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s.%s/%s %s\n", strings.ToLower(t.Kind), rayv1.GroupVersion.Group, t.Name, result)
	return err
}
