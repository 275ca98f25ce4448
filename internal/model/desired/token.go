package desired

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Ray's variables for authentication.
const (
	EnvAuthMode         = "RAY_AUTH_MODE"
	EnvAuthToken        = "RAY_AUTH_TOKEN" //nolint:gosec // A name, not a secret.
	EnvKubernetesTokens = "RAY_ENABLE_K8S_TOKEN_AUTH"
)

const (
	accountVolume = "ray-token"
	// accountPath is where Ray's processes look for the ServiceAccount token that they show each other.
	accountPath = "/var/run/secrets/ray.io/serviceaccount"

	maxSecretName = 50
)

// tokenUsers names the containers that call Ray, beside its own.
var tokenUsers = []string{WaitContainerName, rayv1.AutoscalerContainer, rayv1.SubmitterContainer, rayv1.CollectorContainer}

// Auth is how a Ray container authenticates its callers. The zero value admits anybody.
type Auth struct {
	On bool
	// Kubernetes means that callers show ServiceAccount tokens.
	Kubernetes bool
	// Secret and Key locate the token. Literal is one that the user wrote into the Pod template.
	// All are empty if it comes from a file, or from envFrom.
	Secret, Key, Literal string
}

// AuthOf returns the Auth of a live Pod. A mode that only the container knows counts as on.
func AuthOf(pod *corev1.Pod) Auth { return authIn(RayContainer(pod).Env) }

func authIn(env []corev1.EnvVar) (auth Auth) {
	for _, variable := range env {
		hidden := Hidden(variable)
		switch variable.Name {
		case EnvAuthMode:
			auth.On = hidden || variable.Value != "" && !strings.EqualFold(variable.Value, string(rayv1.AuthDisabled))
		case EnvKubernetesTokens:
			auth.Kubernetes = IsOn(variable.Value)
		case EnvAuthToken:
			auth.Secret, auth.Key, auth.Literal = "", "", ""
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				auth.Secret, auth.Key = from.SecretKeyRef.Name, from.SecretKeyRef.Key
			} else if !hidden {
				auth.Literal = variable.Value
			}
		}
	}
	if !auth.On {
		return Auth{}
	}
	return auth
}

// AuthEnv returns the variables that AuthOf reads.
func AuthEnv(env []corev1.EnvVar) (kept []corev1.EnvVar) {
	for _, variable := range env {
		if variable.Name == EnvAuthMode || variable.Name == EnvAuthToken || variable.Name == EnvKubernetesTokens {
			kept = append(kept, variable)
		}
	}
	return kept
}

// HeadAuth returns the Auth of a head made from the present spec.
func HeadAuth(c *rayv1.RayCluster) Auth {
	head := corev1.Container{Env: AuthEnv(headContainer(c).Env)}
	if rayspec.WantsToken(&c.Spec) {
		giveToken(&head, optionsAuth(c))
	}
	return authIn(head.Env)
}

func optionsAuth(c *rayv1.RayCluster) Auth {
	if ptr.Deref(c.Spec.AuthOptions.EnableK8sTokenAuth, false) {
		return Auth{On: true, Kubernetes: true}
	}
	return Auth{On: true, Secret: cmp.Or(c.Spec.AuthOptions.SecretName, TokenSecretName(c)), Key: rayv1.TokenKey}
}

// sharedAuth is what the head's callers get. A Secret that the head's template names outranks authOptions.
func sharedAuth(c *rayv1.RayCluster) Auth {
	if auth := HeadAuth(c); auth.Secret != "" || !rayspec.WantsToken(&c.Spec) {
		return auth
	}
	return optionsAuth(c)
}

// TokenSecretName names the Secret that is generated for a cluster. It is cut as KubeRay cuts it.
func TokenSecretName(c *rayv1.RayCluster) string {
	name := c.Name[max(0, len(c.Name)-maxSecretName):]
	if name != "" && (name[0] < 'a' || name[0] > 'z') {
		return "r" + name[1:]
	}
	return name
}

// PodToken locates the token that the cluster's Pods are given, if that is in a Secret.
// generated means that the operator is to make the Secret.
func PodToken(c *rayv1.RayCluster) (secret, key string, generated bool) {
	if !rayspec.WantsToken(&c.Spec) {
		return "", "", false
	}
	auth := sharedAuth(c)
	generated = c.Spec.AuthOptions.SecretName == "" && auth.Secret == TokenSecretName(c) && auth.Key == rayv1.TokenKey
	return auth.Secret, auth.Key, generated
}

// TokenSecret returns the generated Secret.
func TokenSecret(c *rayv1.RayCluster, token string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: ChildMeta(c, TokenSecretName(c)), Data: map[string][]byte{rayv1.TokenKey: []byte(token)}}
}

func (b *podBuilder) addToken() {
	auth, wanted := sharedAuth(b.cluster), rayspec.WantsToken(&b.cluster.Spec)
	if !auth.On {
		return
	}
	for _, container := range AllContainers(&b.pod.Spec) {
		callsRay := container == b.ray() || slices.Contains(tokenUsers, container.Name)
		// A user who sets Ray's variables without authOptions can set them in every container but the submitter.
		if container.Name == rayv1.SubmitterContainer || wanted && callsRay {
			giveToken(container, auth)
			mountAccount(&b.pod.Spec, container, auth)
		}
	}
}

// giveToken sets the variables with which a container authenticates. It leaves the user's own alone, and
// never copies a literal token.
func giveToken(container *corev1.Container, auth Auth) {
	if !auth.On {
		return
	}
	defaultEnv(container, EnvAuthMode, string(rayv1.AuthToken))
	if auth.Kubernetes {
		defaultEnv(container, EnvKubernetesTokens, "true")
	}
	if auth.Secret != "" && !hasEnv(container, EnvAuthToken) {
		setEnv(container, fromSecret(EnvAuthToken, auth.Secret, auth.Key))
	}
}

// mountAccount gives a container the ServiceAccount token that Ray asks for with Kubernetes authentication.
func mountAccount(pod *corev1.PodSpec, container *corev1.Container, auth Auth) {
	if !auth.Kubernetes || mountAt(container, accountPath) != nil {
		return
	}
	at := corev1.VolumeMount{Name: accountVolume, MountPath: accountPath, ReadOnly: true}
	mount(pod, container, at, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}},
	}})
}
