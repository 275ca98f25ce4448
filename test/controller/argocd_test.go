package controller

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const argoConfig = "../../deploy/argocd/argocd-cm.yaml"

var readArgoConfig = sync.OnceValues(func() (config corev1.ConfigMap, err error) {
	text, err := os.ReadFile(argoConfig)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &config)
	}
	return config, err
})

// argoHealth runs the shipped check on the interpreter that Argo CD uses, with the base library alone.
func (s *scene) argoHealth(u *unstructured.Unstructured) (health, message string) {
	s.Helper()
	config, err := readArgoConfig()
	s.must(err)
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	s.must(state.CallByParam(lua.P{Fn: state.NewFunction(lua.OpenBase), Protect: true}, lua.LString(lua.BaseLibName)))
	state.SetGlobal("obj", toLua(state, u.Object))
	s.must(state.DoString(config.Data["resource.customizations.health.ray.io_"+u.GetKind()]))
	result, ok := state.Get(-1).(*lua.LTable)
	if !ok {
		s.Fatalf("the check of a %s returns %v", u.GetKind(), state.Get(-1))
	}
	return result.RawGetString("status").String(), result.RawGetString("message").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch v := value.(type) {
	case map[string]any:
		table := state.NewTable()
		for key, item := range v {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	case []any:
		table := state.NewTable()
		for _, item := range v {
			table.Append(toLua(state, item))
		}
		return table
	case string:
		return lua.LString(v)
	case bool:
		return lua.LBool(v)
	case int64:
		return lua.LNumber(v)
	case float64:
		return lua.LNumber(v)
	default:
		return lua.LNil
	}
}

func (o object) waitArgo(want, phrase string) {
	o.s.Helper()
	o.s.eventually(func() error {
		if health, message := o.s.argoHealth(o.get()); health != want || !strings.Contains(message, phrase) {
			return fmt.Errorf("the health of %s is %s (%s), not %s (%s)", o.name, health, message, want, phrase)
		}
		return nil
	})
}

// waitArgoEitherCRD also checks what KubeRay's CRD would keep of the status.
func (o object) waitArgoEitherCRD(want, phrase string) {
	o.s.Helper()
	o.waitArgo(want, phrase)
	u := o.get()
	unstructured.RemoveNestedField(u.Object, "status", "conditions")
	unstructured.RemoveNestedField(u.Object, "status", "observedGeneration")
	health, _ := o.s.argoHealth(u)
	o.s.equal("health without our status fields", health, want)
}

func TestArgoCDCluster(t *testing.T) {
	s := newIdleScene(t)
	s.kubelet.hold("pool", unscheduled(corev1.PodReasonUnschedulable, "no room"))
	c := s.createCluster()
	c.waitArgo("Progressing", "Waiting for the operator")
	s.startOperator()
	c.waitArgo("Progressing", "no room")
	for _, pod := range c.waitGroup("pool", 2) {
		s.kubelet.report(&pod, waiting("ErrImagePull", "not found"))
	}
	c.waitArgo("Degraded", "ImagePullFailed: ")
	s.kubelet.release("pool")
	c.waitArgo("Healthy", "AllPodsReady")

	s.stopOperator()
	c.edit(set("/spec/suspend", true))
	c.waitArgo("Progressing", "Waiting for the operator")
	s.startOperator()
	c.waitArgo("Suspended", "suspended")
	invalid := s.createCluster(set("/metadata/name", "invalid"), set(pool+"/minReplicas", 5), set(pool+"/maxReplicas", 3))
	invalid.waitArgo("Degraded", "InvalidSpec: ")
}

func TestArgoCDStaysHealthyWhileAClusterAutoscales(t *testing.T) {
	s := newScene(t)
	c := s.createNative(set(replicas, 0))
	c.waitAutoscaling()
	s.kubelet.hold("pool", unready)
	c.demand(1, ray.Resources{"CPU": 1})
	c.waitCondition(rayv1.ConditionReady, metav1.ConditionFalse, rayv1.ReasonStarting)
	c.waitArgo("Healthy", "PodsStarting")
}

func TestArgoCDJobs(t *testing.T) {
	s := newScene(t)
	good := s.createJob(set("/spec/suspend", true), set("/spec/shutdownAfterJobFinishes", true))
	good.waitArgoEitherCRD("Suspended", "suspended")
	good.edit(set("/spec/suspend", false))
	good.waitArgoEitherCRD("Progressing", "JobRunning")
	good.succeed()
	good.waitArgoEitherCRD("Healthy", "JobSucceeded")
	bad := s.runningJob(set("/metadata/name", "bad"))
	bad.raySays(rayv1.JobFailed)
	bad.waitArgoEitherCRD("Degraded", "the entrypoint failed")

	cron := s.create(cronManifest)
	cron.waitArgoEitherCRD("Healthy", "the next run")
	cron.edit(set("/spec/suspend", true))
	cron.waitArgoEitherCRD("Suspended", "")
	cron.edit(set("/spec/suspend", false), set("/spec/schedule", "often"))
	cron.waitArgo("Degraded", "spec.schedule")
}

func TestArgoCDService(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	v.waitArgo("Healthy", "serving on")
	old, next := v.active(), s.listenServe()
	next.hold()
	v.edit(next.leadsHere()...)
	v.waitArgo("Progressing", "ServeDeploying")
	next.says("DEPLOY_FAILED", "no module named web", 0)
	v.waitArgo("Degraded", "no module named web")
	s.equal("Ready during a failed upgrade", v.condition(rayv1.ConditionReady).Status, metav1.ConditionTrue)

	for _, pod := range old.pods() {
		s.kubelet.report(&pod, unready)
	}
	v.waitArgo("Degraded", "ZeroServeEndpoints")
	v.edit(set("/spec/suspend", true))
	v.waitArgo("Suspended", "suspended")
}

func TestArgoCDShowsAMissingPermission(t *testing.T) {
	s := newIdleScene(t)
	s.namespacedRole().without(blind("", "pods")...)
	s.startOperator()
	s.createCluster().waitArgo("Degraded", "PermissionDenied: ")
}

func TestArgoCDNamesOnlyReasonsOfTheAPI(t *testing.T) {
	files, _ := filepath.Glob("../../api/v1/*.go")
	var texts []string
	for _, file := range append([]string{argoConfig}, files...) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	api, reasons := strings.Join(texts[1:], ""), regexp.MustCompile(`(\w+) = true|reason == "(\w+)"`).FindAllStringSubmatch(texts[0], -1)
	if len(reasons) == 0 {
		t.Fatal("found no reason in the script")
	}
	for _, reason := range reasons {
		if !strings.Contains(api, `= "`+reason[1]+reason[2]+`"`) {
			t.Errorf("no constant of the API matches %s", reason[0])
		}
	}
}
