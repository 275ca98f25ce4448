package desired

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestOpenShiftRouteNames(t *testing.T) {
	for length, want := range map[int]string{7: "demo-head-route", 40: "demo-head-r", 41: "demo-head", 50: "d", 51: "d", 63: "d"} {
		namespace := strings.Repeat("n", length)
		usual, spare := OpenShiftRouteNames(&rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Name: "demo", Namespace: namespace}})
		if usual != want || spare == usual || len(validation.IsDNS1123Label(spare)) > 0 {
			t.Errorf("in a namespace of %d characters: got %q and %q, want %q and another", length, usual, spare, want)
		}
		if host := spare + "-" + namespace; length <= 50 && len(host) > validation.DNS1123LabelMaxLength {
			t.Errorf("%s is too long for a host name", host)
		}
	}
}
