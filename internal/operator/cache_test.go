package operator

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/randfill"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/slim"
)

// Two packages say what the cache keeps of a Pod. Every field of these Pods is filled, so they cannot drift apart.
func TestSlimPodsLackNothingThatTheCacheKeeps(t *testing.T) {
	wire := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	for seed, nodeType := range []string{rayv1.NodeTypeHead, rayv1.NodeTypeWorker} {
		var sent, whole corev1.Pod
		randfill.NewWithSeed(int64(seed)).NilChance(0).NumElements(1, 2).Fill(&sent)
		sent.Labels[rayv1.LabelNodeType] = nodeType
		data, err := runtime.Encode(scheme.Codecs.EncoderForVersion(wire, corev1.SchemeGroupVersion), &sent)
		if err == nil {
			err = runtime.DecodeInto(wire, data, &whole)
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
			_, _ = w.Write(data)
		}))
		t.Cleanup(server.Close)
		pods, clientErr := slim.New(&rest.Config{Host: server.URL}, server.Client())
		if err != nil || clientErr != nil {
			t.Fatal(err, clientErr)
		}
		got, err := pods.Pods("a").Get(t.Context(), "b", metav1.GetOptions{})
		if err != nil || len(got.ManagedFields) > 0 {
			t.Fatalf("got the managed fields %v, and %v", got.ManagedFields, err)
		}
		if diff := cmp.Diff(raypod.Trim(&whole), raypod.Trim(got)); diff != "" {
			t.Errorf("a %s (-whole +slim):\n%s", nodeType, diff)
		}
	}
}
