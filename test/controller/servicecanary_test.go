package controller

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
)

// answering gives a cluster's Pods metrics in which ten more requests have had this status at each look.
func (d standIn) answering(status int) []edit {
	var looks atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "ray_serve_num_http_requests_total{application=\"web\",status_code=\"%d\"} %d\n", status, 10*looks.Add(1))
	}))
	listener, err := new(net.ListenConfig).Listen(d.s.Context(), "tcp", podIP+":0")
	d.s.must(errors.Join(err, server.Listener.Close()))
	server.Listener = listener
	server.Start()
	d.s.Cleanup(server.Close)
	_, port, err := net.SplitHostPort(server.Listener.Addr().String())
	d.s.must(err)
	d.params["metrics-export-port"] = port
	return d.leadsHere(set(servicePool+"/rayStartParams", map[string]string{"metrics-export-port": port}))
}

func (v rayService) steer(steer lifecycle.Steer) {
	v.s.Helper()
	scheme := runtime.NewScheme()
	v.s.must(rayv1.AddToScheme(scheme))
	typed, err := client.New(asOperator, client.Options{Scheme: scheme, Mapper: admin.RESTMapper()})
	v.s.must(err)
	v.s.eventually(func() error {
		_, err := lifecycle.SteerUpgrade(v.s.Context(), typed, client.ObjectKey{Namespace: v.s.namespace, Name: v.name}, steer)
		return err
	})
}

var longDeletionDelay = set("/spec/rayClusterDeletionDelaySeconds", 3600)

func TestFailingClusterIsRolledBackUntilARetry(t *testing.T) {
	s := newScene(t)
	first := s.listenServe()
	v := s.createService(first, append(first.answering(http.StatusOK), annotate(rayv1.AnnotationMaxErrorRate, "5%"))...)
	v.waitReady()
	good := v.active()

	// The deletion delay is over before there is a verdict.
	v.edit(append(s.listenServe().answering(http.StatusInternalServerError), serving("v2:app"))...)
	v.waitStalled(rayv1.ReasonErrorRateExceeded, "requests failed (100%)")
	v.waitServedBy(good)
	s.waitEvent(rayv1.ReasonErrorRateExceeded, "rolling back", "requests failed (100%)")
	s.restartOperator()
	s.eventually(func() error { return differ("clusters", s.countClusters(), 1) })
	s.waitQuiet(2 * time.Second)
	v.waitStalled(rayv1.ReasonErrorRateExceeded)
	first.waitSent("v1:app")
	s.wantClustersCreated(2)

	v.edit(annotate(rayv1.AnnotationHoldAt, "0"))
	v.steer(lifecycle.Retry)
	v.waitBusy(rayv1.ReasonUpgradeHeld)
	s.wantClustersCreated(3)
}

func TestHeldClusterIsPreviewedPromotedAndReverted(t *testing.T) {
	s := newScene(t)
	v := s.readyService(annotate(rayv1.AnnotationHoldAt, "0"), longDeletionDelay,
		set("/spec/serveService", inline("{spec: {type: NodePort}}")))
	old := v.active()
	v.edit(s.listenServe().leadsHere(serving("v2:app"))...)
	next := v.pending()
	v.waitBusy(rayv1.ReasonUpgradeHeld, "shop-preview-svc")
	preview := s.serviceSpec("shop-preview-svc")
	s.equal("the preview", []any{preview.Selector[rayv1.LabelCluster], preview.Type}, []any{next.name, corev1.ServiceTypeClusterIP})
	s.restartOperator()
	s.waitQuiet(2 * time.Second)
	v.waitServedBy(old)

	v.steer(lifecycle.Promote)
	v.waitServedBy(next)
	s.service("shop-preview-svc").waitGone()

	v.edit(v.first.leadsHere(serving("v1:app"))...)
	v.waitServedBy(old)
	v.waitReady()
	v.first.waitSent("v1:app")
	s.wantClustersCreated(2)
}

func TestClusterWithoutMetricsIsNeitherPassedNorFailed(t *testing.T) {
	s := newScene(t)
	v := s.readyService(annotate(rayv1.AnnotationMaxErrorRate, "5%"))
	old := v.active()
	second := s.listenServe()
	// The stand-in for a GCS speaks no HTTP/1.
	v.edit(second.leadsHere(set(servicePool+"/rayStartParams", map[string]string{"metrics-export-port": second.params["port"]}))...)
	v.waitCondition(rayv1.ConditionErrorRateAcceptable, metav1.ConditionUnknown, rayv1.ReasonMetricsMissing)
	v.waitBusy(rayv1.ReasonMetricsMissing, "rollout promote")
	s.waitEvent(rayv1.ReasonMetricsMissing)
	s.equal("clusters", s.countClusters(), 2)
	v.steer(lifecycle.Promote)
	old.waitGone()
	v.waitReady()
}
