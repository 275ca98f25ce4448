package controller

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/test/planted"
)

// scrubbedText is what is left of planted.Text.
const scrubbedText = "postgres://app:[removed]@db/shop --api-key [removed] [removed] today"

var aroundSecret = regexp.MustCompile(`[ -~]{0,200}` + planted.Mark + `[ -~]{0,40}`)

// givesSecret makes planted.Known the value of a variable of a container.
func givesSecret(container string) edit {
	return set(container+"/env", []corev1.EnvVar{{Name: "DB_PASSPHRASE", Value: planted.Known}})
}

// wantNoSecret checks every status and event that the operator has ever sent, and its log.
func (s *scene) wantNoSecret() {
	s.Helper()
	texts := operatorLog.about(s.namespace)
	for _, r := range s.api.requests(isWrite) {
		if r.resource == "events" || strings.HasSuffix(r.path, "/status") {
			texts = append(texts, string(r.body))
		}
	}
	for _, text := range texts {
		if strings.Contains(text, planted.Mark) {
			s.Errorf("a secret got out: %s", aroundSecret.FindString(text))
		}
	}
}

// wantSettled wakes objects whose messages lose a secret in each pass. That must not count as news.
func (s *scene) wantSettled(objects ...object) {
	s.Helper()
	s.waitQuiet(time.Second)
	(&takeoverScene{scene: s}).wantNoStatusWrites(objects...)
}

// createPlanted returns the objects that the API server takes, once the operator has reported on each.
func (s *scene) createPlanted(manifests []planted.Manifest) (objects []object) {
	s.Helper()
	for i, m := range manifests {
		u := &unstructured.Unstructured{Object: m.Object}
		u.SetName(fmt.Sprint("planted-", i))
		err := s.client.Create(s.Context(), u)
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			continue
		}
		s.must(err)
		objects = append(objects, object{s, u.GroupVersionKind(), u.GetName()})
	}
	for _, o := range objects {
		s.eventually(func() error {
			if o.condition(rayv1.ConditionReady) == nil {
				return fmt.Errorf("%s %s has no condition", o.kind.Kind, o.name)
			}
			return nil
		})
	}
	return objects
}

func TestSecretsInAnyFieldStayOut(t *testing.T) {
	s := newScene(t)
	// A head that waits keeps the operator from dialling a Ray that is not there.
	s.kubelet.hold(rayv1.HeadGroupName, unscheduled("Unschedulable", "no node"))
	// The operator only passes on Kubernetes' other types. A few stand for all.
	passedOn := []reflect.Type{reflect.TypeFor[corev1.Container](), reflect.TypeFor[corev1.EnvVar]()}
	manifests := slices.DeleteFunc(planted.InEveryField(), func(m planted.Manifest) bool {
		ours := m.Holder.PkgPath() == reflect.TypeFor[rayv1.RayCluster]().PkgPath()
		return !ours && !slices.Contains(passedOn, m.Holder) && !strings.Contains(m.Field, "metadata.labels")
	})
	if objects := s.createPlanted(manifests); len(objects) < 50 {
		t.Errorf("the API server took only %d of %d manifests", len(objects), len(manifests))
	}
	s.waitEvent("InvalidRayClusterSpec", scrubbedText)
	s.waitEvent("FailedToCreateHeadPod", scrubbedText)
	s.wantNoSecret()
}

func TestSecretsInMalformedManifestsStayOut(t *testing.T) {
	s := newScene(t)
	objects := s.createPlanted(planted.Malformed())
	for _, o := range objects {
		o.waitCondition(rayv1.ConditionStalled, metav1.ConditionTrue, rayv1.ReasonInvalidSpec)
	}
	s.waitEvent("InvalidRayJobSpec", `env_vars."DB=[removed]" cannot be set`)
	s.waitEvent("InvalidRayServiceSpec", `env_vars["DB=[removed]"]`)
	s.waitEvent("InvalidRayCronJobSpec", "unknown anchor")
	s.wantSettled(objects[:6]...)
	s.wantNoSecret()
}

func TestSecretsInAJobsOutputStayOut(t *testing.T) {
	s := newScene(t)
	own := s.runningJob(set("/spec/runtimeEnvYAML", "env_vars: {DB_PASSPHRASE: "+planted.Known+"}"))
	own.dashboard.SetJob(own.status().JobID, ray.Job{Status: "PENDING", Message: planted.Text})

	// The secret of a job on a shared cluster is in the cluster's spec alone.
	dashboard, params := s.listenDashboard()
	s.readyCluster(set(head+"/rayStartParams", params), givesSecret(headRay))
	guest := rayJob{s.create(jobManifest, nameIs("guest"), remove("/spec/rayClusterSpec"),
		set("/spec/clusterSelector", map[string]string{rayv1.LabelCluster: "demo"})), dashboard}
	guest.waitRunning()
	guest.dashboard.SetJob(guest.status().JobID, ray.Job{Status: "PENDING", Message: planted.Text})
	own.waitNotReady(rayv1.ReasonJobPending, scrubbedText)
	guest.waitNotReady(rayv1.ReasonJobPending, scrubbedText)
	s.wantSettled(own.object, guest.object)

	// The log is one line, and its last 4 KiB begin in the middle of a secret.
	end := " " + planted.Text + "\n"
	log := "password=" + strings.Repeat(planted.Mark, 100) + " " + strings.Repeat("x", 4000-len(end)) + end
	for _, j := range []rayJob{own, guest} {
		j.dashboard.SetJob(j.status().JobID, ray.Job{Status: "FAILED", Message: planted.Text, ExitCode: new(int32(1)), Log: log})
	}
	for _, j := range []rayJob{own, guest} {
		j.waitFailed(rayv1.ReasonAppFailed, scrubbedText)
		if tail := j.status().LastFailure.LogTail; len(tail) > 4096 || !strings.HasSuffix(tail, scrubbedText+"\n") {
			t.Errorf("%s: the tail has %d bytes: %s", j.name, len(tail), tail)
		}
	}
	s.waitEvent(rayv1.ReasonAppFailed, scrubbedText)
	s.wantNoSecret()
}

func TestSecretsInServesMessagesStayOut(t *testing.T) {
	s := newScene(t)
	serve := s.listenServe()
	serve.RejectDeploys(planted.Text)
	v := s.createService(serve, givesSecret(servicePool+"/template/spec/containers/0"))
	v.waitStalled(rayv1.ReasonServeRejected, scrubbedText)

	serve.SetDeployResult("DEPLOY_FAILED", planted.Text)
	serve.RejectDeploys("")
	v.edit(serving("v2:app"))
	v.waitBusy(rayv1.ReasonServeFailed, scrubbedText)
	// Whatever length a message is cut to, the cut falls in a secret.
	serve.SetApp("web", ray.ServeApp{Status: "DEPLOY_FAILED", Deployments: map[string]ray.ServeDeployment{
		"Model": {Status: "UNHEALTHY", Message: strings.Repeat(planted.Known+" ", 500)},
	}})
	v.waitBusy(rayv1.ReasonServeFailed, `"Model" is UNHEALTHY: [removed]`)
	s.wantSettled(v.object)
	s.wantNoSecret()
}

func TestSecretsInAContainersLastWordsStayOut(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold("pool", func(pod *corev1.Pod) corev1.PodStatus {
		status := crashLooping(1, "Error")(pod)
		status.ContainerStatuses[0].LastTerminationState.Terminated.Message = planted.Text
		return status
	})
	c := s.createCluster(givesSecret(poolRay))
	c.waitNotReady(rayv1.ReasonCrashLoop, scrubbedText)
	s.waitEvent(rayv1.ReasonCrashLoop, scrubbedText)
	s.wantSettled(c.object)
	s.wantNoSecret()
}

// quoteInAdmission has the API server answer each new Pod of the namespace with the value of its first variable.
func (s *scene) quoteInAdmission(action string) {
	s.Helper()
	name := s.namespace + "-" + strings.ToLower(action)
	for kind, spec := range map[string]string{
		"ValidatingAdmissionPolicy": `
matchConstraints:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + s.namespace + `}}
  resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
validations:
- expression: "false"
  messageExpression: "'saw ' + object.spec.containers[0].env.filter(e, e.name == 'DB_PASSPHRASE')[0].value"`,
		"ValidatingAdmissionPolicyBinding": fmt.Sprintf("{policyName: %s, validationActions: [%s]}", name, action),
	} {
		header := inline(fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: %s}}", kind, name))
		s.must(admin.Create(s.Context(), s.edited(header, []edit{set("/spec", inline(spec))})))
	}
}

func TestSecretsInTheAPIServersAnswersStayOut(t *testing.T) {
	s := newScene(t)
	s.quoteInAdmission("Warn")
	s.quoteInAdmission("Deny")
	s.waitPodsRefused("ValidatingAdmissionPolicy")
	// A failed write of the status is an error of the reconcile, which is logged.
	s.api.inject(1, mentions("demo/status"), func(func() (*http.Response, error)) (*http.Response, error) {
		return nil, errors.New(planted.Text)
	})
	c := s.createCluster(givesSecret(headRay), remove(groups))
	c.waitNotReady(rayv1.ReasonAdmissionRefused, "saw [removed]")
	s.waitEvent("FailedToCreateHeadPod", "saw [removed]")
	s.waitLogged(s.namespace, "Validation failed", "saw [removed]")
	s.waitLogged(s.namespace, "Reconciler error", scrubbedText)
	s.wantNoSecret()
}

// secretsStartNoWriteLoop runs under KubeRay's CRDs, which prune the conditions and the log, and keep the message.
func secretsStartNoWriteLoop(t *testing.T) {
	s := newScene(t)
	j := s.createJob(set("/spec/entrypoint", "run --token "+planted.Known))
	j.waitState(rayv1.JobDeploymentRunning)
	s.eventually(func() error { return differ("submissions", len(j.dashboard.Submissions()), 1) })
	for _, state := range []string{"PENDING", "FAILED"} {
		j.dashboard.SetJob(j.status().JobID, ray.Job{Status: state, Message: planted.Text, Log: planted.Text})
		s.eventually(func() error {
			status := j.status()
			return differ("the status", []string{string(status.JobStatus), status.Message}, []string{state, scrubbedText})
		})
		s.waitQuiet(time.Second)
	}
	j.waitState(rayv1.JobDeploymentFailed)
	s.wantSettled(j.object)
	s.wantNoSecret()
}
