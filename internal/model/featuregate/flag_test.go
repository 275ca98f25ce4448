package featuregate

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestSetAndCheck(t *testing.T) {
	for text, want := range map[string]string{
		"RayCronJob=false, KubernetesWAS=true,":                   "<nil>",
		"RayMultiHostIndexing=true,SidecarSubmitterRestart=false": "<nil>",
		"RayCronJob":                   "write RayCronJob=true or RayCronJob=false",
		"Typo=true":                    `"Typo" is unknown: choose among [RayClusterStatusConditions `,
		"RayMultiHostIndexing=false":   "is not supported, since the index labels",
		"SidecarSubmitterRestart=true": "is not supported, since raykeeper never restarts",
	} {
		var set Set
		parseErr := set.Set(text)
		if got := fmt.Sprint(cmp.Or(parseErr, set.Check())); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	for _, gate := range Names() {
		want := gate != Workloads && gate != SubmitterRestart
		if (Set{}).On(gate) != want || (Set{gate: !want}).On(gate) == want {
			t.Errorf("%s should be %t unless it is set", gate, want)
		}
	}
}
