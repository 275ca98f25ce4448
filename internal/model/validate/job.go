package validate

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

const (
	// MaxJobNameLength leaves room for a dash and five characters in the name of the job's cluster.
	MaxJobNameLength = MaxNameLength - 6
	// maxJobID leaves room in the name of the job's log file.
	maxJobID = 200
)

var submissionModes = []rayv1.SubmissionMode{rayv1.K8sJobMode, rayv1.HTTPMode, rayv1.SidecarMode, rayv1.InteractiveMode}

// jobCheck is a job's spec, and where it stands in its manifest.
type jobCheck struct {
	*rayv1.RayJobSpec
	job  *rayv1.RayJob
	mode rayv1.SubmissionMode
	path *field.Path
}

func newJobCheck(spec *rayv1.RayJobSpec, annotations map[string]string, path *field.Path) jobCheck {
	job := &rayv1.RayJob{Spec: *spec}
	job.Annotations = annotations
	return jobCheck{RayJobSpec: spec, job: job, mode: rayspec.JobMode(job), path: path}
}

// submits reports whether the request is made from the spec, and not by the user.
func (j jobCheck) submits() bool {
	return j.mode != rayv1.InteractiveMode && !desired.OwnSubmitter(j.job)
}

func (j jobCheck) shared() bool { return len(j.ClusterSelector) > 0 }

// Job returns the reasons to refuse a RayJob.
func Job(job *rayv1.RayJob) field.ErrorList {
	return bounded(ownerName(job.Name), JobSpec(&job.Spec, job.Annotations, field.NewPath("spec")))
}

// ownerName checks the name of a RayJob or RayService, which starts those of its clusters.
func ownerName(name string) errorList {
	if len(name) > MaxJobNameLength {
		return parentName(name, MaxJobNameLength, "cluster's Services", validation.DNS1035LabelMaxLength)
	}
	return clusterName(name)
}

// JobSpec returns the reasons to refuse the spec at path, for a job with these annotations.
func JobSpec(spec *rayv1.RayJobSpec, annotations map[string]string, path *field.Path) field.ErrorList {
	j := newJobCheck(spec, annotations, path)
	if !slices.Contains(submissionModes, j.mode) {
		return bounded(errorList{field.NotSupported(path.Child("submissionMode"), string(j.mode), submissionModes)})
	}
	return bounded(annotation.Errors(annotation.RayJob, annotations), j.idErrors(), j.requestErrors(), j.lifecycleErrors(),
		j.deletionErrors(), j.submitterErrors(), j.selectorErrors(), j.clusterErrors())
}

func (j jobCheck) idErrors() errorList {
	unfit := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune("/?#%{}", r) }
	if id := j.JobID; id == "." || id == ".." || len(id) > maxJobID || strings.ContainsFunc(id, unfit) {
		return errorList{field.Invalid(j.path.Child("jobId"), id, fmt.Sprintf(
			"is part of a URL and of a file name in Ray; use at most %d letters, digits, '-' and '_'", maxJobID))}
	}
	return nil
}

func (j jobCheck) lifecycleErrors() (errs errorList) {
	atLeast := func(name string, value *int32, least int32) {
		if value != nil && *value < least {
			errs.invalidf(j.path.Child(name), *value, "must be %d or more; raise or remove it", least)
		}
	}
	atLeast("backoffLimit", j.BackoffLimit, 0)
	atLeast("ttlSecondsAfterFinished", &j.TTLSecondsAfterFinished, 0)
	atLeast("activeDeadlineSeconds", j.ActiveDeadlineSeconds, 1)
	atLeast("preRunningDeadlineSeconds", j.PreRunningDeadlineSeconds, 1)
	if j.Suspend && !j.ShutdownAfterJobFinishes {
		errs.forbid(j.path.Child("suspend"), "needs a cluster that ends with the job; set shutdownAfterJobFinishes: true")
	}
	if j.TTLSecondsAfterFinished > 0 && !j.ShutdownAfterJobFinishes {
		errs.forbid(j.path.Child("ttlSecondsAfterFinished"),
			"delays a shutdown that is not asked for; set shutdownAfterJobFinishes: true, or remove it")
	}
	if j.mode == rayv1.InteractiveMode && ptr.Deref(j.BackoffLimit, 0) > 0 {
		errs.forbid(j.path.Child("backoffLimit"), "in InteractiveMode the operator cannot submit the job again; remove it")
	}
	return errs
}

func (j jobCheck) selectorErrors() (errs errorList) {
	if !j.shared() {
		return nil
	}
	path := j.path.Child("clusterSelector").Key(rayv1.LabelCluster)
	if name := j.ClusterSelector[rayv1.LabelCluster]; name == "" {
		errs.require(path, "no other key selects a cluster; set it to the name of a RayCluster in this namespace")
	} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
		errs.invalid(path, name, "cannot be the name of a RayCluster; check the spelling")
	}
	const fix = "; remove it, or use rayClusterSpec in place of clusterSelector"
	if j.Suspend {
		errs.forbid(j.path.Child("suspend"), "deletes the job's cluster, and this one is shared"+fix)
	}
	if ptr.Deref(j.BackoffLimit, 0) > 0 {
		errs.forbid(j.path.Child("backoffLimit"), "each retry needs a new cluster"+fix)
	}
	if j.mode == rayv1.SidecarMode {
		errs.forbid(j.path.Child("submissionMode"), "SidecarMode cannot add a container to an existing head"+fix)
	}
	return errs
}

func (j jobCheck) clusterErrors() errorList {
	spec, path := j.RayClusterSpec, j.path.Child("rayClusterSpec")
	if j.shared() {
		return nil
	}
	if spec == nil {
		return errorList{field.Required(path, "describe a cluster for the job, or name an existing one in clusterSelector")}
	}
	errs := errorList(ClusterSpec(spec, j.job.Annotations, path))
	if setsUpgradeType(spec) {
		errs.forbid(path.Child("upgradeStrategy", "type"), "a job's cluster is never upgraded; remove the field")
	}
	if spec.AuthOptions != nil && ptr.Deref(spec.AuthOptions.EnableK8sTokenAuth, false) {
		errs.forbid(path.Child("authOptions", "enableK8sTokenAuth"),
			"a job cannot be submitted with a Kubernetes token; remove the field")
	}
	return append(errs, dashboardErrors(spec, path, "jobs")...)
}

// dashboardErrors refuses a head that hides its dashboard from the operator. work names, in the plural,
// what the operator follows there.
func dashboardErrors(spec *rayv1.RayClusterSpec, root *field.Path, work string) (errs errorList) {
	params, path := spec.HeadGroupSpec.RayStartParams, root.Child("headGroupSpec", "rayStartParams")
	if on, ok := startcmd.ParseBool(shellword.Parse(params["include-dashboard"]).Text); ok && !on {
		errs.forbid(path.Child("include-dashboard"), work+" are submitted and followed through the dashboard; remove it")
	}
	host := shellword.Parse(params["dashboard-host"]).Text
	if host == "localhost" || host == "::1" || strings.HasPrefix(host, "127.") {
		errs.invalid(path.Child("dashboard-host"), host,
			"hides the dashboard from the operator, which follows "+work+" there; use 0.0.0.0")
	}
	return errs
}
