package validate

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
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

func (c clusterCheck) checkAuth() {
	options, at := cmp.Or(c.Spec.AuthOptions, &rayv1.AuthOptions{}), c.field("authOptions")
	if !rayspec.WantsToken(&c.Spec) {
		c.forbidKubernetesTokens("needs token authentication; set authOptions.mode to token")
		return
	}
	since, feature := authSince(options)
	if why := fmt.Sprintf("%s needs Ray 2.%d or later", feature, since); c.Spec.RayVersion == "" {
		c.field("rayVersion").require(why + "; state the version of Ray in the image")
	} else if !startcmd.AtLeast(c.Spec.RayVersion, since) {
		c.field("rayVersion").invalid(c.Spec.RayVersion, why+"; use such an image, and state its version")
	}
	switch name := options.SecretName; {
	case name == "":
	case ptr.Deref(options.EnableK8sTokenAuth, false):
		at.field("secretName").forbid("enableK8sTokenAuth uses no shared token; remove one of the two")
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		// The value is left out: it may be the token itself.
		at.field("secretName").invalid(omitted,
			"is not the name of a Secret; name one in the cluster's namespace that has the key "+rayv1.TokenKey)
	}
}

func (c clusterCheck) forbidKubernetesTokens(why string) {
	if options := c.Spec.AuthOptions; options != nil && ptr.Deref(options.EnableK8sTokenAuth, false) {
		c.field("authOptions", "enableK8sTokenAuth").forbid(why)
	}
}

func authSince(options *rayv1.AuthOptions) (minor uint, feature string) {
	if ptr.Deref(options.EnableK8sTokenAuth, false) {
		return kubernetesTokenSince, "enableK8sTokenAuth"
	}
	return tokenSince, "token authentication"
}

// warnAuth notes what leaves a cluster less protected than its authOptions suggest.
func (c clusterCheck) warnAuth() {
	if !rayspec.WantsToken(&c.Spec) {
		if c.Spec.AuthOptions != nil && c.Spec.AuthOptions.SecretName != "" {
			c.field("authOptions", "secretName").warn(
				"has no effect, and Ray admits anybody; set authOptions.mode to token")
		}
		return
	}
	since, feature := authSince(c.Spec.AuthOptions)
	for _, g := range c.groups {
		if version := ImageVersion(g.Container.Image); startcmd.Before(version, since) {
			g.container().field("image").warnf(
				"is Ray %s, which ignores %s whatever rayVersion says; use 2.%d or later", version, feature, since)
		}
		for i, variable := range g.Container.Env {
			switch at := g.variable(i); {
			case variable.ValueFrom != nil:
			case variable.Name == desired.EnvAuthMode && !strings.EqualFold(variable.Value, string(rayv1.AuthToken)):
				at.warn("overrides authOptions.mode; remove " + desired.EnvAuthMode)
			case variable.Name == desired.EnvAuthToken:
				at.warn("shows the token to whoever can read Pods, and other containers get another; " +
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
