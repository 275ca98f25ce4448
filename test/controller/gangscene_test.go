package controller

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

// The schemas of the specs that gangs and Routes have: the fields that the operator writes, and some
// that others do. The API server drops any other field.
const (
	gangSizeSchema = `minMember: {type: integer, minimum: 0},
  minResources: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}`
	volcanoSchema = `{type: object, properties: {` + gangSizeSchema + `, queue: {type: string, default: default},
  priorityClassName: {type: string},
  networkTopology: {type: object, properties: {mode: {type: string, enum: [hard, soft]}, highestTierAllowed: {type: integer}}}}}`
	pluginsSchema = `{type: object, properties: {` + gangSizeSchema + `, scheduleTimeoutSeconds: {type: integer}}}`

	gangPolicySchema = `schedulingPolicy: {type: object, properties: {
  gang: {type: object, properties: {minCount: {type: integer, minimum: 1}}}}},
  priority: {type: integer, default: 0}`
	immutableSchema = `type: object, x-kubernetes-validations: [{rule: self == oldSelf}]`
	workloadSchema  = `{` + immutableSchema + `, properties: {
  controllerRef: {type: object, properties: {apiGroup: {type: string}, kind: {type: string}, name: {type: string}}},
  podGroupTemplates: {type: array, maxItems: 8, items: {type: object, properties: {name: {type: string}, ` + gangPolicySchema + `}}}}}`
	podGroupSchema = `{` + immutableSchema + `, properties: {` + gangPolicySchema + `, podGroupTemplateRef: {type: object, properties: {
  workload: {type: object, properties: {workloadName: {type: string}, podGroupTemplateName: {type: string}}}}}}}`

	openShiftRouteSchema = `{type: object, properties: {host: {type: string, default: chosen.example}, wildcardPolicy: {type: string},
  to: {type: object, properties: {kind: {type: string}, name: {type: string}, weight: {type: integer}}},
  port: {type: object, properties: {targetPort: {x-kubernetes-int-or-string: true}}},
  tls: {type: object, properties: {termination: {type: string}}}}}`
)

// serveSmallKind gives the shared API server a kind until the test ends. Only one test may ask for each.
func (s *scene) serveSmallKind(kind schema.GroupVersionKind, spec string) {
	s.Helper()
	crd := s.edited(inline(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[1]s.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s},
    versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: %[5]s}}}}]}}`,
		strings.ToLower(kind.Kind)+"s", kind.Group, kind.Kind, kind.Version, spec)), nil)
	s.must(admin.Create(s.Context(), crd, client.FieldValidation("Strict")))
	s.Cleanup(func() {
		s.must(admin.Delete(context.Background(), crd))
		s.eventually(func() error {
			if err := admin.Get(context.Background(), client.ObjectKeyFromObject(crd), crd); !apierrors.IsNotFound(err) {
				return fmt.Errorf("CRD %s is not gone: %w", crd.GetName(), err)
			}
			return nil
		})
	})
	s.eventually(func() error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		return s.client.List(s.Context(), list)
	})
}

// useScheduler gives the operator's next start a scheduler, and the roles that the chart has for it.
func (s *scene) useScheduler(name string) {
	s.Helper()
	var err error
	s.token, err = installRoles(s.Context(), s.namespace, "--set", "singleNamespaceInstall=true", "--set", s.configureScheduler(name))
	s.must(err)
}

// configureScheduler returns the chart's values that do the same.
func (s *scene) configureScheduler(name string) (values string) {
	if name == gang.Kubernetes {
		s.config.Pods.Gates = featuregate.Set{featuregate.Workloads: true}
		return "featureGates[0].name=KubernetesWAS,featureGates[0].enabled=true"
	}
	s.config.Pods.BatchScheduler = name
	return "batchScheduler.name=" + name
}

func (s *scene) volcanoGroup(owner string) object {
	return object{s, gang.VolcanoKind, "ray-" + owner + "-pg"}
}

func withGangLabels(labels string) edit { return set("/metadata/labels", inline("{"+labels+"}")) }

// gangCPUs gives the head of the cluster spec at path a request of 1 CPU, and its workers a limit of 2.
func gangCPUs(path string, more ...edit) []edit {
	return append([]edit{
		set(path+"/headGroupSpec/template/spec/containers/0/resources", inline("{requests: {cpu: 1}}")),
		set(path+"/workerGroupSpecs/0/template/spec/containers/0/resources", inline("{limits: {cpu: 2, memory: 1Gi}}")),
	}, more...)
}

func (o object) waitWholeSpec(want inline) {
	o.s.Helper()
	wanted := o.s.edited(inline("{kind: Any}"), []edit{set("/spec", want)}).Object["spec"]
	o.s.eventually(func() error { return differ("the spec of "+o.kind.Kind+" "+o.name, o.get().Object["spec"], wanted) })
}

// gangMarks returns a Pod's scheduler, and its label or annotation of each key.
func gangMarks(pod corev1.Pod, keys ...string) string {
	marks := []string{pod.Spec.SchedulerName}
	for _, key := range keys {
		marks = append(marks, pod.Labels[key]+pod.Annotations[key])
	}
	return strings.Join(marks, "|")
}

func (j rayJob) submitterModel() corev1.Pod {
	j.s.Helper()
	var spec struct {
		Template corev1.Pod `json:"template"`
	}
	j.submitter().read("spec", &spec)
	return spec.Template
}
