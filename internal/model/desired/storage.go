package desired

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// The variables, options and volume that tell the head where its GCS keeps its state.
const (
	EnvRedisAddress     = "RAY_REDIS_ADDRESS"
	EnvRedisUsername    = "REDIS_USERNAME"
	EnvRedisPassword    = "REDIS_PASSWORD"
	EnvStorageNamespace = "RAY_external_storage_namespace"
	EnvStorage          = "RAY_gcs_storage"
	EnvStoragePath      = "RAY_gcs_storage_path"

	ParamRedisUsername = "redis-username"
	ParamRedisPassword = "redis-password"

	StorageVolume = "gcs-storage"
	StoragePath   = "/data/gcs"
)

// MayStoreOutsideHead reports whether a head of the cluster may keep the GCS's state in Redis or on a
// volume. Variables from envFrom are unknown, so they count.
func MayStoreOutsideHead(c *rayv1.RayCluster, o Options) bool {
	ray := headContainer(c)
	return rayspec.FaultTolerant(&c.Spec, c.Annotations) || len(ray.EnvFrom) > 0 ||
		slices.ContainsFunc(slices.Concat(ray.Env, o.Defaults.Env), func(variable corev1.EnvVar) bool {
			return variable.Name == EnvRedisAddress || variable.Name == EnvStoragePath
		})
}

// MayShareStorage reports whether two clusters of this manifest may use the same keys or volume.
// By default each has its own, named by its UID or its name.
func MayShareStorage(c *rayv1.RayCluster) bool {
	switch {
	case rayspec.Embedded(&c.Spec):
		return storageOf(c).ClaimName != ""
	case rayspec.UsesRedis(c):
		namespace := KeysOf(c).Namespace
		return namespace.ValueFrom != nil || namespace.Value != string(c.UID)
	}
	return dialsRedis(c)
}

// RedisKeys says where a cluster's keys are, as far as its manifest shows.
type RedisKeys struct {
	// Address and Namespace are variables of the head. Address is empty if the manifest has none.
	Address, Namespace corev1.EnvVar
}

// KeysOf returns the place of the cluster's keys. The head's own variables outrank the rest, as they do in Ray.
func KeysOf(c *rayv1.RayCluster) RedisKeys {
	options := orEmpty(c.Spec.GCSFaultToleranceOptions)
	keys := RedisKeys{
		Address: corev1.EnvVar{Name: EnvRedisAddress, Value: options.RedisAddress},
		Namespace: corev1.EnvVar{
			Name:  EnvStorageNamespace,
			Value: cmp.Or(options.ExternalStorageNamespace, c.Annotations[rayv1.AnnotationStorageNamespace], string(c.UID)),
		},
	}
	for _, variable := range []*corev1.EnvVar{&keys.Address, &keys.Namespace} {
		if own := lastVariable(headContainer(c), variable.Name); own != nil {
			own.DeepCopyInto(variable)
		}
	}
	return keys
}

func (b *podBuilder) addFaultTolerance() {
	switch {
	case !rayspec.FaultTolerant(&b.cluster.Spec, b.cluster.Annotations):
	case !b.group.Head:
		// Ray's own minute is too short for a new head to be scheduled and started.
		defaultEnv(b.ray(), "RAY_gcs_rpc_server_reconnect_timeout_s", "600")
	case rayspec.Embedded(&b.cluster.Spec):
		b.addEmbeddedStorage()
	default:
		b.addRedis()
	}
	b.concealPasswords()
}

func (b *podBuilder) addRedis() {
	keys := KeysOf(b.cluster)
	setEnv(b.ray(), keys.Namespace)
	if keys.Namespace.ValueFrom == nil {
		metav1.SetMetaDataAnnotation(&b.pod.ObjectMeta, rayv1.AnnotationStorageNamespace, keys.Namespace.Value)
	}
	options := orEmpty(b.cluster.Spec.GCSFaultToleranceOptions.DeepCopy())
	if options.RedisAddress != "" {
		setEnv(b.ray(), keys.Address)
	}
	if user := options.RedisUsername; user != nil {
		b.passByVariable(ParamRedisUsername, corev1.EnvVar{Name: EnvRedisUsername, Value: user.Value, ValueFrom: user.ValueFrom})
	}
	if password := options.RedisPassword; password != nil {
		b.passByVariable(ParamRedisPassword, corev1.EnvVar{Name: EnvRedisPassword, Value: password.Value, ValueFrom: password.ValueFrom})
	}
}

func (b *podBuilder) addEmbeddedStorage() {
	storage, ray := storageOf(b.cluster), b.ray()
	setValue(ray, EnvStorage, string(rayv1.GCSBackendRocksDB))
	setValue(ray, EnvStoragePath, StoragePath)
	ray.VolumeMounts = append(ray.VolumeMounts, corev1.VolumeMount{Name: StorageVolume, MountPath: StoragePath, SubPath: storage.SubPath})
	addVolume(&b.pod.Spec, StorageVolume, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{
		ClaimName: cmp.Or(storage.ClaimName, ClaimName(b.cluster)),
	}})
}

func storageOf(c *rayv1.RayCluster) *rayv1.GCSStorage {
	return orEmpty(c.Spec.GCSFaultToleranceOptions.Storage.DeepCopy())
}

// ClaimName returns the name that the operator's claim for embedded storage has, if there is one.
func ClaimName(c *rayv1.RayCluster) string { return c.Name + "-gcs-pvc" }

// StorageClaim returns the claim that the operator makes for embedded storage, or nil if it makes
// none. One that outlives its cluster has no owner.
func StorageClaim(c *rayv1.RayCluster) *corev1.PersistentVolumeClaim {
	if !rayspec.Embedded(&c.Spec) || storageOf(c).ClaimName != "" {
		return nil
	}
	storage := storageOf(c)
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: ChildMeta(c, ClaimName(c)),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: storage.AccessModes, StorageClassName: storage.StorageClassName,
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: *cmp.Or(storage.Size, new(resource.MustParse("1Gi")))},
			},
		},
	}
	if len(claim.Spec.AccessModes) == 0 {
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	if storage.DeletionPolicy == rayv1.StorageRetain {
		claim.OwnerReferences = nil
	}
	return claim
}
