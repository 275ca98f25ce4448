package v1

import (
	"encoding/json"
	"strings"
	"testing"
)

// Ray's sidecar fails when these keys are absent, so a spec that is copied from a RayJob or a
// RayService must keep them even when they are empty.
func TestEmptyFieldsThatRayReadsSurviveACopy(t *testing.T) {
	for text, kept := range map[string]string{
		`{"headGroupSpec":{"rayStartParams":{}}}`:      `"rayStartParams":{}`,
		`{"workerGroupSpecs":[{"rayStartParams":{}}]}`: `"rayStartParams":{}`,
		`{"workerGroupSpecs":[]}`:                      `"workerGroupSpecs":[]`,
	} {
		var spec RayClusterSpec
		if err := json.Unmarshal([]byte(text), &spec); err != nil {
			t.Fatal(err)
		}
		if out, err := json.Marshal(spec.DeepCopy()); err != nil || !strings.Contains(string(out), kept) {
			t.Errorf("%s became %s (%v)", text, out, err)
		}
	}
}
