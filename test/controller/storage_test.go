package controller

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	tolerance     = "/spec/gcsFaultToleranceOptions"
	redisPassword = "open-sesame"
)

var (
	withRedis = set(tolerance, inline(`{redisAddress: "redis:6379", redisPassword: {value: `+redisPassword+`}}`))
	// giveUpOnRedis has the time limit pass.
	giveUpOnRedis = annotate(rayv1.AnnotationDeletionTimeout, "1")
)

func (c cluster) redisKeys() string { return "RAY" + string(c.get().GetUID()) + "@*" }

func (s *scene) cleanupJob() object { return s.object("batch/v1", "Job", "demo-redis-cleanup") }

func (s *scene) expectNoCleanupJob() {
	s.Helper()
	s.equal("Jobs created", len(s.api.requests(creates("jobs"), succeeded)), 0)
}

// runCleanupPod does the Job controller's part, and gives the Pod a fate.
func (s *scene) runCleanupPod(f fate) *corev1.Pod {
	s.Helper()
	var spec batchv1.JobSpec
	s.cleanupJob().read("spec", &spec)
	s.kubelet.hold(rayv1.HeadGroupName, f)
	pod := &corev1.Pod{ObjectMeta: spec.Template.ObjectMeta, Spec: spec.Template.Spec}
	pod.Name = "cleanup"
	s.must(s.client.Create(s.Context(), pod))
	return pod
}

func (s *scene) endCleanupJob(succeeded bool) {
	s.Helper()
	job, now := &batchv1.Job{}, metav1.Now()
	s.must(s.client.Get(s.Context(), client.ObjectKeyFromObject(s.cleanupJob().get()), job))
	kinds := []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
	job.Status.StartTime = &now
	if succeeded {
		kinds, job.Status.CompletionTime = []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}, &now
	}
	for _, kind := range kinds {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue})
	}
	s.must(s.client.Status().Update(s.Context(), job))
}

// expectPasswordOnlyInSecrets reads all that the operator has sent, events and status included, and its log.
func (s *scene) expectPasswordOnlyInSecrets() {
	s.Helper()
	for _, r := range s.api.requests(isWrite) {
		if r.resource != "secrets" && strings.Contains(string(r.body), redisPassword) {
			s.Errorf("the password is in %s %s", r.method, r.path)
		}
	}
	s.equal("the password is in the log", strings.Contains(strings.Join(operatorLog.about(s.namespace), ""), redisPassword), false)
}

func (s *scene) passwordOf(pod *corev1.Pod) (secret object, password string) {
	s.Helper()
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == "REDIS_PASSWORD" {
			var data map[string][]byte
			secret = s.object("v1", "Secret", variable.ValueFrom.SecretKeyRef.Name)
			secret.read("data", &data)
			password = string(data[variable.ValueFrom.SecretKeyRef.Key])
		}
	}
	return secret, password
}

func TestRedisCleanupFollowsTheHead(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(withRedis, set("/metadata/finalizers", []string{finalizer}))
	keys, old := c.redisKeys(), c.head()
	s.equal("finalizers", c.get().GetFinalizers(), []string{finalizer, rayv1.FinalizerRedisCleanup})
	secret, password := s.passwordOf(&old)
	s.equal("the head's password", password, redisPassword)
	s.waitQuiet(time.Second)

	secret.delete()
	s.kubelet.report(&old, waiting("CreateContainerConfigError", "secret not found"))
	secret.get()

	c.edit(set(tolerance+"/redisPassword/value", redisPassword+"2"))
	c.waitNotReady(rayv1.ReasonContainerConfig)
	s.deletePod(old)
	current := c.waitGroup(rayv1.HeadGroupName, 1, old)[0]
	secret, password = s.passwordOf(&current)
	s.equal("the new head's password", password, redisPassword+"2")

	letGo := s.kubelet.linger(current)
	c.edit(set(pool+"/minReplicas", -1)) // A fault elsewhere in the spec is no reason to leave the keys.
	c.delete()
	c.waitNotReady(rayv1.ReasonTerminating, current.Name, "has not gone yet", rayv1.AnnotationDeletionTimeout)
	s.expectNoCleanupJob()
	secret.delete()
	letGo()
	c.waitNotReady(rayv1.ReasonTerminating, "has no Pod")
	s.equal("Pods", len(s.pods()), 0)
	_, password = s.passwordOf(s.runCleanupPod(ready))
	s.equal("the Job's password", password, redisPassword+"2")

	s.restartOperator()
	s.endCleanupJob(true)
	s.waitEvent("RedisKeysRemoved", keys)
	s.equal("finalizers", c.get().GetFinalizers(), []string{finalizer})
	s.equal("Jobs created", len(s.api.requests(creates("jobs"))), 1)
	s.expectPasswordOnlyInSecrets()
}

func TestRedisCannotBlockDeletion(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		before, after func(*scene, cluster)
		reason, why   string
	}{
		"the Pod cannot be scheduled": {
			after:  func(s *scene, _ cluster) { s.runCleanupPod(unscheduled("Unschedulable", "0/3 nodes are available")) },
			reason: rayv1.ReasonUnschedulable, why: "0/3 nodes",
		},
		"the Job cannot be created": {
			before: func(s *scene, _ cluster) { s.api.inject(1000, creates("jobs"), dropRequest) },
			reason: rayv1.ReasonAPIError, why: "cannot create Job",
		},
		"the Job's name is taken": {
			before: func(s *scene, _ cluster) { s.create(foreignCleanupJob) },
			reason: rayv1.ReasonNameClash, why: "was not made for this object",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c := s.readyCluster(withRedis, remove(groups))
			keys := c.redisKeys()
			if test.before != nil {
				test.before(s, c)
			}
			c.delete()
			if test.after != nil {
				test.after(s, c)
			}
			c.waitNotReady(test.reason, "keys to leave Redis", test.why)
			c.edit(giveUpOnRedis)
			c.waitGone()
			s.waitEvent("ForceDeletedStuckCluster", keys, "redis:6379", test.why)
			s.expectPasswordOnlyInSecrets()
		})
	}
}

const foreignCleanupJob inline = `{apiVersion: batch/v1, kind: Job, metadata: {name: demo-redis-cleanup},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: ray, image: ray}]}}}}`

func TestRedisKeysAreLeftAtOnce(t *testing.T) {
	s := newScene(t)
	sharedKeys := set(tolerance+"/externalStorageNamespace", "shared")
	s.readyCluster(nameIs("twin"), withRedis, sharedKeys, remove(groups))
	sharer := s.readyCluster(nameIs("sharer"), withRedis, sharedKeys, remove(groups))
	sharer.delete()
	sharer.waitGone()
	s.waitEvent("RedisKeysLeft", "RAYshared@*", "RayCluster twin uses the same")

	orphaner := s.readyCluster(nameIs("orphaner"), withRedis, remove(groups))
	orphaner.delete(client.PropagationPolicy(metav1.DeletePropagationOrphan))
	s.waitEvent("RedisKeysLeft", orphaner.redisKeys(), "Pods outlive it")

	invalid := s.readyCluster(nameIs("invalid"), withRedis, remove(groups))
	invalid.edit(set(tolerance+"/redisAddress", "redis://:"+redisPassword+"@redis:6379"))
	invalid.delete()
	invalid.waitGone()
	s.waitEvent("RedisKeysLeft", "the spec is invalid")

	s.equal("Pods", len(s.pods()), 4)
	s.expectNoCleanupJob()
	s.expectPasswordOnlyInSecrets()
}

func TestRedisCleanupInTerminatingNamespace(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(withRedis, remove(groups))
	keys := c.redisKeys()
	s.must(admin.Delete(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	s.eventually(func() error { // Admission learns of it through a cache.
		if s.client.Create(s.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, client.DryRunAll) == nil {
			return fmt.Errorf("namespace %s still takes new objects", s.namespace)
		}
		return nil
	})
	c.delete()
	c.waitGone()
	s.eventually(func() error { // Such a namespace takes no events either.
		if log := strings.Join(operatorLog.about(s.namespace), "\n"); !containsAll(log, []string{keys, "the namespace is being deleted"}) {
			return fmt.Errorf("the log does not name the keys:\n%s", log)
		}
		return nil
	})
}

func TestRedisCleanupThatKubeRayBegan(t *testing.T) {
	s := newIdleScene(t)
	held := set("/metadata/finalizers", []string{rayv1.FinalizerRedisCleanup})
	c := s.createCluster(annotate(rayv1.AnnotationFaultTolerance, "true"), held)
	keys := c.redisKeys()
	s.create(foreignCleanupJob, ownerIs(c.object))
	c.delete()
	s.startOperator()
	c.waitNotReady(rayv1.ReasonTerminating, "demo-redis-cleanup")
	s.endCleanupJob(false)
	c.waitGone()
	s.waitEvent("RedisKeysLeft", keys, "demo-redis-cleanup failed")
	s.expectNoCleanupJob()
}

func TestEmbeddedStorageClaim(t *testing.T) {
	s := newScene(t)
	const storage = tolerance + "/storage"
	embedded := set(tolerance, inline(`{backend: rocksdb, storage: {size: 2Gi, storageClassName: fast, accessModes: [ReadWriteOncePod]}}`))
	claim := s.object("v1", "PersistentVolumeClaim", "demo-gcs-pvc")
	waitOwners := func(want []metav1.OwnerReference) {
		t.Helper()
		s.eventually(func() error { return differ("the claim's owners", claim.get().GetOwnerReferences(), want) })
	}
	c := s.readyCluster(embedded, remove(groups))
	s.equal("finalizers", c.get().GetFinalizers(), []string{})
	waitOwners(c.ownerReference())
	uid := claim.get().GetUID()

	c.edit(set(storage+"/deletionPolicy", "Retain"), set(storage+"/size", "3Gi"))
	waitOwners(nil)
	s.waitEvent("PVCNotUpdated", "size 3Gi")
	claim.waitWholeSpec(`{accessModes: [ReadWriteOncePod], resources: {requests: {storage: 2Gi}},
  storageClassName: fast, volumeMode: Filesystem}`)

	old := c.head()
	c.delete()
	c = s.createCluster(embedded, remove(groups))
	c.waitNotReady(rayv1.ReasonNameClash, "demo-head-svc") // Nothing collects garbage here.
	s.deletePod(old)
	s.service("demo-head-svc").delete()
	c.waitReady()
	waitOwners(c.ownerReference())
	s.equal("the retained claim is used again", claim.get().GetUID(), uid)
	c.edit(set(storage, inline(`{claimName: demo-gcs-pvc}`)))
	waitOwners(nil)
	s.waitQuiet(time.Second)

	foreign := s.create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: other-gcs-pvc},
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	other := s.createCluster(nameIs("other"), embedded)
	other.waitNotReady(rayv1.ReasonNameClash, "other-gcs-pvc")
	s.equal("Pods", len(other.pods()), 0)
	s.equal("the stranger's owners", len(foreign.get().GetOwnerReferences()), 0)
	s.equal("claims deleted", len(s.api.requests(deletes("persistentvolumeclaims"))), 0)
}

func TestCollectorIsAdmitted(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set("/spec/historyServerOptions/collectorOptions",
		inline(`{image: collector, env: [{name: STORAGE_BACKEND, value: gcs}, {name: GCS_BUCKET, value: history}]}`)))
	for _, pod := range c.pods() {
		s.equal("the last container of "+pod.Name, pod.Spec.Containers[len(pod.Spec.Containers)-1].Name, rayv1.CollectorContainer)
	}
}
