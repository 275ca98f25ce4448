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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/create"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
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

	existing                                                     string
	priority                                                     int32
	file, name, envFile, address, headers, verify, style, colour string
	cpus, gpus                                                   float64
	ttl                                                          int32
	timeout                                                      time.Duration
	noWait, dryRun, verbose                                      bool
}

func jobSubmitCommand(conn *connection) *cobra.Command {
	s := &submission{conn: conn, cluster: create.New(), clusterFlags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	cmd := &cobra.Command{
		Use:   "submit [-c CLUSTER | -f FILE] [flags] -- ENTRYPOINT...",
		Short: "Run a job on a new or an existing cluster, and stream its log",
		Long: `Create a RayJob, wait for its cluster, upload the working directory, submit the job and stream its log.
The exit status is 0 only if the job succeeds. This machine needs no Python or Ray.

Several words after -- are a program and its arguments, and arrive unchanged. One word is a shell command.

Ctrl-C deletes the RayJob until the job is submitted, and after that leaves the job running.
A new cluster outlives the job, unless --ttl-seconds-after-finished or the file says otherwise.`,
		Example: `  raykeeper job submit --working-dir . --ttl-seconds-after-finished 60 -- python train.py --title "first try"
  raykeeper job submit --ray-cluster team --priority 10 --working-dir . -- python train.py
  raykeeper job submit -f rayjob.yaml --runtime-env env.yaml -- 'python prepare.py && python train.py'`,
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&s.file, "filename", "f", "", "file with one RayJob, or - for standard input")
	flags.StringVarP(&s.existing, "ray-cluster", "c", "", "run on this RayCluster, and not on a new one")
	_ = cmd.RegisterFlagCompletionFunc("ray-cluster", conn.completeNames("RayCluster"))
	flags.Int32Var(&s.priority, "priority", 0, "in an existing cluster's queue, a job with a higher number starts first")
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
	addTimeout(cmd, &s.timeout, 10*time.Minute, "how long to wait for the cluster, its queue apart, before deleting the RayJob")
	flags.BoolVar(&s.noWait, "no-wait", false, "end once the job is submitted")
	flags.BoolVar(&s.dryRun, "dry-run", false, "check everything and print the RayJob, but create nothing")
	flags.BoolVarP(&s.verbose, "verbose", "v", false, "also show the command that Ray gets, and each package")
	s.cluster.JobFlags(s.clusterFlags)
	flags.AddFlagSet(s.clusterFlags)
	s.out = addOutput(cmd, "yaml", "json")
	cmd.MarkFlagsMutuallyExclusive("runtime-env", "runtime-env-json")
	return cmd
}

func (s *submission) check(cmd *cobra.Command, words []string) error {
	switch {
	case len(words) > 0 && cmd.ArgsLenAtDash() != 0:
		return fmt.Errorf("put the whole entrypoint after --, so that its flags stay its own: -- %s", submit.Entrypoint(words))
	case !slices.Contains([]string{"auto", "pretty", "record"}, s.style):
		return errors.New("--log-style must be auto, pretty or record")
	case !slices.Contains([]string{"auto", "true", "false"}, s.colour):
		return errors.New("--log-color must be auto, true or false")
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
		return s.out.print(jobManifest(plan.Job))
	}
	server, err := s.conn.open()
	if err != nil {
		return err
	}
	if s.existing != "" {
		if err := plan.CheckCluster(cmd.Context(), server.Client); err != nil {
			return fmt.Errorf("--ray-cluster: %w", objectError(err, plan.Job.Namespace))
		}
	}
	runner := submit.Runner{Client: server.Client, Ray: server.ray(), Timeout: s.timeout, Follower: console.follower()}
	runner.Ray.Route = route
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
	if cmd.Flags().Changed("priority") {
		if len(job.Spec.ClusterSelector) == 0 {
			return nil, errors.New("--priority orders the queue of an existing cluster; name one with --ray-cluster, or remove it")
		}
		metav1.SetMetaDataAnnotation(&job.ObjectMeta, rayv1.AnnotationPriority, fmt.Sprint(s.priority))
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
func (s *submission) rayJob(cmd *cobra.Command) (job *rayv1.RayJob, err error) {
	var described string
	s.clusterFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			described = flag.Name
		}
	})
	job = new(rayv1.RayJob)
	switch {
	case cmd.Flags().Changed("ray-cluster"):
		return s.onExisting(cmd, described)
	case s.file == "":
		job.Spec.RayClusterSpec, err = s.cluster.Spec()
		return job, err
	case described != "":
		return nil, fmt.Errorf("--%s describes a cluster, and so does -f; set it in the file", described)
	}
	return manifest.Read([]string{s.file}, false, cmd.InOrStdin()).OnlyRayJob(s.file)
}

// onExisting builds the RayJob for --ray-cluster. described is a flag that describes a new cluster, if one was given.
func (s *submission) onExisting(cmd *cobra.Command, described string) (*rayv1.RayJob, error) {
	name, err := nameOf(s.existing, "RayCluster")
	switch {
	case err != nil:
		return nil, fmt.Errorf("--ray-cluster %w", err)
	case s.file != "":
		return nil, errors.New("--ray-cluster cannot be combined with -f; name the cluster in the file's spec.clusterSelector")
	case described != "":
		return nil, fmt.Errorf("--%s describes a new cluster, but --ray-cluster names one that exists; remove one of them", described)
	case cmd.Flags().Changed("ttl-seconds-after-finished"):
		return nil, errors.New("--ttl-seconds-after-finished deletes a job's own cluster, and that of --ray-cluster stays; remove it")
	}
	return &rayv1.RayJob{Spec: rayv1.RayJobSpec{ClusterSelector: map[string]string{rayv1.LabelCluster: name}}}, nil
}
