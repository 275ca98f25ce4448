package install

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// recognize returns the container that runs an operator, or nil. The image decides which, since
// KubeRay's manifests may run raykeeper's.
func recognize(pod *corev1.PodSpec) (product string, container *corev1.Container) {
	for i := range pod.Containers {
		c := &pod.Containers[i]
		repository, _, _ := strings.Cut(c.Image, "@")
		folder, name := path.Split(repository)
		name, _, _ = strings.Cut(name, ":")
		switch {
		case name == Raykeeper || c.Name == Raykeeper:
			// The image of release 0.1.0 also runs the command line, whose first word is another.
			if words := arguments(c); len(words) == 0 || words[0] == "operator" || strings.HasPrefix(words[0], "-") {
				return Raykeeper, c
			}
		case c.Name == "kuberay-operator" || name == "kuberay-operator" || (name == "operator" && path.Base(folder) == "kuberay"):
			return KubeRay, c
		}
	}
	return "", nil
}

func arguments(c *corev1.Container) []string {
	return slices.Concat(c.Command[min(1, len(c.Command)):], c.Args)
}

// configure reads an operator's settings as the operator does.
func (l *look) configure(ctx context.Context, in *install, pod *corev1.PodSpec, c *corev1.Container) {
	in.Image, in.account = c.Image, cmp.Or(pod.ServiceAccountName, "default")
	env, words := l.environment(ctx, in.Namespace, c), arguments(c)
	reference := regexp.MustCompile(`\$\([^)]+\)`)
	for i, word := range words {
		words[i] = reference.ReplaceAllStringFunc(word, func(text string) string {
			if value, known := env[text[2:len(text)-1]]; known {
				return value
			}
			return text
		})
	}
	settings, err := config.FromArgs(words, func(name string) string { return env[name] },
		func(file string) ([]byte, error) { return l.mounted(ctx, in.Namespace, pod, c, file) })
	if len(c.Command) > 0 && slices.Contains([]string{"sh", "bash"}, path.Base(c.Command[0])) {
		err = errors.New("a shell script starts it")
	}
	in.unknown = err != nil
	if in.unknown {
		l.skip("the settings and permissions of "+in.String(), err)
		in.account, settings = "", config.Default()
	}
	settings.LeaseNamespace = cmp.Or(settings.LeaseNamespace, in.Namespace)
	in.config, in.Namespaces = settings, settings.Namespaces
}

// environment returns the variables that can be known without reading a Secret.
func (l *look) environment(ctx context.Context, namespace string, c *corev1.Container) map[string]string {
	env := map[string]string{}
	data := func(name string) map[string]string {
		found, err := l.client.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			l.skip("the operator's variables in ConfigMap "+name, err)
			return nil
		}
		return found.Data
	}
	for _, source := range c.EnvFrom {
		if source.ConfigMapRef != nil {
			for key, value := range data(source.ConfigMapRef.Name) {
				env[source.Prefix+key] = value
			}
		}
	}
	for _, v := range c.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			env[v.Name] = v.Value
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			env[v.Name] = namespace
		case from.ConfigMapKeyRef != nil:
			if value, found := data(from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key]; found {
				env[v.Name] = value
			}
		}
	}
	return env
}

// mounted returns a container's file, if a ConfigMap holds it.
func (l *look) mounted(ctx context.Context, namespace string, pod *corev1.PodSpec, c *corev1.Container, file string) ([]byte, error) {
	for _, mount := range c.VolumeMounts {
		within, inside := strings.CutPrefix(path.Clean(file)+"/", path.Clean(mount.MountPath)+"/")
		i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
		if !inside || i < 0 {
			continue
		}
		source, key := pod.Volumes[i].ConfigMap, path.Join(mount.SubPath, within)
		if j := slices.IndexFunc(source.Items, func(item corev1.KeyToPath) bool { return item.Path == key }); j >= 0 {
			key = source.Items[j].Key
		}
		found, err := l.client.CoreV1().ConfigMaps(namespace).Get(ctx, source.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if text, present := found.Data[key]; present {
			return []byte(text), nil
		}
	}
	return nil, errors.New("no ConfigMap holds that file")
}
