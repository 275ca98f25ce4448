package slim

import (
	"bytes"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

var wire = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

func encoded(t testing.TB, object runtime.Object) []byte {
	t.Helper()
	data, err := runtime.Encode(scheme.Codecs.EncoderForVersion(wire, corev1.SchemeGroupVersion), object)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func podsForTests() (whole, slim corev1.Pod) {
	// The long value needs a length of two bytes.
	ray := corev1.Container{Name: "ray", Env: []corev1.EnvVar{{Name: "LONG", Value: string(make([]byte, 300))}}}
	slim = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{ray, ray}, NodeName: "n"}}
	whole = *slim.DeepCopy()
	whole.ManagedFields, whole.Spec.Volumes = []metav1.ManagedFieldsEntry{{Manager: "m"}}, []corev1.Volume{{Name: "v"}}
	whole.Spec.Containers[1].Args, whole.Spec.Containers[1].StartupProbe = []string{"start"}, &corev1.Probe{}
	return whole, slim
}

func TestCut(t *testing.T) {
	whole, slim := podsForTests()
	service := &corev1.Service{ObjectMeta: whole.ObjectMeta}
	for _, tc := range []struct{ sent, want runtime.Object }{
		{&whole, &slim},
		{&corev1.PodList{Items: []corev1.Pod{whole, whole}}, &corev1.PodList{Items: []corev1.Pod{slim, slim}}},
		{service, service},
	} {
		got, _, err := wire.Decode(cut(encoded(t, tc.sent)), nil, nil)
		if err != nil || !bytes.Equal(encoded(t, got), encoded(t, tc.want)) {
			t.Errorf("got %v and %v, want %v", got, err, tc.want)
		}
	}
}

func FuzzCut(f *testing.F) {
	whole, _ := podsForTests()
	data := encoded(f, &whole)
	f.Add(data)
	f.Add(data[:len(data)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		if once := cut(data); len(once) > len(data) || !bytes.Equal(cut(once), once) {
			t.Errorf("%q gave %q", data, once)
		}
	})
}
