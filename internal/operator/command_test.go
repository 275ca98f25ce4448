package operator

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadSettingsNameTheFix(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	err := os.WriteFile(kubeconfig, []byte(`{"apiVersion":"v1","kind":"Config","current-context":"c",
		"clusters":[{"name":"c","cluster":{"server":"https://127.0.0.1:0"}}],"contexts":[{"name":"c","context":{"cluster":"c"}}]}`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ arg, env, value, want string }{
		{arg: "--no-such-flag", want: "raykeeper-operator --help"},
		{arg: "--log-stdout-encoder=xml", want: "choose json or console"},
		{arg: "--watch-namespace=a, b", want: `--watch-namespace: " b"`},
		{arg: "--reconcile-concurrency=0", want: "give 1 or more"},
		{arg: "--kubeconfig=" + kubeconfig + ".missing", want: "reading the kubeconfig"},
		{arg: "--qps=1", env: "ENABLE_LOGIN_SHELL", value: "maybe", want: "ENABLE_LOGIN_SHELL is \"maybe\": set it to true or false"},
		{arg: "--qps=1", env: "CLUSTER_DOMAIN", value: "a;b", want: "such as cluster.local"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			t.Setenv("KUBECONFIG", kubeconfig)
			if tc.env != "" {
				t.Setenv(tc.env, tc.value)
			}
			var stderr strings.Builder
			if code := Main(t.Context(), []string{tc.arg}, io.Discard, &stderr); code != 1 || !strings.Contains(stderr.String(), tc.want) {
				t.Errorf("exit %d with %q, want 1 with %q", code, stderr.String(), tc.want)
			}
		})
	}
}

func TestEachWayToStart(t *testing.T) {
	// A start ends at this refusal, before the operator looks for a cluster.
	const started = "ENABLE_WEBHOOKS"
	t.Setenv(started, "true")
	for line, want := range map[string]string{
		"":                 started,
		"operator":         started,
		"operator --qps=1": started,
		"--feature-gates=RayCronJob=true --watch-namespace a": started,
		"-qps=1 -zap-log-level debug":                         started,
		"--enable-leader-election -kubeconfig k":              started,
		"--kubeconfig=k --watch-namespace get":                started,
		"--no-such-flag":                                      "unknown flag: --no-such-flag",
		"get cluster -A":                                      "The command line is raykeeper",
		"--help":                                              "--watch-namespace",
		"operator -h":                                         "--zap-log-level",
		"--version":                                           "raykeeper-operator version devel",
	} {
		var out strings.Builder
		Main(t.Context(), strings.Fields(line), &out, &out)
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q: got %q, want %q", line, out.String(), want)
		}
	}
}
