package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

// TestRenderIsWhatTheOperatorCreates is not parallel, since it lends the shared API server some CRDs.
func TestRenderIsWhatTheOperatorCreates(t *testing.T) {
	lendGatewayAPI(t)
	lender := &scene{T: t, client: admin}
	t.Cleanup(func() {
		lender.eventually(func() error {
			_, err := adminTyped.Discovery().RESTClient().Get().AbsPath("/apis/cert-manager.io/v1").DoRaw(context.Background())
			return differ("cert-manager's API is served", err == nil, false)
		})
	})
	lender.installCertManagerAPI()
	lender.serveSmallKind(gang.VolcanoKind, volcanoSchema)
	for name, scenario := range map[string]func(*scene){
		"a cluster with every child": func(s *scene) {
			s.config.Pods.ClusterDomain, s.config.Pods.Operator.Namespace = "corp.example", "operators"
			s.config.Pods.Defaults = desired.PodDefaults{Labels: map[string]string{"team": "a"}}
			s.useScheduler(gang.Volcano)
			s.startOperator()
			c := s.createCluster(withSidecar, withTLSOptions, addGroup("hosts", 1), set(groups+"/1/numOfHosts", 2),
				set(head+"/enableIngress", true), annotate(rayv1.AnnotationServeService, "true"),
				set("/spec/networkPolicy/mode", "DenyAll"), set("/spec/authOptions/mode", "token"),
				set("/spec/gcsFaultToleranceOptions", inline("{backend: rocksdb}")), set("/spec/rayVersion", "2.57.0"))
			s.issueAll()
			s.wantRendered(c.object, nil, "Certificate", "Ingress", "Issuer", "NetworkPolicy", "PersistentVolumeClaim",
				"Pod", "PodGroup", "Role", "RoleBinding", "Secret", "Service", "ServiceAccount")
		},
		"the operator's default autoscaler, and Redis": func(s *scene) {
			s.config.DefaultAutoscaler = rayv1.AutoscalerNative
			s.startOperator()
			redis := inline("{redisAddress: 'redis:6379', redisPassword: {value: REDACTED}}")
			c := s.createCluster(withSidecar, set("/spec/gcsFaultToleranceOptions", redis))
			s.wantRendered(c.object, nil, "Pod", "Secret", "Service")
		},
		"a job": func(s *scene) {
			s.useScheduler(gang.Volcano)
			s.startOperator()
			j := s.createJob(inMode(rayv1.K8sJobMode))
			j.waitState(rayv1.JobDeploymentRunning)
			s.wantRendered(j.object, j.randomNames(), "Job", "Pod", "PodGroup", "RayCluster", "Service")
		},
		"a job with a sidecar": func(s *scene) {
			s.startOperator()
			j := s.createJob(inMode(rayv1.SidecarMode))
			j.waitState(rayv1.JobDeploymentRunning)
			// The hash covers the sidecar, and so the job's random id.
			var spec rayv1.RayClusterSpec
			j.cluster().read("spec", &spec)
			text, err := json.Marshal(spec)
			s.must(err)
			var fixed rayv1.RayClusterSpec
			s.must(json.Unmarshal([]byte(strings.NewReplacer(j.randomNames()...).Replace(string(text))), &fixed))
			names := append(j.randomNames(), desired.SpecHash(&spec), desired.SpecHash(&fixed))
			s.wantRendered(j.object, names, "Pod", "RayCluster", "Service")
		},
		"a service": func(s *scene) {
			s.startOperator()
			v := s.readyService()
			s.wantRendered(v.object, []string{v.active().name, "shop-" + preview.Suffix}, "Pod", "RayCluster", "Service")
		},
		"an incremental service": func(s *scene) {
			s.startOperator()
			v := s.createService(s.listenServe(), incremental...)
			v.program(metav1.ConditionTrue, "")
			s.wantRendered(v.object, []string{v.active().name, "shop-" + preview.Suffix},
				"Gateway", "HTTPRoute", "Pod", "RayCluster", "Role", "RoleBinding", "Service", "ServiceAccount")
		},
	} {
		t.Run(name, func(t *testing.T) { scenario(newIdleScene(t)) })
	}
	t.Run("a cron job", func(t *testing.T) {
		_, params := (&scene{T: t}).listenDashboard()
		template := (&scene{T: t}).edited(jobManifest, []edit{set(jobHeadSpec+"/rayStartParams", params)}).Object["spec"]
		s := newCronScene(t, set("/spec/jobTemplate", template))
		s.reach(1)
		j := rayJob{object: s.job(1)}
		j.waitState(rayv1.JobDeploymentRunning)
		names := []string{
			j.cluster().name, "nightly-0-" + preview.Suffix,
			j.name, "nightly-0",
			s.tick(1).Format(time.RFC3339), "1970-01-01T00:00:00Z",
		}
		s.wantRendered(s.cron, names, "Pod", "RayCluster", "RayJob", "Service")
	})
}

func (j rayJob) randomNames() []string {
	return []string{j.status().RayClusterName, j.name + "-" + preview.Suffix, j.status().JobID, j.name + "-" + preview.Suffix}
}

func (s *scene) previewSettings() preview.Settings {
	return preview.Settings{
		Options: s.config.Pods, DefaultAutoscaler: s.config.DefaultAutoscaler, Jobs: s.config.Jobs, Services: s.config.Services,
	}
}

// wantRendered compares the bodies of all the operator's creates, field by field, with what is
// rendered. names holds pairs of a random text and its stand-in.
func (s *scene) wantRendered(owner object, names []string, kinds ...string) {
	s.Helper()
	manifest := owner.get()
	annotations := manifest.GetAnnotations()
	// The operator has written these since.
	delete(annotations, rayv1.AnnotationAttempt)
	delete(annotations, rayv1.AnnotationAutoscaler)
	manifest.SetAnnotations(annotations)
	rendered, err := preview.Render(manifest, s.previewSettings())
	s.must(err)
	want, wantKinds := map[string]any{}, map[string]bool{}
	for _, object := range rendered {
		wantKinds[object.GetKind()] = true
		s.addComparable(want, object, nil)
	}
	s.equal("kinds", slices.Sorted(maps.Keys(wantKinds)), kinds)
	same := func() error {
		got := map[string]any{}
		isRendered := func(r request) bool { return r.method == http.MethodPost && r.resource != "controllerrevisions" }
		for _, r := range s.api.requests(isWrite, notEvent, succeeded, isRendered) {
			s.addComparable(got, s.sentObject(r), names)
		}
		return differ("the objects created", got, want)
	}
	s.eventually(same)
	s.waitQuiet(500 * time.Millisecond)
	s.must(same())
}

func (s *scene) sentObject(r request) *unstructured.Unstructured {
	s.Helper()
	u := &unstructured.Unstructured{}
	if typed, kind, err := clientscheme.Codecs.UniversalDeserializer().Decode(r.body, nil, nil); err == nil {
		u.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		s.must(err)
		u.SetGroupVersionKind(*kind)
	} else {
		s.must(json.Unmarshal(r.body, &u.Object))
	}
	return u
}

var (
	anyUID     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	anySession = regexp.MustCompile(`session_[A-Z2-7]{26}`)
)

// addComparable takes out what differs from run to run, and keeps the first Pod of each group.
func (s *scene) addComparable(objects map[string]any, u *unstructured.Unstructured, names []string) {
	s.Helper()
	labels := u.GetLabels()
	if u.GetKind() == "Pod" {
		if strings.Trim(labels[rayv1.LabelReplicaIndex]+labels[rayv1.LabelHostIndex], "0") != "" {
			return
		}
		u.SetName(u.GetGenerateName() + preview.Suffix)
		if labels[rayv1.LabelReplicaName] != "" {
			names = append(names, labels[rayv1.LabelReplicaName], labels[rayv1.LabelGroup]+"-"+preview.Suffix)
		}
	}
	if data, _, _ := unstructured.NestedMap(u.Object, "data"); len(data) > 0 && u.Object["type"] == nil {
		for key := range data {
			data[key] = preview.Redacted
		}
		u.Object["stringData"] = data
		delete(u.Object, "data")
	}
	delete(u.Object, "status")
	text, err := json.Marshal(u.Object)
	s.must(err)
	plain := strings.NewReplacer(names...).Replace(string(text))
	plain = anySession.ReplaceAllString(anyUID.ReplaceAllString(plain, string(preview.UID)), preview.Session)
	u = &unstructured.Unstructured{}
	s.must(json.Unmarshal([]byte(plain), &u.Object))
	objects[fmt.Sprint(u.GetKind(), "/", u.GetName())] = u.Object
}
