package validate

import (
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// FaultTolerance returns the reasons not to act on a cluster's settings for its GCS's state, whatever
// else is wrong with it.
func FaultTolerance(cluster *rayv1.RayCluster) field.ErrorList {
	c := newClusterCheck(cluster, newSpec())
	c.checkFaultTolerance()
	return c.errors()
}

// checkFaultTolerance never quotes a credential or an address, which may hold one.
func (c clusterCheck) checkFaultTolerance() {
	options, at := c.Spec.GCSFaultToleranceOptions, c.field("gcsFaultToleranceOptions")
	if options == nil {
		for i, variable := range c.head.Container.Env {
			if variable.Name == desired.EnvRedisAddress && rayspec.FaultTolerant(&c.Spec, c.Annotations) {
				checkRedisAddress(variable.Value, c.head.variable(i))
			}
		}
		return
	}
	c.checkSuperseded()
	if rayspec.Embedded(&c.Spec) {
		checkEmbedded(options, at)
		c.head.checkStorageClashes()
		return
	}
	if options.Storage != nil {
		at.field("storage").forbid("only the backend rocksdb has a volume; set backend, or remove storage")
	}
	checkRedisAddress(options.RedisAddress, at.field("redisAddress"))
	checkRedisCredential(options.RedisUsername, at.field("redisUsername"))
	checkRedisCredential(options.RedisPassword, at.field("redisPassword"))
}

// checkSuperseded refuses the older settings that gcsFaultToleranceOptions takes the place of.
func (c clusterCheck) checkSuperseded() {
	const replaced = "gcsFaultToleranceOptions takes the place of "
	for _, key := range []string{rayv1.AnnotationFaultTolerance, rayv1.AnnotationStorageNamespace} {
		if _, set := c.Annotations[key]; set {
			c.annotation(key).forbid(replaced + "this annotation; remove one of the two")
		}
	}
	for _, name := range []string{desired.ParamRedisUsername, desired.ParamRedisPassword} {
		if _, set := c.head.Params[name]; set {
			c.head.param(name).forbid(replaced + "this option; remove it")
		}
	}
	reserved := []string{desired.EnvRedisAddress, desired.EnvRedisUsername, desired.EnvRedisPassword}
	if rayspec.Embedded(&c.Spec) {
		reserved = append(reserved, desired.EnvStorage, desired.EnvStoragePath)
	}
	for i, variable := range c.head.Container.Env {
		if slices.Contains(reserved, variable.Name) {
			c.head.variable(i).forbid(replaced + variable.Name + "; remove the variable")
		}
	}
}

// checkRedisAddress follows get_address in ray/_private/services.py.
func checkRedisAddress(address string, at place) {
	if strings.Contains(address, "@") {
		at.invalid(omitted,
			"Ray reads no credentials from the address; give them in gcsFaultToleranceOptions.redisUsername and redisPassword")
		return
	}
	if address == "" || strings.Contains(address, "$(") {
		return
	}
	address, _, _ = strings.Cut(address, ",")
	if scheme, rest, found := strings.Cut(address, "://"); found {
		if scheme != "redis" && scheme != "rediss" {
			at.invalid(omitted, "Ray knows only the schemes redis:// and, for TLS, rediss://; use one of them")
			return
		}
		address = rest
	}
	colon := strings.LastIndexByte(address, ':')
	if port, err := strconv.ParseUint(strings.TrimSpace(address[colon+1:]), 10, 16); colon < 1 || err != nil || port == 0 {
		at.invalid(omitted, "must be a host and a port, such as redis:6379")
	}
}

func checkRedisCredential(credential *rayv1.RedisCredential, at place) {
	if credential != nil && credential.Value != "" && credential.ValueFrom != nil {
		at.forbid("has both value and valueFrom; remove one")
	}
}

func checkEmbedded(options *rayv1.GCSFaultToleranceOptions, at place) {
	forRedis := map[string]bool{
		"redisAddress":             options.RedisAddress != "",
		"externalStorageNamespace": options.ExternalStorageNamespace != "",
		"redisUsername":            options.RedisUsername != nil,
		"redisPassword":            options.RedisPassword != nil,
	}
	for _, name := range setFields(forRedis) {
		at.field(name).forbid("is for Redis, and the backend is rocksdb; remove it")
	}
	storage := options.Storage
	at = at.field("storage")
	if storage == nil {
		return
	}
	if storage.ClaimName != "" {
		forNewClaim := map[string]bool{
			"size":             storage.Size != nil,
			"storageClassName": storage.StorageClassName != nil,
			"accessModes":      len(storage.AccessModes) > 0,
		}
		for _, name := range setFields(forNewClaim) {
			at.field(name).forbid("describes a new claim, and claimName names one that exists; remove one of the two")
		}
		if len(validation.IsDNS1123Subdomain(storage.ClaimName)) > 0 {
			at.field("claimName").invalid(storage.ClaimName,
				"must be the name of a PersistentVolumeClaim in this namespace")
		}
	}
	if storage.Size != nil && storage.Size.Sign() <= 0 {
		at.field("size").invalid(storage.Size.String(), "must be above 0, such as 1Gi")
	}
	for i, mode := range storage.AccessModes {
		checkChoice(at.item("accessModes", i), mode,
			corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadWriteMany, corev1.ReadOnlyMany)
	}
	if path.IsAbs(storage.SubPath) || slices.Contains(strings.Split(storage.SubPath, "/"), "..") {
		at.field("subPath").invalid(storage.SubPath,
			"must be a folder inside the volume; remove a leading / and any ..")
	}
}

func (g group) checkStorageClashes() {
	const why = "the backend rocksdb mounts the volume " + desired.StorageVolume + " at " + desired.StoragePath +
		"; remove this, and name a claim of your own in gcsFaultToleranceOptions.storage.claimName"
	for i, volume := range g.Template.Spec.Volumes {
		if volume.Name == desired.StorageVolume {
			g.pod().item("volumes", i).forbid(why)
		}
	}
	for i, mount := range g.Container.VolumeMounts {
		if mount.Name == desired.StorageVolume || path.Clean(mount.MountPath) == desired.StoragePath {
			g.container().item("volumeMounts", i).forbid(why)
		}
	}
}

func (c clusterCheck) warnFaultTolerance() {
	options, at := c.Spec.GCSFaultToleranceOptions, c.field("gcsFaultToleranceOptions")
	if _, valid := rayspec.DeletionTimeout(c.Annotations); !valid {
		c.annotation(rayv1.AnnotationDeletionTimeout).warn(
			"is not a whole number of seconds above 0, so 300 applies; correct it")
	}
	address := envIndex(c.head.Container.Env, desired.EnvRedisAddress)
	switch {
	case rayspec.Embedded(&c.Spec):
		if startcmd.Before(c.Spec.RayVersion, 55) {
			at.field("backend").warn(
				"this version of Ray has no rocksdb backend, so its GCS will not start; use a newer Ray, or Redis")
		}
		if s := options.Storage; s != nil && s.ClaimName != "" && s.DeletionPolicy == rayv1.StorageDeleteWithCluster {
			at.field("storage", "deletionPolicy").warn(
				"the claim in claimName is yours, and is never deleted; remove the policy")
		}
	case !rayspec.UsesRedis(c.RayCluster):
		if address >= 0 {
			c.head.variable(address).warn(
				"fault tolerance is off, so the cluster gets no storage namespace of its own and " +
					"its keys are never removed; move the address to gcsFaultToleranceOptions.redisAddress")
		}
	case address >= 0 || len(c.head.Container.EnvFrom) > 0:
		// The head has the address, or may have it.
	case options == nil:
		c.annotation(rayv1.AnnotationFaultTolerance).warn(
			"the head has no " + desired.EnvRedisAddress + ", so its state is lost with it; set that variable")
	case options.RedisAddress == "":
		at.field("redisAddress").warn("is not set, so the head's state is lost with it; give Redis's host:port")
	}
}
