package spelling

import (
	"strings"
	"testing"
)

func TestClosest(t *testing.T) {
	names := []string{"minReplicas", "maxReplicas", "env", "image"}
	for given, want := range map[string]string{
		"min_replicas":             "minReplicas",
		"MAX-REPLICAS":             "maxReplicas",
		"maxReplica":               "maxReplicas",
		"iamge":                    "image",
		"evn":                      "env",
		"imagery":                  "",
		"":                         "",
		strings.Repeat("a", 1<<20): "",
	} {
		if got := Closest(given, names); got != want {
			t.Errorf("%.20q: got %q, want %q", given, got, want)
		}
	}
}
