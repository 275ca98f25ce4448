package controller

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const firstToken, secondToken = "the-first-token-of-a-test", "the-second-token-of-a-test"

// tokenAt turns token authentication on in the cluster's spec at this path.
func tokenAt(spec, secretName string) []edit {
	options := rayv1.AuthOptions{Mode: rayv1.AuthToken, SecretName: secretName}
	return []edit{set(spec+"/rayVersion", "2.54.0"), set(spec+"/authOptions", options)}
}

func (s *scene) tokenSecret(name string) (secret corev1.Secret) {
	s.Helper()
	s.must(s.client.Get(s.Context(), client.ObjectKey{Name: name}, &secret))
	return secret
}

func (s *scene) putToken(name, token string) {
	s.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{rayv1.TokenKey: []byte(token)}}
	if s.client.Update(s.Context(), secret) != nil {
		s.must(s.client.Create(s.Context(), secret))
	}
}

// wantNoTokenLeak searches the log, and everything but Secrets that the operator has ever sent to
// the API server: Pods, Jobs, status and events.
func (s *scene) wantNoTokenLeak(tokens ...string) {
	s.Helper()
	writes, log := s.api.requests(isWrite), strings.Join(operatorLog.about(""), "\n")
	var sent []byte
	for _, r := range writes {
		if r.resource != "secrets" {
			sent = append(sent, r.body...)
		}
	}
	s.equal("the search covers Pods", bytes.Contains(sent, []byte("RAY_AUTH_TOKEN")), true)
	for _, token := range tokens {
		for _, form := range []string{token, base64.StdEncoding.EncodeToString([]byte(token))} {
			s.equal("the token is in a request", bytes.Contains(sent, []byte(form)), false)
			s.equal("the token is in the log", strings.Contains(log, form), false)
		}
	}
}

func TestTokenIsMadeOnceAndScalingUsesIt(t *testing.T) {
	s := newScene(t)
	c := s.createNative(append(tokenAt("/spec", ""), set(replicas, 0))...)
	secret := s.tokenSecret("demo")
	token := string(secret.Data[rayv1.TokenKey])
	random, err := base64.StdEncoding.DecodeString(token)
	s.must(err)
	s.equal("random bytes", len(random), 32)
	s.equal("owners", secret.OwnerReferences, c.ownerReference())

	c.gcs.RequireToken("another")
	c.waitCondition(rayv1.ConditionAutoscalerReady, metav1.ConditionFalse, rayv1.ReasonTokenRefused, `Secret "demo"`, "delete pod")
	c.gcs.RequireToken(token)
	s.restartOperator()
	c.demand(1, ray.Resources{"CPU": 1})
	c.waitGroup("pool", 1)
	c.waitReady()
	c.waitAutoscaling()
	s.waitQuiet(time.Second)
	s.equal("the Secret's version", s.tokenSecret("demo").ResourceVersion, secret.ResourceVersion)
	s.wantNoTokenLeak(token)
}

func TestTokenOfTheUserIsAwaited(t *testing.T) {
	s := newScene(t)
	c := s.createCluster(tokenAt("/spec", "mine")...)
	c.waitNotReady(rayv1.ReasonSecretMissing, `Secret "mine"`, "create secret generic mine")
	s.putToken("mine", firstToken+"\n"+secondToken)
	c.waitNotReady(rayv1.ReasonSecretInvalid, "auth_token")
	s.equal("Pods", len(c.pods()), 0)
	s.putToken("mine", firstToken)
	c.waitReady()
	s.equal("writes of Secrets", len(s.api.requests(isWrite, func(r request) bool { return r.resource == "secrets" })), 0)
	s.wantNoTokenLeak(firstToken, secondToken)
}

// A Secret of KubeRay's has no label of ours.
func TestTokenThatExistsIsKeptAndNeverReplacedUnderAHead(t *testing.T) {
	s := newScene(t)
	s.putToken("demo", firstToken)
	found := s.tokenSecret("demo")
	c := s.readyCluster(append(tokenAt("/spec", ""), set(replicas, 0))...)
	s.equal("the Secret", s.tokenSecret("demo"), found)

	s.putToken("demo", secondToken)
	s.kubelet.hold("pool", unready)
	c.edit(set(replicas, 1))
	c.waitNotReady(rayv1.ReasonTokenChanged, "Put the old token back")
	s.must(s.client.Delete(s.Context(), &found))
	c.waitNotReady(rayv1.ReasonSecretMissing, "Restore it")
	s.kubelet.release("pool")

	old := c.head()
	s.deletePod(old)
	c.waitGroup(rayv1.HeadGroupName, 1, old)
	c.waitReady()
	s.equal("owners of the new Secret", s.tokenSecret("demo").OwnerReferences, c.ownerReference())
	c.edit(remove("/spec/authOptions"))
	c.waitNotReady(rayv1.ReasonHeadOutdated, "other authOptions", "delete pods")
	s.wantNoTokenLeak(firstToken, secondToken)
}

func TestTokenChangeReachesAJob(t *testing.T) {
	s := newScene(t)
	s.putToken("mine", firstToken)
	j := s.runningJob(tokenAt("/spec/rayClusterSpec", "mine")...)
	j.dashboard.RequireToken(secondToken)
	j.waitNotReady(rayv1.ReasonTokenRefused, `Secret "mine"`)
	s.putToken("mine", secondToken)
	j.waitRunning()
	s.waitQuiet(time.Second)
	failure := ray.Job{Status: "FAILED", Message: "I have " + secondToken, Log: secondToken + "\n"}
	failure.ExitCode, failure.End = new(int32(1)), time.Now()
	j.dashboard.SetJob(j.status().JobID, failure)
	j.waitFailed(rayv1.ReasonAppFailed, "I have [token]")
	j.wantSubmissions(1)
	s.wantNoTokenLeak(firstToken, secondToken)
}

func TestTokenChangeReachesAService(t *testing.T) {
	s := newScene(t)
	s.putToken("mine", firstToken)
	d := s.listenServe()
	d.RequireToken(secondToken)
	v := s.createService(d, tokenAt(clusterConfig, "mine")...)
	v.waitBusy(rayv1.ReasonTokenRefused, `Secret "mine"`)
	s.putToken("mine", secondToken)
	v.waitReady()
	s.wantNoTokenLeak(firstToken, secondToken)
}
