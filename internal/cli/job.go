package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/task/create"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/submit"
	"github.com/raykeeper/raykeeper/internal/task/submit/upload"
)

// submission holds the flags of job submit.
type submission struct {
	conn *connection
	out  *output
	// clusterFlags holds the flags that describe the cluster.
	clusterFlags *pflag.FlagSet
	cluster      *create.Cluster
	request      submit.Request

	file, name, envFile, address, headers, verify, style, colour string
	cpus, gpus                                                   float64
	ttl                                                          int32
	timeout                                                      time.Duration
	noWait, dryRun, verbose                                      bool
}

func jobCommand() *cobra.Command {
	parent := &cobra.Command{
		Use:   "job",
		Short: "Run Ray jobs",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	s := &submission{conn: addConnection(parent), cluster: create.New(), clusterFlags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	cmd := &cobra.Command{
		Use:   "submit [-f FILE] [flags] -- ENTRYPOINT...",
		Short: "Run a job on a new cluster, and stream its log",
		Long: `Create a RayJob, wait for its cluster, upload the working directory, submit the job and stream its log.
The exit status is 0 only if the job succeeds. This machine needs no Python or Ray.

Several words after -- are a program and its arguments, and arrive unchanged. One word is a shell command.

Ctrl-C deletes the RayJob until the job is submitted, and after that leaves the job running.
The cluster outlives the job, unless --ttl-seconds-after-finished or the file says otherwise.`,
		Example: `  raykeeper job submit --working-dir . --ttl-seconds-after-finished 60 -- python train.py --title "first try"
  raykeeper job submit -f rayjob.yaml --runtime-env env.yaml -- 'python prepare.py && python train.py'`,
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&s.file, "filename", "f", "", "file with one RayJob, or - for standard input")
	flags.StringVar(&s.name, "name", "", "name of the RayJob (default: the file's, or a generated one)")
	flags.Int32Var(&s.ttl, "ttl-seconds-after-finished", 0, "delete the cluster this long after the job has ended")
	flags.StringVar(&s.request.ID, "submission-id", "", "the job's id in Ray (default: raysubmit_ and random letters)")
	flags.StringVar(&s.request.WorkingDir, "working-dir", "", "directory or .zip file to upload and run in, or the URL of a .zip file")
	flags.StringVar(&s.envFile, "runtime-env", "", "YAML file with the runtime environment")
	flags.StringVar(&s.request.RuntimeEnv, "runtime-env-json", "", "the runtime environment, as JSON")
	flags.StringVar(&s.request.Metadata, "metadata-json", "", "metadata for Ray to store with the job, as a JSON object")
	flags.Float64Var(&s.cpus, "entrypoint-num-cpus", 0, "CPUs to reserve for the entrypoint")
	flags.Float64Var(&s.gpus, "entrypoint-num-gpus", 0, "GPUs to reserve for the entrypoint")
	flags.Int64Var(&s.request.Memory, "entrypoint-memory", 0, "bytes of memory to reserve for the entrypoint")
	flags.StringVar(&s.request.Resources, "entrypoint-resources", "", "other resources to reserve for the entrypoint, as a JSON object")
	flags.StringVar(&s.address, "address", "", "URL of the cluster's dashboard (default: a port-forward)")
	flags.StringVar(&s.headers, "headers", "", "HTTP headers for the dashboard, as a JSON object")
	flags.StringVar(&s.verify, "verify", "", "for an https address: true, false, or a file or directory of trusted certificates")
	flags.StringVar(&s.style, "log-style", "auto", "this command's own messages: auto, pretty, or record for lines with the time")
	flags.StringVar(&s.colour, "log-color", "auto", "colour in this command's own messages: auto, true or false")
	flags.DurationVar(&s.timeout, "timeout", 10*time.Minute, "how long to wait for the cluster before deleting the RayJob; 0 is for ever")
	flags.BoolVar(&s.noWait, "no-wait", false, "end once the job is submitted")
	flags.BoolVar(&s.dryRun, "dry-run", false, "check everything and print the RayJob, but create nothing")
	flags.BoolVarP(&s.verbose, "verbose", "v", false, "also show the command that Ray gets, and each package")
	s.cluster.JobFlags(s.clusterFlags)
	flags.AddFlagSet(s.clusterFlags)
	s.out = addOutput(cmd, "yaml", "json")
	cmd.MarkFlagsMutuallyExclusive("runtime-env", "runtime-env-json")
	parent.AddCommand(cmd)
	return parent
}

func (s *submission) check(cmd *cobra.Command, words []string) error {
	switch {
	case len(words) > 0 && cmd.ArgsLenAtDash() != 0:
		return fmt.Errorf("put the whole entrypoint after --, so that its flags stay its own: -- %s", submit.Entrypoint(words))
	case !slices.Contains([]string{"auto", "pretty", "record"}, s.style):
		return errors.New("--log-style must be auto, pretty or record")
	case !slices.Contains([]string{"auto", "true", "false"}, s.colour):
		return errors.New("--log-color must be auto, true or false")
	case s.timeout < 0:
		return errors.New("--timeout must not be negative")
	case s.out.structured() && !s.dryRun:
		return errors.New("-o applies only with --dry-run; otherwise the output is the job's log")
	}
	return nil
}

func (s *submission) run(cmd *cobra.Command, words []string) error {
	if err := s.check(cmd, words); err != nil {
		return err
	}
	route, err := submit.ParseRoute(s.address, s.headers, s.verify)
	if err != nil {
		return err
	}
	console := newConsole(cmd, s.style, s.colour)
	defer console.progress.stop()
	plan, err := s.prepare(cmd, words, console)
	if err != nil {
		return err
	}
	console.secrets = plan.Secrets()
	s.conn.secrets = console.secrets
	if s.verbose || s.dryRun {
		console.message("Entrypoint: " + plan.Entrypoint)
		for _, p := range plan.Packages {
			console.message(fmt.Sprintf("Package: %s (%s) as gcs://%s", p.Source, upload.Size(int64(len(p.Data))), p.Name))
		}
	}
	if s.dryRun {
		return s.out.print(map[string]any{
			"apiVersion": rayv1.GroupVersion.String(), "kind": "RayJob", "metadata": plan.Job.ObjectMeta, "spec": plan.Job.Spec,
		})
	}
	server, err := s.conn.open()
	if err != nil {
		return err
	}
	runner := submit.Runner{
		Client: server.Client, Pods: portforward.Pods{Server: server.Config}, Route: route, Token: os.Getenv(desired.EnvAuthToken),
		Timeout: s.timeout, Patience: 5 * time.Minute, Interval: time.Second,
		Log: console, Say: console.message, Waiting: console.wait,
	}
	err = runner.Run(cmd.Context(), plan)
	if err == nil && plan.Follow {
		console.show(fmt.Sprintf("Job %s succeeded.", plan.Job.Spec.JobID), console.palette.green)
	}
	return console.secrets.Error(err)
}

func (s *submission) prepare(cmd *cobra.Command, words []string, status *console) (*submit.Plan, error) {
	job, err := s.rayJob(cmd)
	if err != nil {
		return nil, err
	}
	if given := *s.conn.flags.Namespace; given != "" && job.Namespace != "" && job.Namespace != given {
		return nil, fmt.Errorf("the file's namespace is %q, but -n says %q; remove one of them", job.Namespace, given)
	}
	namespace, err := s.conn.namespace()
	if err != nil {
		return nil, err
	}
	job.Namespace, job.Name = cmp.Or(job.Namespace, namespace), cmp.Or(s.name, job.Name)
	if job.Name == "" {
		job.GenerateName = cmp.Or(job.GenerateName, "job-")
	}
	if cmd.Flags().Changed("ttl-seconds-after-finished") {
		job.Spec.ShutdownAfterJobFinishes, job.Spec.TTLSecondsAfterFinished = true, s.ttl
	}
	request := s.request
	request.Words, request.Follow = words, !s.noWait
	request.CPUs, request.GPUs = ifGiven(cmd, "entrypoint-num-cpus", &s.cpus), ifGiven(cmd, "entrypoint-num-gpus", &s.gpus)
	if s.envFile != "" {
		text, err := os.ReadFile(s.envFile)
		if err != nil {
			return nil, fmt.Errorf("--runtime-env: %w", err)
		}
		request.RuntimeEnv = cmp.Or(string(text), "{}")
	}
	warn := func(text string) { status.show("Warning: "+text, status.palette.yellow) }
	shellOperators := []string{"&&", "||", "|", ">", ">>", "<"}
	if i := slices.IndexFunc(words, func(word string) bool { return slices.Contains(shellOperators, word) }); i > 0 {
		warn(words[i] + " is passed on as an argument. For the shell to read it, quote the whole command as one word")
	}
	return submit.Prepare(cmd.Context(), job, request, upload.NewPacker(warn))
}

// rayJob reads the file, or else builds a RayJob from the flags.
func (s *submission) rayJob(cmd *cobra.Command) (*rayv1.RayJob, error) {
	var err error
	if s.file == "" {
		job := new(rayv1.RayJob)
		job.Spec.RayClusterSpec, err = s.cluster.Spec()
		return job, err
	}
	s.clusterFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s describes a cluster, and so does -f; set it in the file", flag.Name)
		}
	})
	if err != nil {
		return nil, err
	}
	return manifest.Read([]string{s.file}, false, cmd.InOrStdin()).OnlyRayJob(s.file)
}
