package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// The names of a compute template are KubeRay's.
const (
	fieldTemplate      = "computeTemplate"
	labelConfigType    = "ray.io/config-type"
	configTypeTemplate = "compute-template"
	annotationTemplate = "ray.io/compute-template"
)

// computeTemplate is the size of a group's Pods, under a name.
type computeTemplate struct {
	name string
	// general is for every container, and devices for Ray's alone.
	general, devices map[string]string
	tolerations      []corev1.Toleration
}

func readTemplate(stored *corev1.ConfigMap) (*computeTemplate, error) {
	if stored.Labels[labelConfigType] != configTypeTemplate {
		return nil, fmt.Errorf("its ConfigMap lacks the label %s=%s", labelConfigType, configTypeTemplate)
	}
	data := stored.Data
	t := &computeTemplate{name: stored.Name, general: map[string]string{}, devices: map[string]string{}}
	var errs []error
	take := func(into map[string]string, resource, key, amount string) {
		if quantity, err := startcmd.ParseQuantity(amount); err != nil || quantity.Sign() < 0 {
			errs = append(errs, fmt.Errorf("data.%s gives %q, which is no amount: write a whole number", key, amount))
		} else if !quantity.IsZero() {
			into[resource] = amount
		}
	}
	take(t.general, "cpu", "cpu", data["cpu"])
	if data["memory"] == "" {
		take(t.general, "memory", "memory", "")
	} else {
		take(t.general, "memory", "memory", data["memory"]+cmp.Or(data["memory_unit"], "Gi"))
	}
	take(t.devices, cmp.Or(data["gpu_accelerator"], "nvidia.com/gpu"), "gpu", cmp.Or(data["gpu"], "0"))
	var extended map[string]json.Number
	if json.Unmarshal([]byte(cmp.Or(data["extended_resources"], "null")), &extended) != nil {
		errs = append(errs, errors.New(`data.extended_resources is no JSON map: write it like {"vpc.amazonaws.com/efa": 1}`))
	}
	for name, amount := range extended {
		take(t.devices, name, "extended_resources", amount.String())
	}
	if json.Unmarshal([]byte(cmp.Or(data["tolerations"], "null")), &t.tolerations) != nil {
		errs = append(errs, errors.New(`data.tolerations is no JSON list: write it like [{"key": "gpu", "operator": "Exists"}]`))
	}
	return t, errors.Join(errs...)
}

// applyTo changes a group in place. Applying it again changes nothing.
func (t *computeTemplate) applyTo(group map[string]any) error {
	found, _, _ := unstructured.NestedFieldNoCopy(group, "template", "spec")
	pod, _ := found.(map[string]any)
	containers, _ := pod["containers"].([]any)
	if len(containers) == 0 {
		return errors.New("the group has no container to apply it to: give template.spec.containers")
	}
	errs := []error{setText(group, t.name, "template", "metadata", "annotations", annotationTemplate)}
	for i, item := range containers {
		container, isMap := item.(map[string]any)
		if !isMap {
			return fmt.Errorf("template.spec.containers[%d] is no container", i)
		}
		errs = append(errs, setAmounts(container, t.general))
		if i == 0 {
			errs = append(errs, setAmounts(container, t.devices))
		}
	}
	for _, toleration := range t.tolerations {
		added, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&toleration)
		present, _ := pod["tolerations"].([]any)
		if !slices.ContainsFunc(present, func(other any) bool { return reflect.DeepEqual(other, added) }) {
			pod["tolerations"] = append(present, added)
		}
		errs = append(errs, err)
	}
	delete(group, fieldTemplate)
	return errors.Join(errs...)
}

func setAmounts(container map[string]any, amounts map[string]string) (err error) {
	for name, amount := range amounts {
		for _, bound := range []string{"requests", "limits"} {
			err = errors.Join(err, setText(container, amount, "resources", bound, name))
		}
	}
	return err
}

// setText takes a null on the path for an empty map, as the API server does.
func setText(fields map[string]any, text string, path ...string) error {
	for depth := 1; depth < len(path); depth++ {
		if value, found, _ := unstructured.NestedFieldNoCopy(fields, path[:depth]...); found && value == nil {
			unstructured.RemoveNestedField(fields, path[:depth]...)
		}
	}
	return unstructured.SetNestedField(fields, text, path...)
}
