package collect

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

func TestASnapshotDecodesToItsObjectWhateverCameFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p packer
		for range 3 {
			text := strings.Repeat(rapid.String().Draw(t, "text"), rapid.SampledFrom([]int{0, 1, 5, 20_000}).Draw(t, "times"))
			object := map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": text}
			if got := *decode[map[string]any](p.snapshot(&unstructured.Unstructured{Object: object})); !reflect.DeepEqual(got, object) {
				t.Fatalf("got %.200v", got)
			}
		}
	})
}
