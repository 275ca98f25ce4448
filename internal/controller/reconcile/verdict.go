package reconcile

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// Verdict is what the manifest alone says about an object.
type Verdict struct {
	// Refusal is why the spec cannot run, or nil. A refused spec has nothing else in its verdict.
	Refusal *diagnose.Finding
	// Deferred holds the refusal, as a step for takeover.Show, if KubeRay ran the object in spite of its faults.
	Deferred              []string
	Unsupported, Warnings []validate.Note
}

// Judge checks the spec of an object of one of the four kinds. It is pure.
func Judge(object client.Object, o desired.Options) (verdict Verdict) {
	accepts := func(unreadable field.ErrorList, check func() field.ErrorList) bool {
		faults := unreadable
		if len(faults) == 0 {
			faults, verdict.Deferred = takeover.Tolerate(object, check())
		}
		if len(faults) > 0 {
			verdict.Refusal = new(diagnose.Invalid(faults))
		}
		return len(faults) == 0
	}
	switch object := object.(type) {
	case *apiclient.RayCluster:
		if c := &object.RayCluster; accepts(object.Unreadable, func() field.ErrorList { return validate.ClusterUnder(c, o) }) {
			verdict.Unsupported = validate.Unsupported(c)
			verdict.Warnings = append(validate.Warnings(c), validate.GangWarnings(c, o)...)
		}
	case *apiclient.RayJob:
		if job := &object.RayJob; accepts(object.Unreadable, func() field.ErrorList { return validate.JobUnder(job, o) }) {
			verdict.Unsupported = validate.JobUnsupported(job)
			verdict.Warnings = append(validate.JobWarnings(job), validate.JobGangWarnings(job, o)...)
		}
	case *apiclient.RayService:
		if service := &object.RayService; accepts(object.Unreadable, func() field.ErrorList { return validate.ServiceUnder(service, o) }) {
			verdict.Unsupported = validate.ServiceUnsupported(service)
			verdict.Warnings = append(validate.ServiceWarnings(service), validate.ServiceGangWarnings(service, o)...)
		}
	case *apiclient.RayCronJob:
		if cronJob := &object.RayCronJob; accepts(object.Unreadable, func() field.ErrorList { return validate.CronJob(cronJob) }) {
			verdict.Warnings = validate.CronJobOwnWarnings(cronJob)
		}
	}
	return verdict
}

// Show writes the conditions FieldsSupported and SpecWarning.
func (v Verdict) Show(conditions diagnose.Conditions) {
	conditions.Show(rayv1.ConditionFieldsSupported, false, diagnose.Notes(rayv1.ReasonNotImplemented, v.Unsupported))
	conditions.Show(rayv1.ConditionSpecWarning, true, diagnose.Notes(rayv1.ConditionSpecWarning, v.Warnings))
}
