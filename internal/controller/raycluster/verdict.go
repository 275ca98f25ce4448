package raycluster

import (
	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// verdict is what the manifest alone says about a cluster.
type verdict struct {
	// refusal, when set, leaves every child as it is. Only suspension still works.
	refusal     *diagnose.Finding
	unsupported *diagnose.Finding
	warnings    *diagnose.Finding
	// deferred stands in for a refusal that KubeRay would not have made.
	deferred []string
}

func judge(c *apiclient.RayCluster, options desired.Options) verdict {
	var deferred []string
	errs := c.Unreadable
	if len(errs) == 0 {
		errs, deferred = takeover.Tolerate(c, validate.ClusterUnder(&c.RayCluster, options))
	}
	if len(errs) > 0 {
		return verdict{refusal: new(diagnose.Invalid(errs))}
	}
	return verdict{
		deferred:    deferred,
		unsupported: diagnose.Notes(rayv1.ReasonNotImplemented, validate.Unsupported(&c.RayCluster)),
		warnings:    diagnose.Notes(rayv1.ConditionSpecWarning, append(validate.Warnings(&c.RayCluster), validate.GangWarnings(&c.RayCluster, options)...)),
	}
}
