package portforward

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// sayWhere is an API server without WebSockets, whose every port answers with its own place.
func sayWhere(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		http.Error(w, "no WebSockets", http.StatusBadRequest)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
				_, _ = io.WriteString(stream, r.URL.Path+":"+stream.Headers().Get(corev1.PortHeader))
			}
			_ = stream.Close()
		}()
		return nil
	})
	<-conn.CloseChan()
}

func TestASessionFollowsTheActiveCluster(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	scheme := runtime.NewScheme()
	must(errors.Join(corev1.AddToScheme(scheme), rayv1.AddToScheme(scheme)))
	service := &rayv1.RayService{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop"}}
	objects := fake.NewClientBuilder().WithScheme(scheme).WithObjects(service).Build()
	for _, name := range []string{"blue", "green"} {
		must(objects.Create(t.Context(), &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}))
		must(objects.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name + "-head", UID: types.UID(name),
				Labels: map[string]string{rayv1.LabelCluster: name, rayv1.LabelNodeType: rayv1.NodeTypeHead}},
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "ray"}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", Ready: true}}},
		}))
	}
	server := httptest.NewServer(http.HandlerFunc(sayWhere))
	defer server.Close()
	ports, err := Ports(service, map[string]int{"dashboard": 0, "serve": 0})
	must(err)
	events, ended := make(chan string, 100), make(chan error, 1)
	session := Session{
		Reader: objects, Pods: Pods{&rest.Config{Host: server.URL}}, Object: service.DeepCopy(), Ports: ports,
		Waiting: func(why string) { events <- why }, Connected: func(head *Head) { events <- head.Pod.Name }, Detail: func(string, bool) {},
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { ended <- session.Run(ctx) }()
	waiting := <-events
	if waiting != "shop has no RayCluster" {
		t.Fatalf("it starts with %q", waiting)
	}
	for _, name := range []string{"blue", "green"} {
		service.Status.ActiveServiceStatus.RayClusterName = name
		must(objects.Update(ctx, service))
		for event := <-events; event != name+"-head"; event = <-events {
			if event != waiting {
				t.Fatalf("want %s, got %q", name, event)
			}
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.Replace(ports[1].URL(), "http://localhost", "127.0.0.1", 1))
		must(err)
		got, err := io.ReadAll(conn)
		must(errors.Join(err, conn.Close()))
		if want := "/api/v1/namespaces/ns/pods/" + name + "-head/portforward:8000"; string(got) != want {
			t.Errorf("reached %q, want %q", got, want)
		}
	}
	must(objects.Delete(ctx, service))
	if err := <-ended; !errors.Is(err, errDeleted) {
		t.Errorf("it ends with %v", err)
	}
}

func TestARefusedTunnelIsForbidden(t *testing.T) {
	for body, want := range map[string]string{`{"kind": "Status", "message": "not for you"}`: "not for you", "<html>": "403"} {
		refuse := func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusForbidden) }
		server := httptest.NewServer(http.HandlerFunc(refuse))
		err := Pods{&rest.Config{Host: server.URL}}.Check(t.Context(), new(corev1.Pod))
		server.Close()
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", body, err)
		}
	}
}
