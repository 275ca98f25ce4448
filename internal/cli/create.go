package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/task/create"
	"github.com/raykeeper/raykeeper/internal/task/scale"
	"github.com/raykeeper/raykeeper/internal/task/wait"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

func createCommand() *cobra.Command {
	cmd := verbCommand("create", "Create a RayCluster, or add a worker group to one")
	conn := addConnection(cmd)
	cmd.AddCommand(createClusterCommand(conn), createGroupCommand(conn))
	return cmd
}

type clusterCreation struct {
	conn *connection
	out  *output
	plan *create.Cluster
	// clusterFlags holds the flags that a file stands in for.
	clusterFlags *pflag.FlagSet
	file         string
	dryRun, wait bool
	timeout      time.Duration
}

func createClusterCommand(conn *connection) *cobra.Command {
	c := &clusterCreation{conn: conn, plan: create.New(), clusterFlags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	cmd := &cobra.Command{
		Use:     "cluster NAME",
		Aliases: []string{"raycluster"},
		Short:   "Create a RayCluster from flags, or from a short file",
		Example: `  raykeeper create cluster demo --ray-version 2.54.0 --worker-replicas 3 --wait
  raykeeper create cluster demo --worker-gpu 1 --autoscaler v2 --dry-run > demo.yaml
  raykeeper create cluster team --autoscaler native --update rolling --idle-timeout 2h --max-jobs 4
  raykeeper create cluster --file settings.yaml`,
		Args:              atMostOneName,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	c.plan.ClusterFlags(c.clusterFlags)
	flags := cmd.Flags()
	flags.AddFlagSet(c.clusterFlags)
	flags.StringVarP(&c.file, "file", "f", "", "read the settings from this file (not a manifest; - is standard input) in place of flags")
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the RayCluster and create nothing; needs no Kubernetes")
	flags.BoolVar(&c.wait, "wait", false, "wait until the cluster is provisioned, and show what it waits for")
	flags.DurationVar(&c.timeout, "timeout", 5*time.Minute, "how long --wait waits; 0 is for ever")
	c.out = addOutput(cmd, "json", "yaml", "name")
	completeChoices(cmd, "autoscaler", "native", "v1", "v2")
	return cmd
}

func (c *clusterCreation) run(cmd *cobra.Command, args []string) error {
	if c.timeout < 0 {
		return fmt.Errorf("--timeout %s: must not be negative; write it like 5m", c.timeout)
	}
	if err := c.mergeInputs(cmd, args); err != nil {
		return err
	}
	cluster, warnings, err := c.plan.RayCluster()
	if err != nil {
		return err
	}
	object, err := create.Manifest(cluster)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("timeout") && !c.wait {
		warnings = append(warnings, "--timeout has no effect without --wait")
	}
	printWarnings(cmd, warnings...)
	if c.dryRun {
		return c.print(cmd, object)
	}
	server, err := c.conn.open()
	if err != nil {
		return err
	}
	c.conn.secrets = redact.Of(cluster)
	if err := server.Client.Create(cmd.Context(), object); apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("%w in namespace %q: choose another name, or change it with `scale cluster` or `create workergroup`",
			err, cluster.Namespace)
	} else if err != nil {
		return c.conn.secrets.Error(objectError(err, cluster.Namespace))
	}
	object.SetManagedFields(nil)
	if err := c.print(cmd, object); err != nil || !c.wait {
		return err
	}
	return c.waitFor(cmd, server, client.ObjectKeyFromObject(cluster))
}

func (c *clusterCreation) print(cmd *cobra.Command, cluster *unstructured.Unstructured) error {
	switch {
	case c.out.format == "name":
		return printf(cmd, "raycluster.ray.io/%s\n", cluster.GetName())
	case c.out.structured() || c.dryRun:
		return c.out.print(cluster.Object)
	}
	return printf(cmd, "raycluster.ray.io/%s created\n", cluster.GetName())
}

func (c *clusterCreation) waitFor(cmd *cobra.Command, server *apiServer, cluster client.ObjectKey) error {
	progress := startProgress(cmd.ErrOrStderr())
	err := wait.Cluster(cmd.Context(), server.Client, cluster, c.timeout, progress.update)
	progress.stop()
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("raycluster.ray.io/%s was deleted before it was provisioned", cluster.Name)
	} else if err != nil {
		return fmt.Errorf("%w\nThe cluster stays. To see why it is not ready, run `raykeeper doctor -n %s %s`",
			err, cluster.Namespace, cluster.Name)
	}
	_, err = fmt.Fprintf(cmd.ErrOrStderr(), "raycluster.ray.io/%s is provisioned\n", cluster.Name)
	return err
}

// mergeInputs combines the file, the name and the namespace. Where two of them disagree, neither wins.
func (c *clusterCreation) mergeInputs(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("file") {
		if err := c.readFile(cmd); err != nil {
			return err
		}
	}
	plan := c.plan
	if len(args) > 0 {
		if plan.Name != "" && plan.Name != args[0] {
			return fmt.Errorf("the name is %q here and %q in %s: remove one of them", args[0], plan.Name, c.file)
		}
		plan.Name = args[0]
	}
	if plan.Name == "" {
		return errors.New("the cluster needs a name: give it as in `create cluster demo`, or as the key name in --file")
	}
	namespace, err := c.conn.namespace()
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("namespace") && plan.Namespace != "" && plan.Namespace != namespace {
		return fmt.Errorf("the namespace is %q in --namespace and %q in %s: remove one of them", namespace, plan.Namespace, c.file)
	}
	plan.Namespace = cmp.Or(plan.Namespace, namespace)
	return nil
}

func (c *clusterCreation) readFile(cmd *cobra.Command) (err error) {
	c.clusterFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = errors.Join(err, fmt.Errorf("--%s cannot be combined with --file: put the setting in the file", flag.Name))
		}
	})
	if err != nil {
		return err
	}
	if c.file == "-" {
		c.file = "standard input"
		c.plan, err = create.Read(c.file, cmd.InOrStdin())
		return err
	}
	file, err := os.Open(c.file)
	if err != nil {
		return fmt.Errorf("--file: %w", err)
	}
	defer func() { _ = file.Close() }()
	c.plan, err = create.Read(c.file, file)
	return err
}

func createGroupCommand(conn *connection) *cobra.Command {
	plan := create.New()
	var cluster string
	cmd := &cobra.Command{
		Use:               "workergroup NAME -c CLUSTER",
		Short:             "Add a worker group to a RayCluster",
		Example:           "  raykeeper create workergroup gpu -c demo --worker-gpu 1 --worker-max-replicas 4",
		Args:              oneName,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	plan.GroupFlags(cmd.Flags())
	cmd.Flags().StringVarP(&cluster, "ray-cluster", "c", "", "the RayCluster that gets the group")
	_ = cmd.RegisterFlagCompletionFunc("ray-cluster", conn.completeNames("RayCluster"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cluster == "" {
			return errors.New("say which cluster gets the group: pass --ray-cluster NAME")
		}
		name, err := nameOf(cluster, "RayCluster")
		if err != nil {
			return fmt.Errorf("--ray-cluster %w", err)
		}
		plan.Groups[0].Name = args[0]
		if _, err := plan.Spec(); err != nil {
			return err
		}
		if _, err := editCluster(cmd, conn, name, scale.Append(plan.GroupFor)); err != nil {
			return err
		}
		return printf(cmd, "worker group %s added to raycluster.ray.io/%s\n", args[0], name)
	}
	return cmd
}
