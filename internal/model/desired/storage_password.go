package desired

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// envParamPassword carries the redis-password option when the container has a REDIS_PASSWORD of its own.
const envParamPassword = "RAYKEEPER_REDIS_PASSWORD"

// expansion matches what Kubernetes replaces in a variable's value.
var expansion = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// RedisSecret returns the Secret that holds the passwords which the manifest gives as plain values,
// or nil if it gives none. Pods refer to it, so that their specs hold no password.
func RedisSecret(c *rayv1.RayCluster, o Options) *corev1.Secret {
	data := plainPasswords(c)
	if len(data) == 0 {
		return nil
	}
	return &corev1.Secret{ObjectMeta: ChildMeta(c, redisSecretName(c, o)), Immutable: new(true), Data: data}
}

// HasPlainPassword reports whether a cluster with these annotations has a RedisSecret.
func HasPlainPassword(spec *rayv1.RayClusterSpec, annotations map[string]string) bool {
	return len(plainPasswords(&rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Spec: *spec})) > 0
}

func plainPasswords(c *rayv1.RayCluster) map[string][]byte {
	if !dialsRedis(c) {
		return nil
	}
	data := map[string][]byte{}
	add := func(g Group) {
		if password, plain := variablePassword(c, g); plain {
			data[variableKey(g)] = []byte(password)
		}
		if password, plain := paramPassword(g); plain {
			data[paramKey(g)] = []byte(password)
		}
	}
	add(headOf(c))
	for i := range c.Spec.WorkerGroupSpecs {
		add(WorkerGroup(&c.Spec.WorkerGroupSpecs[i], c.Annotations))
	}
	return data
}

// redisSecretName changes with the spec, so the operator needs no right to change Secrets. It derives
// from the hash that Pods carry anyway, and so tells their readers nothing more.
func redisSecretName(c *rayv1.RayCluster, o Options) string {
	return c.Name + "-redis-" + digest(string(c.UID)+o.specHash(c), 6)
}

// dialsRedis reports whether the head connects to Redis. One that has an address does so even with fault
// tolerance off.
func dialsRedis(c *rayv1.RayCluster) bool {
	return rayspec.UsesRedis(c) || hasEnv(headContainer(c), EnvRedisAddress)
}

func variableKey(g Group) string { return g.Name + ".password" }
func paramKey(g Group) string    { return g.Name + ".param" }

// passwordVariable returns the value of a group's REDIS_PASSWORD, as the manifest has it.
func passwordVariable(c *rayv1.RayCluster, g Group) string {
	if password := orEmpty(c.Spec.GCSFaultToleranceOptions).RedisPassword; g.Head && password != nil {
		return password.Value
	}
	return orEmpty(lastVariable(firstContainer(&g.Template.Spec), EnvRedisPassword)).Value
}

// variablePassword returns a group's REDIS_PASSWORD as the container would get it. It is not plain if it
// refers to another variable.
func variablePassword(c *rayv1.RayCluster, g Group) (password string, plain bool) {
	value, ray := passwordVariable(c, g), firstContainer(&g.Template.Spec)
	plain = value != ""
	password = expansion.ReplaceAllStringFunc(value, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if hasEnv(ray, strings.Trim(match, "$()")) || (match == value && len(ray.EnvFrom) > 0) {
			plain = false
		}
		return match
	})
	return password, plain
}

func paramPassword(g Group) (password string, plain bool) {
	word := shellword.Parse(g.Params[ParamRedisPassword])
	return word.Text, word.Text != "" && !word.Expands && !strings.EqualFold(word.Text, "false")
}

// concealPasswords replaces each plain password by a reference to RedisSecret.
func (b *podBuilder) concealPasswords() {
	if !dialsRedis(b.cluster) {
		return
	}
	if _, plain := variablePassword(b.cluster, b.group); plain {
		value, reference := passwordVariable(b.cluster, b.group), b.fromRedisSecret(EnvRedisPassword, variableKey(b.group))
		// Other containers may have a copy: the one that waits for the GCS does.
		for _, container := range AllContainers(&b.pod.Spec) {
			if own := lastVariable(container, EnvRedisPassword); own != nil && own.Value == value {
				setEnv(container, *reference.DeepCopy())
			}
		}
	}
	if _, plain := paramPassword(b.group); plain {
		name := EnvRedisPassword
		if hasEnv(b.ray(), name) {
			name = envParamPassword
		}
		b.passByVariable(ParamRedisPassword, b.fromRedisSecret(name, paramKey(b.group)))
	}
}

func (b *podBuilder) fromRedisSecret(name, key string) corev1.EnvVar {
	return fromSecret(name, redisSecretName(b.cluster, b.options), key)
}

// passByVariable gives `ray start` an option whose value only the container knows.
func (b *podBuilder) passByVariable(option string, variable corev1.EnvVar) {
	setEnv(b.ray(), variable)
	b.flags[option] = shellword.Word{Text: `"$` + variable.Name + `"`, Expands: true}
	// A command that runs the line without eval can refer only to variables that are known to exist.
	declaring := *b.group.Container
	declaring.Env = append(slices.Clone(declaring.Env), corev1.EnvVar{Name: variable.Name})
	b.group.Container = &declaring
}
