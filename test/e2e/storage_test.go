package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	tolerantExample = "../../examples/raycluster-fault-tolerant.yaml"
	toleranceSpec   = "/spec/gcsFaultToleranceOptions"
	// valkeyPassword has what a shell or Kubernetes would take apart.
	valkeyPassword = `sesame "two' $words; *`
	// foreignKey is another cluster's.
	foreignKey = "RAYother@KV"
)

func (s *scene) startValkey() {
	s.Helper()
	s.kubectl("create", "secret", "generic", "valkey", "--from-literal=password="+valkeyPassword)
	s.kubectl("apply", "-f", "../../examples/valkey.yaml")
	s.kubectl("rollout", "status", "deployment/valkey", "--timeout", patience.String())
	s.valkey("set", foreignKey, "kept")
}

func (s *scene) valkey(command ...string) []string {
	s.Helper()
	return strings.Fields(s.kubectl(append([]string{"exec", "deployment/valkey", "--", "valkey-cli"}, command...)...))
}

// deleteWithKeys shows that the cluster has keys, and that deleting it removes them and no others.
func (c cluster) deleteWithKeys(namespace string, options ...string) {
	s := c.s
	s.Helper()
	s.equal("the cluster has keys", len(s.valkey("keys", "RAY"+namespace+"@*")) > 0, true)
	s.kubectl(append([]string{"delete", "raycluster", c.name, "--timeout", patience.String()}, options...)...)
	s.equal("keys left", s.valkey("keys", "*"), []string{foreignKey})
	s.waitStorageEvent("RedisKeysRemoved", "RAY"+namespace+"@*")
}

func (s *scene) waitStorageEvent(reason string, phrases ...string) {
	s.Helper()
	s.eventually(func() error {
		events := s.kubectl("get", "events", "--field-selector", "reason="+reason, "-o", "jsonpath={.items[*].message}")
		for _, phrase := range phrases {
			if !strings.Contains(events, phrase) {
				return fmt.Errorf("no %s event says %q: %s", reason, phrase, events)
			}
		}
		return nil
	})
}

func (c cluster) expectPasswordUnseen() {
	s := c.s
	s.Helper()
	for _, arguments := range [][]string{
		{"get", "pods,jobs,events", "-o", "yaml"},
		{"get", "raycluster", c.name, "-o", "jsonpath={.status}"},
		{"logs", c.head()},
		{"logs", "--namespace", operator.namespace, "-l", operatorLabel, "--tail=-1"},
	} {
		s.equal(fmt.Sprint("the password is in ", arguments), strings.Contains(s.kubectl(arguments...), "sesame"), false)
	}
}

func TestActorSurvivesHead(t *testing.T) {
	s := quick(t)
	s.startValkey()
	c := s.applyCluster(tolerantExample)
	var worker corev1.Pod
	call := func(mode string, count int) {
		c.waitReady()
		output, err := c.python("testdata/survivor.py", mode)
		s.must(err)
		if want := fmt.Sprintf("call %d on %s", count, worker.Name); !strings.Contains(output, want) {
			t.Errorf("want %q, got %s", want, output)
		}
	}
	s.step("start a detached actor", func() {
		c.waitReady()
		worker = c.workers()[0]
		call("create", 1)
	})
	s.step("delete the head", func() {
		old := c.head()
		s.kubectl("delete", "pod", old, "--now")
		c.waitNewHead(old)
		call("find", 2)
		s.equal("the worker's restarts", c.workers()[0].Status.ContainerStatuses[0].RestartCount, int32(0))
	})
	s.step("delete the cluster", func() { c.deleteWithKeys(string(c.get().UID)) })
}

// A deletion in the foreground takes away the password's Secret before the clean-up starts.
func TestPlainRedisPassword(t *testing.T) {
	s := full(t)
	s.startValkey()
	s.valkey("acl", "setuser", "ray", "on", ">"+valkeyPassword+"2", "~*", "+@all")
	c := s.applyCluster(tolerantExample, set(replicas, 0),
		set(toleranceSpec+"/redisUsername", rayv1.RedisCredential{Value: "ray"}),
		set(toleranceSpec+"/redisPassword", rayv1.RedisCredential{Value: valkeyPassword + "2"}))
	c.waitReady()
	c.expectPasswordUnseen()
	c.deleteWithKeys(string(c.get().UID), "--cascade=foreground")
}

func TestRedisByAnnotationOnOldRay(t *testing.T) {
	s := full(t)
	s.startValkey()
	c := s.applyCluster(tolerantExample, set(replicas, 0), edit{Op: "remove", Path: toleranceSpec},
		set("/spec/rayVersion", "2.39.0"), set(headRay+"/image", "rayproject/ray:2.39.0"),
		set("/metadata/annotations", map[string]string{rayv1.AnnotationFaultTolerance: "true", rayv1.AnnotationStorageNamespace: "mine"}),
		set(headRay+"/env", inline(`[{name: RAY_REDIS_ADDRESS, value: "redis://valkey:6379"}]`)),
		set("/spec/headGroupSpec/rayStartParams/redis-password", valkeyPassword))
	c.waitReady()
	c.expectPasswordUnseen()
	c.deleteWithKeys("mine")
}

func TestDeletionWithRedisGone(t *testing.T) {
	s := full(t)
	s.startValkey()
	c := s.applyCluster(tolerantExample, set("/spec/suspend", true),
		set(headRay+"/env", inline(`[{name: RAY_redis_db_connect_retries, value: "2"}]`)))
	c.waitNotReady(rayv1.ReasonSuspended)
	uid := string(c.get().UID)
	s.kubectl("delete", "deployment", "valkey", "--cascade=foreground")
	s.kubectl("delete", "raycluster", c.name, "--timeout", patience.String())
	s.waitStorageEvent("RedisKeysLeft", "RAY"+uid+"@* in Redis at valkey:6379", "Redis cannot be reached")
}
