package submit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/submit/upload"
	"github.com/raykeeper/raykeeper/internal/task/wait"
	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// pinInterval is well within the ten minutes for which Ray keeps a package that was asked for.
const pinInterval = time.Minute

// Rerun submits the request of an old job again under a new RayJob, which is a copy of the old one. The request
// comes from Ray, since the RayJob keeps only a redacted entrypoint. It creates nothing unless Ray has all of it.
func (r *Runner) Rerun(ctx context.Context, old, job *rayv1.RayJob) error {
	api, plan, err := r.recall(ctx, old, job)
	if api != nil {
		defer api.Close()
	}
	if ctx.Err() != nil {
		return wait.ErrInterrupted
	} else if err != nil {
		return fmt.Errorf("rayjob/%s cannot be run again from here: %w.\n%s", old.Name, err, submitAgain(old))
	}
	var pinning sync.WaitGroup
	defer pinning.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pinning.Go(func() {
		// The new job may wait in a queue for any time. A package that is lost all the same fails the submission.
		for wait.Pause(ctx, pinInterval) {
			_ = checkHeld(ctx, api, plan.Packages)
		}
	})
	return plan.Secrets().Error(r.Run(ctx, plan))
}

// recall plans the new job from what Ray knows of the old one. It may return a client with an error.
func (r *Runner) recall(ctx context.Context, old, job *rayv1.RayJob) (*ray.Jobs, *Plan, error) {
	recorded, ours := old.Annotations[rayv1.AnnotationEntrypoint]
	switch {
	case !ours:
		return nil, nil, errors.New("it is in InteractiveMode, and has no record of what was submitted")
	case old.Status.JobID == "" || old.Status.RayClusterName == "":
		return nil, nil, errors.New("it has not been submitted to Ray")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	head, why, err := portforward.FindHead(ctx, r.Client, old)
	if err != nil {
		return nil, nil, err
	} else if head == nil {
		return nil, nil, fmt.Errorf("only Ray keeps its request, and %s", why)
	}
	api, err := r.Ray.Jobs(ctx, head)
	if err != nil {
		return nil, nil, err
	}
	submitted, err := api.Submission(ctx, old.Status.JobID)
	if err != nil {
		return api, nil, fmt.Errorf("asking Ray for its request: %w", err)
	} else if submitted == nil {
		return api, nil, fmt.Errorf("only Ray keeps its request, and Ray does not know job %s", old.Status.JobID)
	}
	plan, err := planAgain(job, submitted, job.Spec.ClusterSelector[rayv1.LabelCluster] == head.Cluster.Name)
	if err != nil {
		return api, nil, err
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, rayv1.AnnotationEntrypoint, recorded)
	return api, plan, checkHeld(ctx, api, plan.Packages)
}

// planAgain plans a job with an earlier request. Its packages have no data, since Ray takes them and gives none back.
func planAgain(job *rayv1.RayJob, submitted *ray.Submission, sameCluster bool) (*Plan, error) {
	plan := &Plan{Job: job, Entrypoint: submitted.Entrypoint}
	plan.Job.Spec.JobID = newID()
	for _, name := range uploads(submitted.RuntimeEnv) {
		p := upload.Package{Name: name, Source: "gcs://" + name}
		switch {
		case !sameCluster:
			return nil, errors.New("its uploaded files cannot be moved to a new cluster")
		case !p.Hashed():
			return nil, fmt.Errorf("a later upload may have replaced its wheel %s", name)
		}
		plan.Packages = append(plan.Packages, p)
	}
	var reserved reservation
	if text, has := submitted.Metadata[reservationKey]; has && json.Unmarshal([]byte(text), &reserved) != nil {
		return nil, fmt.Errorf("its metadata %s does not say what the entrypoint reserved", reservationKey)
	}
	var err error
	plan.Body, err = json.Marshal(struct {
		*ray.Submission
		reservation
		ID string `json:"submission_id"`
	}{submitted, reserved, plan.Job.Spec.JobID})
	return plan, err
}

// uploads names the packages in the GCS that a runtime environment needs.
func uploads(runtimeEnv []byte) (names []string) {
	var env struct {
		WorkingDir string   `json:"working_dir"`
		Modules    []string `json:"py_modules"`
	}
	_ = json.Unmarshal(runtimeEnv, &env) // Ray refuses values of any other type.
	for _, uri := range append(env.Modules, env.WorkingDir) {
		if name, uploaded := strings.CutPrefix(uri, "gcs://"); uploaded {
			names = append(names, name)
		}
	}
	return names
}

func checkHeld(ctx context.Context, api *ray.Jobs, packages []upload.Package) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, p := range packages {
		if held, err := api.HasPackage(ctx, p.Name); err != nil {
			return fmt.Errorf("asking Ray for its uploaded files: %w", err)
		} else if !held {
			return errDropped
		}
	}
	return nil
}

var errDropped = errors.New("the cluster has dropped its uploaded files, as Ray does once they are ten minutes old and unused")

// submitAgain gives the command that submits the job afresh. An entrypoint that is not whole stays out of it.
func submitAgain(old *rayv1.RayJob) string {
	recorded := old.Annotations[rayv1.AnnotationEntrypoint]
	entrypoint, note := shellword.Quote(recorded), ""
	if recorded == "" || strings.Contains(recorded, redact.Removed) || strings.HasSuffix(recorded, "...") {
		entrypoint = "ENTRYPOINT"
		if recorded != "" {
			note = "\nOnly this much of the entrypoint is on record: " + recorded
		}
	}
	return fmt.Sprintf("Submit it again, adding any --working-dir, --runtime-env and other such flags that it had:\n"+
		"  raykeeper job rerun -n %s %s --dry-run | raykeeper job submit -f - -- %s%s", old.Namespace, old.Name, entrypoint, note)
}
