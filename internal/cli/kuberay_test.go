package cli

import (
	"strings"
	"testing"
)

func TestStartsAsKubeRayDoes(t *testing.T) {
	// Each way to start the operator ends at this refusal, before it looks for a cluster.
	t.Setenv("ENABLE_WEBHOOKS", "true")
	for line, want := range map[string]string{
		"/manager": "ENABLE_WEBHOOKS",
		"/manager --feature-gates=RayCronJob=true --watch-namespace a": "ENABLE_WEBHOOKS",
		"/manager -qps=1 -zap-log-level debug":                         "ENABLE_WEBHOOKS",
		"/manager operator --qps=1":                                    "ENABLE_WEBHOOKS",
		"/raykeeper --enable-leader-election":                          "ENABLE_WEBHOOKS",
		"/manager --no-such-flag":                                      "unknown flag: --no-such-flag",
		"/raykeeper":                                                   "Available Commands",
		"/raykeeper --help":                                            "Available Commands",
		"/raykeeper --version":                                         "version devel",
	} {
		var out strings.Builder
		Main(t.Context(), Args(strings.Fields(line)), &out, &out)
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q, want %q", line, out.String(), want)
		}
	}
}
