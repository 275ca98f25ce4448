package desired_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

func plainValues(container *corev1.Container) texts {
	values := texts{}
	for _, variable := range container.Env {
		values[variable.Name] = variable.Value
	}
	return values
}

// withRedisSecret does the kubelet's part for variables that refer to the cluster's Secret.
func withRedisSecret(t *testing.T, c *rayv1.RayCluster, spec corev1.PodSpec) *corev1.Pod {
	t.Helper()
	pod, secret := &corev1.Pod{Spec: *spec.DeepCopy()}, desired.RedisSecret(c, defaults)
	for i, variable := range pod.Spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			equal(t, "the Secret", from.SecretKeyRef.Name, secret.Name)
			pod.Spec.Containers[0].Env[i].Value = shellword.Escape(string(secret.Data[from.SecretKeyRef.Key]))
		}
	}
	return pod
}

func redisByAnnotation(c *rayv1.RayCluster) {
	c.Annotations = texts{rayv1.AnnotationFaultTolerance: "True"}
	headRay(c).Env = append(headRay(c).Env, corev1.EnvVar{Name: "RAY_REDIS_ADDRESS", Value: "redis:6379"})
}

func redisByOptions(c *rayv1.RayCluster, password string) {
	c.Spec.GCSFaultToleranceOptions = &rayv1.GCSFaultToleranceOptions{
		RedisAddress: "redis:6379", RedisPassword: &rayv1.RedisCredential{Value: password},
	}
}

func TestPasswordReachesOnlyRay(t *testing.T) {
	const awkward = `sesame "a' $b $(c) *;`
	variable := func(value string) []corev1.EnvVar { return []corev1.EnvVar{{Name: "REDIS_PASSWORD", Value: value}} }
	for name, test := range map[string]struct {
		set  func(*rayv1.RayCluster)
		want string
	}{
		"options":        {func(c *rayv1.RayCluster) { redisByOptions(c, awkward) }, awkward},
		"escaped dollar": {func(c *rayv1.RayCluster) { redisByOptions(c, "sesame$$") }, "sesame$"},
		"reference": {func(c *rayv1.RayCluster) {
			redisByOptions(c, "$(MINE)")
			headRay(c).Env = []corev1.EnvVar{{Name: "MINE", Value: "theirs"}}
		}, "theirs"},
		"own command": {func(c *rayv1.RayCluster) {
			redisByOptions(c, "sesame")
			head(c).Template.Annotations = texts{rayv1.AnnotationOverwriteCommand: "true"}
			headRay(c).Command = []string{"/bin/bash", "-c", "$KUBERAY_GEN_RAY_START_CMD"}
		}, "sesame"},
		"param": {func(c *rayv1.RayCluster) {
			redisByAnnotation(c)
			head(c).RayStartParams, pool(c).RayStartParams = texts{"redis-password": awkward}, texts{"redis-password": "sesame2"}
		}, awkward},
		"variable": {func(c *rayv1.RayCluster) {
			headRay(c).Env, poolRay(c).Env = variable("sesame"), variable("sesame2")
			redisByAnnotation(c)
			head(c).RayStartParams = texts{"redis-password": "$REDIS_PASSWORD"}
		}, "sesame"},
		"param beside another variable": {func(c *rayv1.RayCluster) {
			headRay(c).Env = variable("sesame2")
			redisByAnnotation(c)
			head(c).RayStartParams = texts{"redis-password": "sesame"}
		}, "sesame"},
	} {
		t.Run(name, func(t *testing.T) {
			c, image := newCluster(), newImage(t)
			test.set(c)
			before := c.DeepCopy()
			pod, job := desired.HeadPod(c, defaults), desired.CleanupJob(c, defaults)
			text, err := json.Marshal([]any{pod, worker(c), job})
			if err != nil || strings.Contains(string(text), "sesame") {
				t.Fatalf("the password is in %s (%v)", text, err)
			}
			equal(t, "the cluster", c, before)
			equal(t, "the head's password", image.start(t, withRedisSecret(t, c, pod.Spec))["redis-password"], test.want)
			image.add(t, "python", `printf %s "$REDIS_PASSWORD"`)
			got, err := image.command(withRedisSecret(t, c, job.Spec.Template.Spec).Spec.Containers[0]).Output()
			equal(t, "the error", err, nil)
			equal(t, "the Job's password", string(got), test.want)
		})
	}
}

func TestStorageNamespace(t *testing.T) {
	c := newCluster()
	expect := func(enabled, namespace, patience string) {
		t.Helper()
		pod := desired.HeadPod(c, defaults)
		equal(t, "annotations, the head's namespace and a worker's patience", []string{
			pod.Annotations[rayv1.AnnotationFaultTolerance], pod.Annotations[rayv1.AnnotationStorageNamespace],
			plainValues(&pod.Spec.Containers[0])["RAY_external_storage_namespace"],
			plainValues(&worker(c).Spec.Containers[0])["RAY_gcs_rpc_server_reconnect_timeout_s"],
		}, []string{enabled, namespace, namespace, patience})
	}
	expect("false", "", "")
	c.Annotations = texts{rayv1.AnnotationFaultTolerance: "true"}
	expect("true", "uid", "600")
	c.Annotations[rayv1.AnnotationStorageNamespace] = "annotated"
	expect("true", "annotated", "600")
	c.Annotations, c.Spec.GCSFaultToleranceOptions = nil, &rayv1.GCSFaultToleranceOptions{Backend: rayv1.GCSBackendRocksDB}
	expect("true", "", "600")
	c.Spec.GCSFaultToleranceOptions = &rayv1.GCSFaultToleranceOptions{ExternalStorageNamespace: "chosen"}
	expect("true", "chosen", "600")
	headRay(c).Env = []corev1.EnvVar{{Name: "RAY_external_storage_namespace", Value: "own"}}
	poolRay(c).Env = []corev1.EnvVar{{Name: "RAY_gcs_rpc_server_reconnect_timeout_s", Value: "9"}}
	expect("true", "own", "9")
}

func TestCleanupJobNeedsNoOtherChild(t *testing.T) {
	c := decode[rayv1.RayCluster](t, `{metadata: {name: demo, annotations: {ray.io/gcs-ft-deletion-timeout: "40"}}, spec: {
  rayVersion: 2.54.0, enableInTreeAutoscaling: true, authOptions: {mode: token}, tlsOptions: {enabled: true},
  gcsFaultToleranceOptions: {redisAddress: "redis:6379"}, historyServerOptions: {collectorOptions: {image: collector}},
  headGroupSpec: {template: {metadata: {finalizers: [a/b]},
    spec: {schedulingGates: [{name: queue}], nodeSelector: {pool: heads}, containers: [
    {name: ray, image: ray, startupProbe: {exec: {}}, lifecycle: {preStop: {}}, resources: {limits: {nvidia.com/gpu: 1}}},
    {name: logs}]}}}}}`)
	job := desired.CleanupJob(c, defaults)
	pod := job.Spec.Template
	equal(t, "limits", []int64{*job.Spec.ActiveDeadlineSeconds, int64(*job.Spec.BackoffLimit)}, []int64{40, 0})
	equal(t, "the Job's node type", job.Labels[rayv1.LabelNodeType], "redis-cleanup")
	equal(t, "the Pod's node type", pod.Labels[rayv1.LabelNodeType], "redis-cleanup")
	equal(t, "containers", len(pod.Spec.Containers), 1)
	text, _ := json.Marshal(pod)
	for _, word := range []string{"secretKeyRef", "Probe", "lifecycle", "gpu", "finalizers"} {
		equal(t, "has "+word, strings.Contains(string(text), word), false)
	}
	pod.Spec.Containers = nil
	equal(t, "the rest", pod.Spec, corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, NodeSelector: texts{"pool": "heads"}})

	c.Name = "abcd-" + strings.Repeat("x", 48)
	equal(t, "a long name", desired.CleanupJobName(c), "r"+strings.Repeat("x", 48)+"-redis-cleanup")
}

func TestCleanupProgramReadsTheAddress(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("needs python3")
	}
	dir := t.TempDir()
	module := filepath.Join(dir, "ray", "_private")
	equal(t, "the error", os.MkdirAll(module, 0o700), nil)
	equal(t, "the error", os.WriteFile(filepath.Join(module, "gcs_utils.py"),
		[]byte("def cleanup_redis_storage(**o):\n    print(*(o[k] for k in sorted(o)))\n    return o['host'] != 'full'\n"), 0o600), nil)
	program := desired.CleanupJob(newCluster(), defaults).Spec.Template.Spec.Containers[0].Args[1]
	program = strings.ReplaceAll(expand(program, nil), "/dev/termination-log", filepath.Join(dir, "verdict"))
	for address, want := range map[string]string{
		"":                       "is not set",
		"a:1,b:2":                "a  1 ns False\n",
		"rediss://u:p%40@[::1]:": "::1 p@ 6379 ns True u\n",
		"full:1":                 "did not delete every key",
		"a:b":                    "is not host:port",
	} {
		cmd := exec.Command(python, "-B", "-c", program)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "RAY_REDIS_ADDRESS=" + address, "RAY_external_storage_namespace=ns"}
		out, err := cmd.Output()
		if err != nil {
			out, _ = os.ReadFile(filepath.Join(dir, "verdict"))
		}
		if !strings.Contains(string(out), want) {
			t.Errorf("%q: got %q (%v), want %q", address, out, err, want)
		}
	}
}

func TestEmbeddedStorage(t *testing.T) {
	c := newCluster()
	c.Spec.GCSFaultToleranceOptions = &rayv1.GCSFaultToleranceOptions{Backend: rayv1.GCSBackendRocksDB}
	equal(t, "the claim", desired.StorageClaim(c).Spec,
		*decode[corev1.PersistentVolumeClaimSpec](t, `{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`))
	equal(t, "the head's claim", desired.HeadPod(c, defaults).Spec.Volumes[0].PersistentVolumeClaim.ClaimName, "demo-gcs-pvc")
	isClaim := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }
	equal(t, "a worker has a claim", slices.ContainsFunc(worker(c).Spec.Volumes, isClaim), false)

	c.Spec.GCSFaultToleranceOptions.Storage = &rayv1.GCSStorage{ClaimName: "mine", SubPath: "demo"}
	pod := desired.HeadPod(c, defaults).Spec
	env := plainValues(&pod.Containers[0])
	equal(t, "the claim", desired.StorageClaim(c), nil)
	equal(t, "the head's claim", pod.Volumes[0].PersistentVolumeClaim.ClaimName, "mine")
	mount := corev1.VolumeMount{Name: "gcs-storage", MountPath: "/data/gcs", SubPath: "demo"}
	equal(t, "the mount", pod.Containers[0].VolumeMounts[0], mount)
	equal(t, "variables", []string{env["RAY_gcs_storage"], env["RAY_gcs_storage_path"]}, []string{"rocksdb", "/data/gcs"})
}
