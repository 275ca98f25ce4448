package install

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// lookups fetch the objects that an operator's Deployment or Lease refers to, in its namespace.
type lookups struct {
	pod       func(name string) (*corev1.Pod, error)
	configMap func(name string) (*corev1.ConfigMap, error)
}

// variableReference matches the $(NAME) that Kubernetes expands in a container's arguments.
var variableReference = regexp.MustCompile(`\$\([^)]+\)`)

// addDeployment returns the operator that it has added, or nil if the Deployment runs none.
func (s *snapshot) addDeployment(d *appsv1.Deployment, find lookups) *instance {
	product, container := Recognize(&d.Spec.Template.Spec)
	if container == nil {
		return nil
	}
	in := &instance{Operator: Operator{Product: product, Namespace: d.Namespace, Name: d.Name}, deployment: d}
	s.configure(in, &d.Spec.Template.Spec, container, find)
	s.instances = append(s.instances, in)
	return in
}

// Recognize returns the container that runs an operator, or nil. The image decides which, since
// KubeRay's manifests may run raykeeper's.
func Recognize(pod *corev1.PodSpec) (product string, container *corev1.Container) {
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
func (s *snapshot) configure(in *instance, pod *corev1.PodSpec, c *corev1.Container, find lookups) {
	in.Image, in.account = c.Image, cmp.Or(pod.ServiceAccountName, "default")
	env, words := s.environment(in.Namespace, c, find), arguments(c)
	for i, word := range words {
		words[i] = variableReference.ReplaceAllStringFunc(word, func(text string) string {
			if value, known := env[text[2:len(text)-1]]; known {
				return value
			}
			return text
		})
	}
	settings, err := config.FromArgs(words, func(name string) string { return env[name] },
		func(file string) ([]byte, error) { return mountedFile(pod, c, file, find) })
	if len(c.Command) > 0 && slices.Contains([]string{"sh", "bash"}, path.Base(c.Command[0])) {
		err = errors.New("a shell script starts it")
	}
	in.settingsUnknown = err != nil
	if in.settingsUnknown {
		s.skip("the settings and permissions of "+in.String(), err)
		in.account, settings = "", config.Default()
	}
	settings.LeaseNamespace = cmp.Or(settings.LeaseNamespace, in.Namespace)
	in.config, in.Namespaces = settings, settings.Namespaces
}

// environment returns the variables that can be known without reading a Secret.
func (s *snapshot) environment(namespace string, c *corev1.Container, find lookups) map[string]string {
	env := map[string]string{}
	data := func(name string) map[string]string {
		found, err := find.configMap(name)
		if err != nil {
			s.skip("the operator's variables in ConfigMap "+name, err)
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

// mountedFile returns a container's file, if a ConfigMap holds it.
func mountedFile(pod *corev1.PodSpec, c *corev1.Container, file string, find lookups) ([]byte, error) {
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
		found, err := find.configMap(source.Name)
		if err != nil {
			return nil, err
		}
		if text, present := found.Data[key]; present {
			return []byte(text), nil
		}
	}
	return nil, errors.New("no ConfigMap holds that file")
}
