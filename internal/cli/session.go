package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// kindsWithHeads are those that session and log take.
var kindsWithHeads = []string{"RayCluster", "RayJob", "RayService"}

func sessionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "session [KIND/]NAME",
		Short: "Forward local ports to a cluster's head",
		Long: `Forward ports on localhost to the head of a RayCluster, RayJob or RayService until Ctrl-C:
the dashboard (8265), and Ray Client (10001) for a cluster or Serve (8000) for a service.

The ports stay open when the head is replaced or a service moves to a new cluster, and lead to the new head.
A cluster that its idle timeout or the command suspend has suspended is woken.

For a job or a cluster that has gone, the dashboard shows the past session from the history, in the version of Ray that it ran.`,
		Example: `  raykeeper session demo
  raykeeper session rayservice/shop --port dashboard=18265,serve=0
  raykeeper session rayjob/train`,
		Args: cobra.ExactArgs(1),
	}
	conn := addConnection(cmd)
	chosen := cmd.Flags().StringToInt("port", nil, "local ports by name (dashboard, client, serve); 0 is any free port")
	recorded := addPast(cmd)
	verbose := cmd.Flags().BoolP("verbose", "v", false, "show each connection")
	cmd.ValidArgsFunction = conn.completeTargets(kindsWithHeads...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		found, err := openWithHead(cmd.Context(), conn, recorded, args[0])
		if err == nil && found.past == nil {
			found.past, err = pastOfEndedJob(cmd.Context(), found)
		}
		if err != nil {
			return err
		} else if found.past != nil {
			return replaySession(cmd, found.past, *chosen)
		}
		server, object := found.server, found.object
		ports, err := portforward.Ports(object, *chosen)
		if err != nil {
			return err
		}
		console := newConsole(cmd, "auto", "auto")
		if woken, err := lifecycle.WakeFor(cmd.Context(), server.Client, object); err != nil {
			return err
		} else if woken != "" {
			console.message(fmt.Sprintf("Waking RayCluster %s, which was suspended.", woken))
		}
		first := true
		defer console.progress.stop()
		session := portforward.Session{
			Reader: server.Client, Pods: portforward.Pods{Server: server.Config}, Object: object, Ports: ports, Waiting: console.wait,
			Connected: func(head *portforward.Head) {
				console.message(fmt.Sprintf("Forwarding to Pod %s of RayCluster %s. Ctrl-C ends the session.",
					head.Pod.Name, head.Cluster.Name))
				if !first {
					return
				}
				first = false
				if auth := desired.AuthOf(head.Pod); auth.Secret != "" {
					getToken := fmt.Sprintf("%s get token -n %s %s", cmd.Root().DisplayName(), head.Pod.Namespace, head.Cluster.Name)
					console.message(fmt.Sprintf("Ray asks for the token in Secret %s: %s", auth.Secret, getToken))
				}
				for _, port := range ports {
					cmd.Printf("%-10s %s\n", port.Name, port.URL())
				}
			},
			Detail: func(line string, failed bool) {
				if failed || *verbose {
					console.message(oneLine(line))
				}
			},
		}
		return session.Run(cmd.Context())
	}
	return cmd
}

// withHead is an object of kindsWithHeads, or its record in the history.
type withHead struct {
	server *apiServer
	named  target
	object client.Object
	// past is nil if the live object is to be used.
	past *history.Past
}

// openWithHead connects, and reads what an argument names.
func openWithHead(ctx context.Context, conn *connection, chosen *pastFlag, word string) (withHead, error) {
	named, err := parseTarget(word, kindsWithHeads...)
	if err != nil {
		return withHead{}, err
	}
	server, err := conn.open()
	if err != nil {
		return withHead{}, err
	}
	empty, _ := server.Client.Scheme().New(rayv1.GroupVersion.WithKind(named.Kind)) // The scheme has every Ray kind.
	object := empty.(client.Object)
	err = server.Client.Get(ctx, client.ObjectKey{Namespace: server.Namespace, Name: named.Name}, object)
	if apierrors.IsNotFound(err) {
		err = missing{fmt.Sprintf("%s does not exist in namespace %s; check its kind, and -n", named, server.Namespace), err}
	}
	past, err := chosen.choose(ctx, server, named, err)
	return withHead{server, named, object, past}, err
}
