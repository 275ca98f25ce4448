package redact

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func parse(t testing.TB, manifest string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func giving(secret string) *Scrubber {
	return Of(&corev1.Container{Env: []corev1.EnvVar{{Name: "A_TOKEN", Value: secret}}})
}

func TestASecretWithATellingNameIsKnownByItsValue(t *testing.T) {
	for _, manifest := range []string{
		`env: [{name: DB_PASSPHRASE, value: @@}]`,
		`env: [{name: DATABASE_URL, value: "postgres://app:@@@db/shop"}]`,
		`env: [{name: CONFIG, value: '{"a": {"apiKey": "@@"}}'}]`,
		`httpHeaders: [{name: Authorization, value: Basic @@}]`,
		`redisPassword: {value: @@}`,
		`rayStartParams: {redis-password: @@}`,
		`annotations: {example.com/token: @@}`,
		`entrypoint: "curl -u bob:@@ https://example.com"`,
		`entrypoint: "export HF_TOKEN='@@'; run"`,
		`args: [serve, --credentials, @@]`,
		`args: [serve, --api-key=@@]`,
		`command: [redis-cli, -a, @@]`,
		`command: [sh, -c, "run --password @@"]`,
		`runtimeEnvYAML: "env_vars: {HF_TOKEN: @@}"`,
		`runtimeEnvYAML: "env_vars: {A: &a @@, HF_TOKEN: *a}"`,
		`runtimeEnvYAML: "env_vars: {HF_TOKEN=@@}"`,
		`runtimeEnvYAML: "env_vars:\n\tHF_TOKEN: @@\n ]"`,
		`serveConfigV2: "applications: [{args: {api_keys: [@@]}}]"`,
	} {
		for _, secret := range []string{"zq7wx", "zq7wx-Jk2mPv9Lr4Tn8Bc"} {
			object := parse(t, strings.ReplaceAll(manifest, "@@", secret)+"\nelsewhere: run "+secret)
			if got := Of(object).Text("refused " + secret + " today"); got != "refused [removed] today" {
				t.Errorf("%s: got %q", manifest, got)
			}
			if got := fmt.Sprint(Manifest(object)); strings.Contains(got, "zq7") || !strings.Contains(got, "run "+Redacted) {
				t.Errorf("%s: the copy is %s", manifest, got)
			}
			if !strings.Contains(fmt.Sprint(object), secret) {
				t.Errorf("%s: the original was changed", manifest)
			}
		}
	}
}

func TestAManifestWithoutSecretsStaysAsItIs(t *testing.T) {
	object := parse(t, `
metadata: {name: token-service}
spec:
  entrypoint: python a.py --max-tokens 512 --sort-key created_at --token $HF_TOKEN
  runtimeEnvYAML: |
    # A comment.
    env_vars: {TOKENIZER: bert-base-uncased, MAX_TOKENS: "100000"}
  serveConfigV2: ""
  args: [--use-token, train.py, --password, $(PASSWORD), sh, -c, "a; b"]
  tolerations: [{key: nvidia.com/gpu, value: present}]
  volumes: [{name: token, secret: {secretName: hub-2024}}]
  env:
  - {name: SECRET_NAME, value: hub-2024}
  - {name: RAY_AUTH_MODE, value: token}
  - {name: GOOGLE_APPLICATION_CREDENTIALS, value: /var/secrets/key.json}
  - {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hub-2024, key: token}}}
`)
	if diff := cmp.Diff(object, Manifest(object)); diff != "" || Of(object, (*rayv1.RayCluster)(nil)) != nil {
		t.Errorf("something was taken for a secret: %s", diff)
	}
}

// Holes in a message would ruin it, and give the password away.
func TestAWeakPasswordLeavesMessagesWhole(t *testing.T) {
	const message = "the head of my-long-cluster-name-head-x7k2p has 1234 Pods ready, and no password"
	for _, password := range []string{"head", "ready", "1234", "password", "my-long-cluster-name", "my-long-cluster-name-2024"} {
		s := Of(parse(t, fmt.Sprintf("{name: my-long-cluster-name, password: %q}", password)))
		if got := s.Text(message); got != message {
			t.Errorf("with the password %q: %s", password, got)
		}
	}
}

func TestNoCutLeavesPartOfAKnownSecret(t *testing.T) {
	const secret = "zq7wx-Jk2mPv9Lr4Tn8Bc5Hd"
	s := giving(secret)
	for n := shortestStub; n <= len(secret); n++ {
		start, end := secret[:n], secret[len(secret)-n:]
		for text, want := range map[string]string{
			"a " + start + "...":            "a [removed]...",
			start + " [...] " + end:         "[removed] [...] [removed]",
			"'" + start + "..." + end + "'": "'[removed]...[removed]'",
		} {
			if got := s.Text(text); got != want {
				t.Errorf("%q gives %q", text, got)
			}
		}
	}
}

func TestSecretsPastTheLimitAreStillKnownWhole(t *testing.T) {
	object := map[string]any{}
	secret := func(i int) string { return fmt.Sprintf("%d-zq7wx-Jk2mPv9Lr4Tn8Bc-%[1]d", 1000+i) }
	for i := range 2000 {
		object[fmt.Sprint("TOKEN_", i)] = secret(i)
	}
	s := Of(object)
	if got := s.Text("a " + secret(1999)); got != "a [removed]" || len(s.whole) == 0 {
		t.Errorf("got %q, with %d values known only whole", got, len(s.whole))
	}
}

func TestFieldsChangesOnlySentencesAndOnlyItsOwnCopy(t *testing.T) {
	const secret = "zq7wx-Jk2m"
	status := func(said string) *rayv1.RayServiceStatus {
		return &rayv1.RayServiceStatus{
			Conditions: []metav1.Condition{{Reason: secret, Message: said}, {Message: "kept"}},
			ActiveServiceStatus: rayv1.ServeClusterStatus{
				RayClusterName:      secret,
				ApplicationStatuses: map[string]rayv1.ApplicationStatus{"a": {Message: said}, "b": {}},
				RayClusterStatus:    rayv1.RayClusterStatus{Reason: "it said " + said},
			},
		}
	}
	cached := status(secret)
	shallow := *cached
	if !giving(secret).Fields(&shallow) || giving(secret).Fields(&shallow) {
		t.Error("want a change the first time, and none the second")
	}
	if diff := cmp.Diff(status(Removed), &shallow) + cmp.Diff(status(secret), cached); diff != "" {
		t.Error(diff)
	}
}

func TestLoggerScrubsEveryPartOfALine(t *testing.T) {
	const secret = "zq7wx-Jk2m"
	var lines strings.Builder
	plain := funcr.New(func(_, line string) { lines.WriteString(line) }, funcr.Options{})
	logger := Logger(plain, func() *Scrubber { return giving(secret) }).WithName("a").WithValues("given", "token=zq7")
	failure := fmt.Errorf("%s: %w", secret, io.EOF)
	logger.Info(secret, "text", secret, "cause", failure, "count", 7)
	logger.Error(failure, secret)
	logger.Error(nil, "no error")
	if got := lines.String(); strings.Contains(got, "zq7") || strings.Count(got, Removed) != 8 {
		t.Errorf("got %s", got)
	}
	if !errors.Is(giving(secret).Error(failure), io.EOF) {
		t.Error("a scrubbed error has lost its cause")
	}
}
