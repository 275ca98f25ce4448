package podenv

import (
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
)

// Source is all that a Pod's variables and volumes can refer to.
type Source struct {
	Pod           *corev1.Pod
	PodIP, HostIP string
	Allocatable   corev1.ResourceList
	Services      []*corev1.Service
	// ConfigMap and Secret read from the Pod's namespace.
	ConfigMap func(name string) (*corev1.ConfigMap, error)
	Secret    func(name string) (*corev1.Secret, error)
}

// Variables returns the variables that Kubernetes gives a container. The image's own are not among them.
func (s Source) Variables(c *corev1.Container) (map[string]string, error) {
	variables := s.serviceVariables()
	for _, from := range c.EnvFrom {
		data, err := s.envFrom(from)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			variables[from.Prefix+key] = value
		}
	}
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			variables[env.Name] = Expand(env.Value, variables)
			continue
		}
		value, found, err := s.valueFrom(env.ValueFrom, c.Name)
		if err != nil {
			return nil, err
		}
		if found {
			variables[env.Name] = value
		}
	}
	return variables, nil
}

func (s Source) envFrom(from corev1.EnvFromSource) (map[string]string, error) {
	if ref := from.ConfigMapRef; ref != nil {
		return s.ConfigMapData(ref.Name, ref.Optional, false)
	}
	return s.SecretData(from.SecretRef.Name, from.SecretRef.Optional)
}

func (s Source) valueFrom(from *corev1.EnvVarSource, container string) (value string, found bool, err error) {
	switch {
	case from.FieldRef != nil:
		value, err = s.Field(from.FieldRef.FieldPath)
		return value, true, err
	case from.ResourceFieldRef != nil:
		value, err = s.Resource(from.ResourceFieldRef, container)
		return value, true, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		data, err := s.ConfigMapData(ref.Name, ref.Optional, false)
		if err != nil {
			return "", false, err
		}
		return s.pick(data, ref.Key, ref.Optional, "ConfigMap", ref.Name)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		data, err := s.SecretData(ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		return s.pick(data, ref.Key, ref.Optional, "Secret", ref.Name)
	}
	return "", false, fmt.Errorf("container %s: the lab does not support this kind of valueFrom", container)
}

func (s Source) pick(data map[string]string, key string, optional *bool, kind, name string) (string, bool, error) {
	value, found := data[key]
	if !found && !ptr.Deref(optional, false) {
		return "", false, fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, s.Pod.Namespace, name)
	}
	return value, found, nil
}

// ConfigMapData returns a ConfigMap's data, or nothing if it is optional and missing.
// Volumes get its binary data too, and variables do not.
func (s Source) ConfigMapData(name string, optional *bool, binary bool) (map[string]string, error) {
	configMap, err := s.ConfigMap(name)
	if err != nil {
		return nil, unlessOptional(err, optional, "configmap", name)
	}
	data := map[string]string{}
	if binary {
		data = asText(configMap.BinaryData)
	}
	maps.Copy(data, configMap.Data)
	return data, nil
}

// SecretData returns a Secret's data, or nothing if it is optional and missing.
func (s Source) SecretData(name string, optional *bool) (map[string]string, error) {
	secret, err := s.Secret(name)
	if err != nil {
		return nil, unlessOptional(err, optional, "secret", name)
	}
	return asText(secret.Data), nil
}

func unlessOptional(err error, optional *bool, kind, name string) error {
	switch {
	case !apierrors.IsNotFound(err):
		return err
	case ptr.Deref(optional, false):
		return nil
	}
	return fmt.Errorf("%s %q not found", kind, name)
}

func asText(data map[string][]byte) map[string]string {
	text := map[string]string{}
	for key, value := range data {
		text[key] = string(value)
	}
	return text
}

// serviceVariables covers the Service "kubernetes" and, with enableServiceLinks, those of the Pod's namespace.
func (s Source) serviceVariables() map[string]string {
	variables := map[string]string{}
	for _, service := range s.Services {
		api := service.Namespace == "default" && service.Name == "kubernetes"
		linked := service.Namespace == s.Pod.Namespace && ptr.Deref(s.Pod.Spec.EnableServiceLinks, true)
		if (api || linked) && net.ParseIP(service.Spec.ClusterIP) != nil {
			addService(variables, service)
		}
	}
	return variables
}

func addService(variables map[string]string, service *corev1.Service) {
	name, ip := variableName(service.Name), service.Spec.ClusterIP
	variables[name+"_SERVICE_HOST"] = ip
	for i, port := range service.Spec.Ports {
		number, protocol := strconv.Itoa(int(port.Port)), strings.ToLower(string(port.Protocol))
		url := protocol + "://" + ip + ":" + number
		if i == 0 {
			variables[name+"_SERVICE_PORT"], variables[name+"_PORT"] = number, url
		}
		if port.Name != "" {
			variables[name+"_SERVICE_PORT_"+variableName(port.Name)] = number
		}
		link := name + "_PORT_" + number + "_" + string(port.Protocol)
		variables[link], variables[link+"_PROTO"], variables[link+"_PORT"], variables[link+"_ADDR"] = url, protocol, number, ip
	}
}

func variableName(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
