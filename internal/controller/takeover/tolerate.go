package takeover

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

var (
	// unchecked matches fields that KubeRay passes on without a look, and whose faults the operator
	// can pass on too: they cost a new Pod, Service or job, and nothing that runs.
	unchecked = regexp.MustCompile(`\.(headGroupSpec|workerGroupSpecs\[\d+\])` +
		`\.(rayStartParams|resources|ingressOptions|headService\.spec)\b` +
		`|^spec(\.jobTemplate)?\.(entrypointNumCpus|entrypointNumGpus)$`)
	// checked matches the options that KubeRay forbids too.
	checked = regexp.MustCompile(
		`\.rayStartParams(\.(labels|memory|num-cpus|num-gpus|resources|redis-username|redis-password|include-dashboard))?$`)
)

// Tolerable reports whether there are faults, and an object can run with all of them as it did under KubeRay.
func Tolerable(errs field.ErrorList) bool {
	return len(errs) > 0 && !slices.ContainsFunc(errs, func(err *field.Error) bool {
		return !unchecked.MatchString(err.Field) || (err.Type == field.ErrorTypeForbidden && checked.MatchString(err.Field))
	})
}

// Tolerate returns the faults to refuse an object for, or else the deferred step of refusing it.
func Tolerate(object metav1.Object, errs field.ErrorList) (refused field.ErrorList, deferred []string) {
	_, inherited := object.GetAnnotations()[rayv1.AnnotationInherited]
	// A list of the greatest length may have been cut off before a fault that is not tolerable.
	if !inherited || !Tolerable(errs) || len(errs) >= validate.MaxErrors {
		return errs, nil
	}
	return nil, []string{"refusing it (" + diagnose.Invalid(errs).Message + ")"}
}
