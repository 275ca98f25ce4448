package apiclient

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDecodeKeepsAllThatItCan(t *testing.T) {
	const container = "spec.headGroupSpec.template.spec.containers[0]."
	for fields, want := range map[string][]string{
		`"image":"ray"`: nil,
		`"env":[{"name":"COMMIT","value":"12e345678"}]`:                    nil,
		`"resources":{"limits":{"cpu":"1e3","memory":"4Ei"}}`:              nil,
		`"resources":{"limits":{"cpu":"1e-999999999"}}`:                    {container + "resources.limits[cpu]"},
		`"resources":{"limits":{"cpu":"1E+999999999"}}`:                    {container + "resources.limits[cpu]"},
		`"resources":{"limits":{"cpu":"1e1.5"}}`:                           {container + "resources.limits[cpu]"},
		`"livenessProbe":{"httpGet":{"port":4294967296}}`:                  {container + "livenessProbe.httpGet.port"},
		`"ports":[{"containerPort":1},{"containerPort":1e12}],"stdin":"y"`: {container + "ports[1].containerPort", container + "stdin"},
	} {
		var list List[RayCluster, *RayCluster]
		text := fmt.Sprintf(`{"items":[{"metadata":{"name":"a"},"status":{"state":"ready"},"spec":{"suspend":true,
			"headGroupSpec":{"template":{"spec":{"containers":[{%s}]}}}}},{"metadata":{"name":"b"}}]}`, fields)
		if err := json.Unmarshal([]byte(text), &list); err != nil {
			t.Fatalf("%s: %v", fields, err)
		}
		items := list.DeepCopyObject().(*List[RayCluster, *RayCluster]).Items
		var got []string
		for _, err := range items[0].Unreadable {
			got = append(got, err.Field)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: unreadable fields (-want +got):\n%s", fields, diff)
		}
		a, b := items[0], items[1]
		if a.Name != "a" || a.Spec.Suspend == nil || a.Status.State != "ready" || b.Name != "b" || b.Unreadable != nil {
			t.Errorf("%s: lost readable fields: %+v", fields, items)
		}
	}
}
