package desired_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// podsOfEveryRole returns a head with both sidecars, a worker with a container of the user's, and a submitter.
func podsOfEveryRole(c *rayv1.RayCluster) map[string]corev1.PodSpec {
	c.Spec.EnableInTreeAutoscaling = new(true)
	pool(c).Template.Spec.Containers = append(pool(c).Template.Spec.Containers, corev1.Container{Name: "logger"})
	job := &rayv1.RayJob{Spec: rayv1.RayJobSpec{SubmissionMode: rayv1.SidecarMode, Entrypoint: "true", RayClusterSpec: &c.Spec}}
	job.Namespace = c.Namespace
	return map[string]corev1.PodSpec{
		"head":      desired.HeadPod(desired.JobCluster(job, c.Name, defaults), defaults).Spec,
		"worker":    worker(c).Spec,
		"submitter": desired.SubmitterJob(&rayv1.RayJob{}, c, "", defaults).Spec.Template.Spec,
	}
}

func TestWhoGetsTheToken(t *testing.T) {
	everybody := []string{
		"head/autoscaler", "head/ray", "head/ray-job-submitter", "submitter/ray-job-submitter", "worker/ray", "worker/wait-gcs-ready",
	}
	byHand := *decode[[]corev1.EnvVar](t, `[{name: RAY_AUTH_MODE, value: token},
  {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: own, key: k}}}]`)
	for name, test := range map[string]struct {
		options string
		env     []corev1.EnvVar
		auth    desired.Auth
		holders []string
	}{
		"disabled":   {"{mode: disabled, secretName: mine}", nil, desired.Auth{}, nil},
		"generated":  {"{mode: token}", nil, desired.Auth{On: true, Secret: "demo", Key: "auth_token"}, everybody},
		"the user's": {"{mode: token, secretName: mine}", nil, desired.Auth{On: true, Secret: "mine", Key: "auth_token"}, everybody},
		"Kubernetes": {"{mode: token, enableK8sTokenAuth: true}", nil, desired.Auth{On: true, Kubernetes: true}, everybody},
		"overridden": {"{mode: token}", byHand, desired.Auth{On: true, Secret: "own", Key: "k"}, everybody},
		"by hand":    {"{}", byHand, desired.Auth{On: true, Secret: "own", Key: "k"}, everybody[1:4]},
	} {
		c := newCluster()
		c.Spec.AuthOptions, headRay(c).Env = decode[rayv1.AuthOptions](t, test.options), test.env
		equal(t, name+": the head", desired.HeadAuth(c), test.auth)
		_, _, generated := desired.PodToken(c)
		equal(t, name+": a Secret is generated", generated, name == "generated")
		var holders []string
		for role, pod := range podsOfEveryRole(c) {
			for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
				if auth := desired.AuthOf(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}); auth.On {
					holders = append(holders, role+"/"+container.Name)
					equal(t, name+": "+container.Name, auth, test.auth)
					mounted := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool {
						return m.Name == "ray-token" && m.MountPath == "/var/run/secrets/ray.io/serviceaccount" && m.ReadOnly
					})
					equal(t, name+": the mount of "+container.Name, mounted, auth.Kubernetes)
				}
			}
			volumes := slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name != "ray-token" })
			equal(t, name+": one volume in the "+role, len(volumes) == 1, test.auth.Kubernetes)
		}
		slices.Sort(holders)
		equal(t, name+": holders", holders, test.holders)
	}
}

func TestALiteralTokenIsNotCopied(t *testing.T) {
	c := newCluster()
	c.Spec.AuthOptions = &rayv1.AuthOptions{Mode: rayv1.AuthToken}
	headRay(c).Env = []corev1.EnvVar{{Name: desired.EnvAuthToken, Value: "in-the-open"}}
	copies := 0
	for _, pod := range podsOfEveryRole(c) {
		copies += strings.Count(pod.String(), "in-the-open")
	}
	equal(t, "places with the token", copies, 1)
}

func TestTokenSecretName(t *testing.T) {
	rest := strings.Repeat("x", 49)
	names := texts{"demo": "demo", "abcd" + rest: "d" + rest, "abc-" + rest: "r" + rest, "abc4" + rest: "r" + rest}
	for name, want := range names {
		c := newCluster()
		c.Name = name
		equal(t, name, desired.TokenSecretName(c), want)
	}
}
