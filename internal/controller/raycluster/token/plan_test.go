package token

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
)

const (
	generated = `spec: {authOptions: {mode: token}}`
	usersOwn  = `spec: {authOptions: {mode: token, secretName: mine}}`
	oldToken  = "the-first-token-of-a-test"
	newToken  = "the-second-token-of-a-test"
)

// headWith is a head in which Ray runs with the token of this Secret.
func headWith(secret string, overlays ...string) *corev1.Pod {
	return clustertest.Head(append(overlays, `
spec:
  containers:
  - name: ray
    env: [{name: RAY_AUTH_MODE, value: token}, {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: `+secret+`, key: auth_token}}}]
status: {containerStatuses: [{name: ray, state: {running: {}}}]}`)...)
}

func TestWhenATokenIsGenerated(t *testing.T) {
	missing := apierrors.NewNotFound(corev1.Resource("secrets"), "c")
	for name, tc := range map[string]struct {
		cluster   feature.Cluster
		generates bool
		fix       string
	}{
		"a new cluster":             {clustertest.Cluster(generated), true, ""},
		"a head on its way out":     {clustertest.Cluster(generated, headWith("c", clustertest.Terminating)), true, ""},
		"a head with another token": {clustertest.Cluster(generated, headWith("mine")), true, ""},
		"a head that uses it":       {clustertest.Cluster(generated, headWith("c")), false, "or get a new token"},
		"the user's":                {clustertest.Cluster(usersOwn), false, "create secret generic mine"},
		"the user's, in use":        {clustertest.Cluster(usersOwn, headWith("mine")), false, "that the head started with."},
	} {
		k := planCheck(tc.cluster)
		if k.mayGenerate() != tc.generates {
			t.Errorf("%s: mayGenerate is %t", name, k.mayGenerate())
		}
		if !tc.generates {
			clustertest.Expect(t, name, k.unread(tc.cluster, missing), "SecretMissing: "+tc.fix)
		}
	}
}

func TestSecretIsReadAgainOnlyAfterAChange(t *testing.T) {
	const unconfigured = `status: {containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError}}}]}`
	settled := planCheck(clustertest.Cluster(generated, headWith("c"), clustertest.Worker("a"))).trigger
	for name, tc := range map[string]struct {
		pods  []*corev1.Pod
		again bool
	}{
		"a worker is unready":       {[]*corev1.Pod{headWith("c"), clustertest.Worker("a", clustertest.Unready)}, false},
		"another worker":            {[]*corev1.Pod{headWith("c"), clustertest.Worker("a"), clustertest.Worker("b")}, true},
		"another head":              {[]*corev1.Pod{headWith("c", "metadata: {uid: next}"), clustertest.Worker("a")}, true},
		"a worker lacks its Secret": {[]*corev1.Pod{headWith("c"), clustertest.Worker("a", unconfigured)}, true},
	} {
		if again := planCheck(clustertest.Cluster(generated, tc.pods...)).trigger != settled; again != tc.again {
			t.Errorf("%s: read again is %t", name, again)
		}
	}
}

func TestJudgeSecret(t *testing.T) {
	secret := func(token string, overlays ...string) *corev1.Secret {
		s := clustertest.Decode[corev1.Secret](overlays...)
		s.Data = map[string][]byte{rayv1.TokenKey: []byte(token)}
		return s
	}
	running := clustertest.Cluster(generated, headWith("c"))
	known, _ := planCheck(running).judge(running, secret(oldToken), headToken{})
	joining := clustertest.Worker("a", clustertest.Unready)
	const earlier = `metadata: {ownerReferences: [{kind: RayCluster, name: c, uid: earlier, controller: true}]}`
	for name, tc := range map[string]struct {
		pods   []*corev1.Pod
		secret *corev1.Secret
		want   string
	}{
		"unchanged":                   {[]*corev1.Pod{headWith("c"), joining}, secret(oldToken), ""},
		"changed, and a worker joins": {[]*corev1.Pod{headWith("c"), joining}, secret(newToken), "TokenChanged: Put the old token back"},
		"changed, and none joins":     {[]*corev1.Pod{headWith("c")}, secret(newToken), ""},
		"changed with the head":       {[]*corev1.Pod{headWith("c", "metadata: {uid: next}"), joining}, secret(newToken), ""},
		"two lines":                   {nil, secret(oldToken + "\n" + newToken), "SecretInvalid: auth_token"},
		"left by an earlier cluster":  {nil, secret(oldToken, earlier), "PodsTerminating: an earlier cluster"},
	} {
		c := clustertest.Cluster(generated, tc.pods...)
		_, got := planCheck(c).judge(c, tc.secret, known)
		clustertest.Expect(t, name, got, tc.want)
	}
}

func TestOutdatedHead(t *testing.T) {
	for name, tc := range map[string]struct {
		spec string
		head *corev1.Pod
		want string
	}{
		"no token":                 {"", clustertest.Head(), ""},
		"the same token":           {generated, headWith("c"), ""},
		"turned on":                {generated, clustertest.Head(), "HeadOutdated: still admits anybody. To apply the change, delete"},
		"turned off":               {"", headWith("c"), "HeadOutdated: other authOptions"},
		"another Secret":           {usersOwn, headWith("c"), "HeadOutdated: other authOptions"},
		"a webhook's token":        {"", headWith("injected"), ""},
		"a head on its way out":    {generated, clustertest.Head(clustertest.Terminating), ""},
		"Recreate will replace it": {`spec: {authOptions: {mode: token}, upgradeStrategy: {type: Recreate}}`, clustertest.Head(), ""},
	} {
		clustertest.Expect(t, name, outdatedHead(clustertest.Cluster(tc.spec, tc.head)), tc.want)
	}
}
