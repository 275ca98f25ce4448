package redact

import (
	"strings"
	"testing"
)

// The marks are in pieces, so that no scanner of secrets takes this file for a key.
const (
	beginKey = "-----BEGIN RSA PRIVATE" + " KEY-----"
	endKey   = "-----END RSA PRIVATE" + " KEY-----"
)

// withSecrets has each secret between « and ».
var withSecrets = []string{
	"could not connect to postgresql://app:«zq7pw»@db.internal:5432/shop: refused",
	"redis://:«zq7@x/y»@redis:6379",
	"amqp://app:«p@zq7»@mq.example.com/a",
	"pip install git+https://me:«zq7»@example.com/a.git@main",
	"git clone https://«zq7wx»@example.com/a.git",
	"https://«zq7zq7zq7zq7zq7zq7»:«x-oauth-basic»@example.com/a",
	"cut short at postgres://app:«zq7p»...",
	"GET https://a.example/b?v=1&X-Amz-Signature=«zq7»&sig=«zq7%2F»&page=2",
	"posting to https://hooks.slack.com/services/«T0/B0/zq7»",

	"DB_PASSPHRASE=«zq7» API_KEY_2=«zq7» DB_PASSWORD_PROD=«zq7» -Ddb.password=«zq7» OTHER=kept",
	"DB_PASSWORD=«zq7&a;b'c» next",
	"Server=db;Uid=app;Pwd=«zq7»;Port=1",
	"connect(user=app, password=«zq7», port=1)",
	"aws_secret_access_key = «zq7/AbC»",
	"password: «letters»\nuser: app",
	"refused password: «zq7wx» today",
	"bad token: «zq7wxyz» today",
	"HF_TOKEN: «p@ss!» is wrong",
	"password='«$2b$12$zq7»' and password=«$zq7!»",

	"python a.py --credentials «zq7» --password='«zq7 b»' --api-key \\\n  «zq7» --epochs 3",
	`run --token '«zq7'\''s»' now`,
	"curl -s -u «bob:zq7» https://example.com; sort -u kept",
	"redis-cli -h r -a «zq7» ping && mysql -p«zq7» db && docker login -u me -p «zq7»",
	"wandb login --relogin «zq7»",
	"Command '['run', '--password', '«zq7»', '-v']' returned 1",

	`{"api_key": "«zq7\"x»", "user": "app", "pin_token": «123456»}`,
	`{'secretKey': b'«zq7»'} os.environ["HF_TOKEN"] = "«zq7»"`,
	`{"msg": "a\npass=«zq7»\n{\"password\":\"«zq7»\"}"}`,
	`{"password": "«zq7 cut sh...»`,
	`[{"name":"HF_TOKEN","value":"«zq7»"},{"name":"MODE","value":"kept"}]`,
	`core.EnvVar{Name:"HF_TOKEN", Value:"«zq7»", ValueFrom:(*core.EnvVarSource)(nil)}`,
	"- name: HF_TOKEN\n  value: «zq7»\n",
	`spec.rayStartParams.redis-password: Invalid value: "«zq7»": too short`,
	`metadata.labels[example.com/token]: Invalid value: "«zq7»"`,

	"Authorization: Basic «zq7=», and Bearer «zq7»",
	"with «hf_" + strings.Repeat("zq7", 8) + "» and «sk-proj-" + strings.Repeat("Zq7_", 8) + "».",
	"as «eyJzq7wxAAAA.zq7wxAAAA.zq7» here",
	"loading\n«" + beginKey + "\nzq7\n" + endKey + "»\nbad key",
	"loading\n«" + beginKey + "\nzq7\nzq»",
	"«q7+/\nzq7==\n" + endKey + "»\nbad key",
}

var ordinaryTexts = []string{
	`Secret "db-password" does not exist. Ray in Pod my-token-head-x7k2p refuses the token in Secret "demo-token"`,
	`cannot read Secret "db-password": Unauthorized`,
	`cannot read Secret "hf-token": secrets "hf-token" is forbidden: User "system:serviceaccount:ray:my-token" cannot get resource`,
	`MountVolume.SetUp failed for volume "token" : secret "hub-2024" not found`,
	"couldn't find key HF_TOKEN in Secret ml/hub; secret: hub-2024, secretName: hub-2024",
	"RayCluster reset-password: head: Pod sk-learn-training-cluster-head-x7k2p: it is starting",
	"RayJob/rotate-api-key: spec.rayClusterSpec.headGroupSpec.template: Required value",
	"spec.gcsFaultToleranceOptions.redisPassword: Required value: give value or valueFrom",
	"spec.headGroupSpec.rayStartParams.redis-password: `ray start` shows it",
	"invalid token: expired", "wrong password: authentication failed", "no Bearer token was sent",
	"max_tokens=512 --max-tokens 512 eos_token='</s>' --sort-key date token_count=7 num_tokens: 123456",
	"use_auth_token=True token=None --no-token train.py --password-stdin x --use-token -v",
	"--token $HF_TOKEN --password=$(DB_PASSWORD) API_KEY=\"${KEY}\" --token \"$(cat /a/b)\" redis://app:$(PW)@redis",
	"GOOGLE_APPLICATION_CREDENTIALS=/var/run/gcp/key --credentials ./creds.json PWD=/home/ray",
	"rayproject/ray:2.54.0@sha256:" + strings.Repeat("0a1b", 16),
	"docker://registry:5000/ray@sha256:0a1b abfss://data@account.dfs.example/a ssh://git@example.com/a",
	"http://head:8265/api/jobs/a@b http://[fd00::1]:8265/a http://vault-token:8200/v1",
	"(UID 3f2b8c1e-7a4d-4e9f-b6c5-0d1e2f3a4b5c) job raysubmit_Zq8GkP3vXw9LmN2d",
	`  File "a.py", line 3, in hf_hub_download_with_retries` + "\n    token = get_token()\nKeyError: 'HF_TOKEN'",
	`input("password: ") if token == expected else key`,
	"0/3 nodes are available: 3 node(s) had untolerated taint {node.kubernetes.io/not-ready: }",
}

func planted(marked string) string { return strings.NewReplacer("«", "", "»", "").Replace(marked) }

func TestTextRemovesJustTheSecret(t *testing.T) {
	for _, marked := range withSecrets {
		want := marked
		for strings.Contains(want, "«") {
			want = want[:strings.Index(want, "«")] + Removed + want[strings.Index(want, "»")+len("»"):]
		}
		if got := Text(planted(marked)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTextKeepsOrdinaryText(t *testing.T) {
	for _, text := range ordinaryTexts {
		if got := Text(text); got != text {
			t.Errorf("got  %s\nwant %s", got, text)
		}
	}
}

func TestTextSeesThroughColours(t *testing.T) {
	if got, want := Text("\x1b[1mAPI_KEY\x1b[0m=zq7"), "API_KEY="+Removed; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKeysShowNoValue(t *testing.T) {
	for _, c := range []struct {
		name     string
		hasValue bool
		want     string
	}{
		{"HF_TOKEN", false, "HF_TOKEN"},
		{"http_proxy", false, "http_proxy"},
		{"mixedCase7", true, "mixedCase7"},
		{"ANY=zq7", false, "ANY=[removed]"},
		{"any:zq7", true, "any:[removed]"},
		{"ANY zq7", false, "ANY [removed]"},
		{"zq7wx", false, "[removed]"},
	} {
		if got := Variable(c.name, c.hasValue); got != c.want {
			t.Errorf("%q: got %q, want %q", c.name, got, c.want)
		}
	}
}

// A stored status is scrubbed again on its next write. If that changed it, the writes would not end.
func FuzzTextSettles(f *testing.F) {
	for _, marked := range withSecrets {
		f.Add(planted(marked), "zq7wx-Jk2mPv9Lr4")
	}
	f.Add("a removed] [removed] password=[rem...", "removed]")
	f.Fuzz(func(t *testing.T, text, secret string) {
		for _, s := range []*Scrubber{nil, Of(map[string]any{"password": secret})} {
			once := s.Text(text)
			if twice := s.Text(once); twice != once {
				t.Fatalf("%q gives %q, and then %q", text, once, twice)
			}
		}
		Manifest(map[string]any{"args": []any{text, secret}, "runtimeEnvYAML": text}) // It must not panic.
	})
}
