package validate

import (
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

// jobCheck is a job's spec, and where it stands in its manifest.
type jobCheck struct {
	*rayv1.RayJobSpec
	job  *rayv1.RayJob
	mode rayv1.SubmissionMode
	place
}

func newJobCheck(job *rayv1.RayJob, at place) jobCheck {
	return jobCheck{&job.Spec, job, rayspec.JobMode(job), at}
}

// submits reports whether the request is made from the spec, and not by the user.
func (j jobCheck) submits() bool {
	return j.mode != rayv1.InteractiveMode && !desired.OwnSubmitter(j.job)
}

func (j jobCheck) shared() bool { return len(j.ClusterSelector) > 0 }

// ownsCluster reports whether the job runs on a cluster that is made from its spec.
func ownsCluster(spec *rayv1.RayJobSpec) bool {
	return spec.RayClusterSpec != nil && len(spec.ClusterSelector) == 0
}

// ownCluster views the job as the cluster that is made from it. The spec is empty if there is none.
func ownCluster(job *rayv1.RayJob) *rayv1.RayCluster {
	c := &rayv1.RayCluster{ObjectMeta: job.ObjectMeta}
	if ownsCluster(&job.Spec) {
		c.Spec = *job.Spec.RayClusterSpec
	}
	return c
}

// cluster is only for a job that has a rayClusterSpec.
func (j jobCheck) cluster() clusterCheck {
	return newClusterCheck(asCluster(j.RayClusterSpec, j.job.Annotations), j.field("rayClusterSpec"))
}

// Job returns the reasons to refuse a RayJob.
func Job(job *rayv1.RayJob) field.ErrorList { return JobUnder(job, desired.Options{}) }

// JobUnder is Job for an operator with these settings.
func JobUnder(job *rayv1.RayJob, o desired.Options) field.ErrorList {
	spec := newSpec()
	gates{o.Gates}.checkJob(&job.Spec, spec)
	checkOwnerName(job.Name, spec)
	newJobCheck(job, spec).check()
	checkGang(&job.ObjectMeta, o, spec)
	return spec.errors()
}

// checkOwnerName checks the name of a RayJob or RayService, which starts those of its clusters.
func checkOwnerName(name string, spec place) {
	children := "Services"
	if len(name) > MaxJobNameLength {
		children = "cluster's Services"
	}
	checkParentName(name, MaxJobNameLength, children, validation.DNS1035LabelMaxLength, spec)
}

func (j jobCheck) check() {
	if !checkChoice(j.field("submissionMode"), j.mode, rayv1.K8sJobMode, rayv1.HTTPMode, rayv1.SidecarMode, rayv1.InteractiveMode) {
		return
	}
	j.refuse(annotation.Errors(annotation.RayJob, j.job.Annotations)...)
	j.checkID()
	j.checkRequest()
	j.checkLifecycle()
	j.checkDeletion()
	switch j.mode {
	case rayv1.K8sJobMode:
		j.checkSubmitterJob()
	case rayv1.SidecarMode:
		j.checkSubmitterSidecar()
	}
	if j.shared() {
		j.checkSelector()
	} else {
		j.checkCluster()
	}
}

func (j jobCheck) checkID() {
	unfit := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune("/?#%{}", r) }
	if id := j.JobID; id == "." || id == ".." || len(id) > maxJobID || strings.ContainsFunc(id, unfit) {
		j.field("jobId").invalidf(id,
			"is part of a URL and of a file name in Ray; use at most %d letters, digits, '-' and '_'", maxJobID)
	}
}

func (j jobCheck) checkLifecycle() {
	checkAtLeast(j.field("backoffLimit"), j.BackoffLimit, 0)
	checkAtLeast(j.field("ttlSecondsAfterFinished"), &j.TTLSecondsAfterFinished, 0)
	checkAtLeast(j.field("activeDeadlineSeconds"), j.ActiveDeadlineSeconds, 1)
	checkAtLeast(j.field("preRunningDeadlineSeconds"), j.PreRunningDeadlineSeconds, 1)
	if j.Suspend && !j.ShutdownAfterJobFinishes && !j.shared() {
		j.field("suspend").forbid("needs a cluster that ends with the job; set shutdownAfterJobFinishes: true")
	}
	if j.TTLSecondsAfterFinished > 0 && !j.ShutdownAfterJobFinishes {
		j.field("ttlSecondsAfterFinished").forbid(
			"delays a shutdown that is not asked for; set shutdownAfterJobFinishes: true, or remove it")
	}
	if j.mode == rayv1.InteractiveMode && ptr.Deref(j.BackoffLimit, 0) > 0 {
		j.field("backoffLimit").forbid("in InteractiveMode the operator cannot submit the job again; remove it")
	}
}

func (j jobCheck) checkSelector() {
	path := j.field("clusterSelector").key(rayv1.LabelCluster)
	if name := j.ClusterSelector[rayv1.LabelCluster]; name == "" {
		path.require("no other key selects a cluster; set it to the name of a RayCluster in this namespace")
	} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
		path.invalid(name, "cannot be the name of a RayCluster; check the spelling")
	}
	if j.mode == rayv1.SidecarMode {
		j.field("submissionMode").forbid(
			"SidecarMode cannot add a container to an existing head; remove it, or use rayClusterSpec in place of clusterSelector")
	}
}

func (j jobCheck) checkCluster() {
	if j.RayClusterSpec == nil {
		j.field("rayClusterSpec").require("describe a cluster for the job, or name an existing one in clusterSelector")
		return
	}
	c := j.cluster()
	c.check()
	c.forbidUpgradeType("a job's cluster is never upgraded; remove the field")
	c.forbidKubernetesTokens("a job cannot be submitted with a Kubernetes token; remove the field")
	c.checkDashboard("jobs")
}

// checkDashboard refuses a head that hides its dashboard from the operator. work names, in the plural,
// what the operator follows there.
func (c clusterCheck) checkDashboard(work string) {
	if c.lacksDashboard() {
		c.head.param("include-dashboard").forbid(work + " are submitted and followed through the dashboard; remove it")
	}
	host := shellword.Parse(c.head.Params["dashboard-host"]).Text
	if host == "localhost" || host == "::1" || strings.HasPrefix(host, "127.") {
		c.head.param("dashboard-host").invalid(host,
			"hides the dashboard from the operator, which follows "+work+" there; use 0.0.0.0")
	}
}

func (c clusterCheck) lacksDashboard() bool {
	on, ok := startcmd.ParseBool(shellword.Parse(c.head.Params["include-dashboard"]).Text)
	return ok && !on
}
