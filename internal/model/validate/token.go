package validate

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// The minor versions of Ray 2 that first check a shared token, and Kubernetes' tokens.
const (
	tokenSince           = 52
	kubernetesTokenSince = 55
)

func authErrors(spec *rayv1.RayClusterSpec, path *field.Path) (errs errorList) {
	options, at := cmp.Or(spec.AuthOptions, &rayv1.AuthOptions{}), path.Child("authOptions")
	kubernetes := ptr.Deref(options.EnableK8sTokenAuth, false)
	if !rayspec.WantsToken(spec) {
		if kubernetes {
			errs.forbid(at.Child("enableK8sTokenAuth"), "needs token authentication; set authOptions.mode to token")
		}
		return errs
	}
	since, feature := authSince(options)
	if why := fmt.Sprintf("%s needs Ray 2.%d or later", feature, since); spec.RayVersion == "" {
		errs.require(path.Child("rayVersion"), why+"; state the version of Ray in the image")
	} else if !startcmd.AtLeast(spec.RayVersion, since) {
		errs.invalid(path.Child("rayVersion"), spec.RayVersion, why+"; use such an image, and state its version")
	}
	switch name := options.SecretName; {
	case name == "":
	case kubernetes:
		errs.forbid(at.Child("secretName"), "enableK8sTokenAuth uses no shared token; remove one of the two")
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		// The value is left out: it may be the token itself.
		errs.invalid(at.Child("secretName"), omitted,
			"is not the name of a Secret; name one in the cluster's namespace that has the key "+rayv1.TokenKey)
	}
	return errs
}

func authSince(options *rayv1.AuthOptions) (minor uint, feature string) {
	if ptr.Deref(options.EnableK8sTokenAuth, false) {
		return kubernetesTokenSince, "enableK8sTokenAuth"
	}
	return tokenSince, "token authentication"
}

// onAuth notes what leaves a cluster less protected than its authOptions suggest.
func (n *notes) onAuth(spec *rayv1.RayClusterSpec, groups []group, path *field.Path) {
	if !rayspec.WantsToken(spec) {
		if spec.AuthOptions != nil && spec.AuthOptions.SecretName != "" {
			n.add(path.Child("authOptions", "secretName"),
				"has no effect, and Ray admits anybody; set authOptions.mode to token")
		}
		return
	}
	since, feature := authSince(spec.AuthOptions)
	for _, g := range groups {
		if version := ImageVersion(g.Container.Image); startcmd.Before(version, since) {
			n.addf(g.containerPath().Child("image"),
				"is Ray %s, which ignores %s whatever rayVersion says; use 2.%d or later", version, feature, since)
		}
		for i, variable := range g.Container.Env {
			switch at := g.variablePath(i); {
			case variable.ValueFrom != nil:
			case variable.Name == desired.EnvAuthMode && !strings.EqualFold(variable.Value, string(rayv1.AuthToken)):
				n.add(at, "overrides authOptions.mode; remove "+desired.EnvAuthMode)
			case variable.Name == desired.EnvAuthToken:
				n.add(at, "shows the token to whoever can read Pods, and other containers get another; "+
					"move it to a Secret, and name that in authOptions.secretName")
			}
		}
	}
}

// nativeAuthProblem says why the operator could not get a token for the head's GCS, or returns "".
func nativeAuthProblem(c *rayv1.RayCluster) string {
	switch auth := desired.HeadAuth(c); {
	case !auth.On || auth.Secret != "" || auth.Literal != "":
		return ""
	case auth.Kubernetes:
		return "cannot use Kubernetes tokens, since the operator sends its own to no Pod"
	}
	return "has no token for a GCS that asks for one"
}
