package bundle

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// saved returns all the text of a bundle of one object, whose status, event, log and report say the same.
func saved(t *testing.T, manifest, said string) string {
	t.Helper()
	o := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("kind: RayJob\n"+manifest), &o.Object); err != nil {
		t.Fatal(err)
	}
	o.SetName("nightly-training")
	o.Object["status"] = map[string]any{"message": said}
	c := &collection{
		objects: []object{o}, seen: []object{o},
		events: []event{&corev1.Event{Message: said}}, logs: []file{{"a.log", said}}, leftOut: []string{said},
	}
	files, err := c.files(Request{Report: []byte(said)})
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for _, f := range files {
		all.WriteString(f.text + "\n")
	}
	return all.String()
}

func TestPlantedSecretsAreRemovedEverywhere(t *testing.T) {
	for name, manifest := range map[string]string{
		"variable":           `spec: {env: [{name: ANY, value: @@}]}`,
		"inside a variable":  `spec: {env: [{name: OPTS, value: "-Xmx1g -Ddb.password=@@ -v"}]}`,
		"URL in a variable":  `spec: {env: [{name: DB, value: "postgres://me:@@@db/x"}]}`,
		"JSON in a variable": `spec: {env: [{name: CONF, value: '{"a": {"b": "@@"}}'}]}`,
		"job request":        `spec: {env: [{name: RAYKEEPER_JOB_REQUEST, value: '{"runtime_env": {"env_vars": {"name": "@@"}}}'}]}`,
		"start command":      `spec: {env: [{name: KUBERAY_GEN_RAY_START_CMD, value: "ray start --redis-password=@@ --block"}]}`,
		"start parameter":    `spec: {rayStartParams: {redis-password: @@}}`,
		"quoted parameter":   `spec: {rayStartParams: {redis-password: "'@@'"}}`,
		"system config":      `spec: {rayStartParams: {system-config: '{"s3_secret": "@@"}'}}`,
		"Redis password":     `spec: {gcsFaultToleranceOptions: {redisPassword: {value: @@}}}`,
		"Redis address":      `spec: {gcsFaultToleranceOptions: {redisAddress: "redis://:@@@redis:6379"}}`,
		"probe header":       `spec: {httpHeaders: [{name: X-Pin, value: @@}]}`,
		"two words":          `spec: {args: [serve, --api-key, @@]}`,
		"one word":           `spec: {command: [serve, --token=@@]}`,
		"script":             `spec: {args: ["ulimit -n 1; ray start --redis-password '@@' --block"]}`,
		"continued line":     `spec: {args: ["run --password \\\n  @@"]}`,
		"export":             `spec: {args: ["export HF_TOKEN=@@; run"]}`,
		"redis-cli":          `spec: {command: [redis-cli, -h, redis, -a, @@, ping]}`,
		"curl":               `spec: {entrypoint: "curl -u me:@@ https://example.com"}`,
		"header":             `spec: {entrypoint: "curl -H 'Authorization: Bearer @@' https://example.com"}`,
		"login":              `spec: {entrypoint: "wandb login @@ && python a.py"}`,
		"Python":             `spec: {entrypoint: "python -c 'connect(password=\"@@\")'"}`,
		"token as user":      `spec: {entrypoint: "pip install git+https://@@@example.com/a.git"}`,
		"URL with revision":  `spec: {entrypoint: "pip install git+https://me:@@@example.com/a.git@main"}`,
		"signed URL":         `spec: {entrypoint: "wget 'https://example.com/a?v=1&X-Amz-Signature=@@'"}`,
		"inline runtime env": `spec: {entrypoint: "ray job submit --runtime-env-json='{\"env_vars\": {\"A\": \"@@\"}}' -- a"}`,
		"job metadata":       `spec: {metadata: {api_token: @@}}`,
		"runtime env":        `spec: {runtimeEnvYAML: "env_vars: {name: @@}"}`,
		"package index":      `spec: {runtimeEnvYAML: "pip: ['--index-url https://me:@@@example.com/simple']"}`,
		"comment":            `spec: {runtimeEnvYAML: "pip: [a] # password=@@"}`,
		"value as key":       `spec: {runtimeEnvYAML: "env_vars: {TOKEN=@@}"}`,
		"broken runtime env": `spec: {runtimeEnvYAML: "env_vars:\n\tA: @@\n  ]"}`,
		"Serve variable":     `spec: {serveConfigV2: "applications: [{runtime_env: {env_vars: {A: @@}}}]"}`,
		"Serve user config":  `spec: {serveConfigV2: "applications: [{deployments: [{user_config: {host: [@@]}}]}]"}`,
		"Serve arguments":    `spec: {serveConfigV2: "applications: [{args: {a: &x @@, b: *x}}]"}`,
		"annotation":         `metadata: {annotations: {example.com/hook: @@}}`,
		"last applied": `metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: ` +
			`'{"kind": "RayJob", "metadata": {}, "spec": {"env": [{"name": "OLD", "value": "@@"}]}}'}}`,
	} {
		for _, secret := range []string{"zq7wx", "zq7wx-Jk2mPv9Lr4Tn8Bc"} {
			t.Run(name+"/"+secret, func(t *testing.T) {
				all := saved(t, strings.ReplaceAll(manifest, "@@", secret), "refused "+secret+" today")
				if strings.Contains(all, "zq7wx") || strings.Count(all, "refused [removed] today") != 5 {
					t.Errorf("the secret, or nothing around it, is in:\n%s", all)
				}
			})
		}
	}
}

func TestSecretsAreKnownInOtherSpellings(t *testing.T) {
	for _, secret := range []string{`zq7"x&y z`, "zq7wxJk2mPv9Lr4Tn8Bc/zq7+Hd5Fg6Ys1\nzq7second-line"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(secret))
		said := []string{secret, strconv.Quote(secret), url.QueryEscape(secret), encoded, secret[:min(len(secret), 14)] + "..."}
		all := saved(t, fmt.Sprintf("spec: {env: [{name: A_TOKEN, value: %q}]}", secret), strings.Join(said, " and "))
		if strings.Contains(all, "zq7") || strings.Contains(all, encoded[:8]) {
			t.Errorf("%q is in:\n%s", secret, all)
		}
	}
}

// A value from a Secret is in no manifest.
func TestUnknownSecretsAreKnownByTheirLook(t *testing.T) {
	for _, line := range []string{
		"ray start --redis-password=zq7wx", "RAY_AUTH_TOKEN=zq7wx", "{'api_key': 'zq7wx'}",
		`{"msg": "{\"password\":\"zq7wx\"}"}`, "password: zq7wx",
		"Authorization: Basic zq7wxAAA", "dialing redis://me:zq7@zq7/x@redis:6379", "hf_" + strings.Repeat("zq7", 8),
		"eyJzq7wxAAAA.zq7wxAAAA.zq7",
		"-----BEGIN EC PRIVATE" + " KEY-----\nzq7\n-----END EC PRIVATE KEY-----", `env["HF_TOKEN"] = "zq7wx"`,
	} {
		if all := saved(t, "", line); strings.Contains(all, "zq7") {
			t.Errorf("%s: the secret is in:\n%s", line, all)
		}
	}
}

func TestWhatABugReportNeedsIsKept(t *testing.T) {
	const said = "1 of 10 Pods of nightly-training: true, invalid token: expired; " +
		"No module named numpy at http://head:8265/api, max_tokens=100"
	all := saved(t, `
spec:
  image: rayproject/ray:2.54.0
  entrypoint: python train.py --epochs 3 --token $HF_TOKEN
  rayStartParams: {num-cpus: "2", redis-password: $REDIS_PASSWORD}
  tolerations: [{key: gpu, value: large}]
  env:
  - {name: THREADS, value: "10"}
  - {name: TOKENIZERS_PARALLELISM, value: "true"}
  - {name: RUN, value: nightly-training}
  - {name: RAY_AUTH_MODE, value: token}
  - {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}
  runtimeEnvYAML: "pip: [numpy==2.1]"
  serveConfigV2: "applications: [{import_path: 'greeter:app', deployments: [{num_replicas: 2}]}]"
`, said)
	for _, want := range []string{
		said + "\n", "rayproject/ray:2.54.0", "--epochs 3 --token $HF_TOKEN", "$REDIS_PASSWORD", "value: large",
		"name: THREADS", "key: token",
		"numpy==2.1", "greeter:app", "num_replicas: 2",
	} {
		if !strings.Contains(all, want) {
			t.Errorf("%q is not in:\n%s", want, all)
		}
	}
}

func TestLogsAreCutBetweenLines(t *testing.T) {
	const line = "password=0123456789\n"
	for _, size := range []int{logBytes * 2, logRead * 2} {
		got, err := tail(strings.NewReader(strings.Repeat(line, size/len(line))))
		rest := strings.NewReplacer(line, "", "[earlier lines left out]\n", "", "[later lines left out]\n", "").Replace(got)
		if err != nil || rest != "" || len(got) > logBytes+100 || len(got) < logBytes-100 {
			t.Errorf("of %d bytes: kept %d, with the broken line %q and error %v", size, len(got), rest, err)
		}
	}
}

func TestOperatorLogLeavesOutOtherNamespaces(t *testing.T) {
	const kept = "starting\n" + `{"namespace":"ours"}` + "\n"
	if got := onlyNamespaces(kept+`{"namespace":"theirs"}`+"\n", []string{"ours"}); got != kept {
		t.Errorf("got %q", got)
	}
}

func TestFileIsPrivateAndWhole(t *testing.T) {
	dir := t.TempDir()
	target := filepath.Join(dir, "bundle.tar.gz")
	if err := os.WriteFile(target, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		failure error
		want    string
	}{{errors.New("disk full"), "old"}, {nil, "new"}} {
		err := replace(target, func(out io.Writer) error {
			_, err := io.WriteString(out, "new")
			return errors.Join(err, step.failure)
		})
		text, _ := os.ReadFile(target)
		if entries, _ := os.ReadDir(dir); !errors.Is(err, step.failure) || string(text) != step.want || len(entries) != 1 {
			t.Errorf("error %v, content %q and files %v, want %v, %q and one", err, text, entries, step.failure, step.want)
		}
	}
	if info, err := os.Stat(target); err != nil || (runtime.GOOS != "windows" && info.Mode().Perm() != 0o600) {
		t.Errorf("want mode 0600: %v, %v", info, err)
	}
	for _, bad := range []string{dir, "-", filepath.Join(dir, "absent", "b.tar.gz")} {
		if err := replace(bad, func(io.Writer) error { t.Error("began to write", bad); return nil }); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}
