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
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

var accessModes = []corev1.PersistentVolumeAccessMode{
	corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadWriteMany, corev1.ReadOnlyMany,
}

// FaultTolerance returns the reasons not to act on a cluster's settings for its GCS's state, whatever
// else is wrong with it.
func FaultTolerance(c *rayv1.RayCluster) field.ErrorList {
	return bounded(faultToleranceErrors(&c.Spec, c.Annotations, field.NewPath("spec")))
}

// faultToleranceErrors never quotes a credential or an address, which may hold one.
func faultToleranceErrors(spec *rayv1.RayClusterSpec, annotations map[string]string, root *field.Path) errorList {
	head := group{Group: desired.HeadGroup(spec, annotations), path: root.Child("headGroupSpec")}
	options, at := spec.GCSFaultToleranceOptions, root.Child("gcsFaultToleranceOptions")
	var errs errorList
	if options == nil {
		for i, variable := range head.Container.Env {
			if variable.Name == desired.EnvRedisAddress && rayspec.FaultTolerant(spec, annotations) {
				errs.add(redisAddress(variable.Value, head.variablePath(i)))
			}
		}
		return errs
	}
	errs = supersededErrors(spec, annotations, head)
	if rayspec.Embedded(spec) {
		return slices.Concat(errs, embeddedOptions(options, at), head.storageClashes())
	}
	if options.Storage != nil {
		errs.forbid(at.Child("storage"), "only the backend rocksdb has a volume; set backend, or remove storage")
	}
	return slices.Concat(errs, redisAddress(options.RedisAddress, at.Child("redisAddress")),
		redisCredential(options.RedisUsername, at.Child("redisUsername")),
		redisCredential(options.RedisPassword, at.Child("redisPassword")))
}

// supersededErrors refuses the older settings that gcsFaultToleranceOptions takes the place of.
func supersededErrors(spec *rayv1.RayClusterSpec, annotations map[string]string, head group) (errs errorList) {
	const replaced = "gcsFaultToleranceOptions takes the place of "
	for _, key := range []string{rayv1.AnnotationFaultTolerance, rayv1.AnnotationStorageNamespace} {
		if _, set := annotations[key]; set {
			errs.forbid(annotation.Path(key), replaced+"this annotation; remove one of the two")
		}
	}
	for _, name := range []string{desired.ParamRedisUsername, desired.ParamRedisPassword} {
		if _, set := head.Params[name]; set {
			errs.forbid(head.path.Child("rayStartParams", name), replaced+"this option; remove it")
		}
	}
	reserved := []string{desired.EnvRedisAddress, desired.EnvRedisUsername, desired.EnvRedisPassword}
	if rayspec.Embedded(spec) {
		reserved = append(reserved, desired.EnvStorage, desired.EnvStoragePath)
	}
	for i, variable := range head.Container.Env {
		if slices.Contains(reserved, variable.Name) {
			errs.forbid(head.variablePath(i), replaced+variable.Name+"; remove the variable")
		}
	}
	return errs
}

// redisAddress follows get_address in ray/_private/services.py.
func redisAddress(address string, at *field.Path) errorList {
	refuse := func(problem string) errorList {
		return errorList{field.Invalid(at, omitted, problem)}
	}
	if strings.Contains(address, "@") {
		return refuse("Ray reads no credentials from the address; give them in gcsFaultToleranceOptions.redisUsername and redisPassword")
	}
	if address == "" || strings.Contains(address, "$(") {
		return nil
	}
	address, _, _ = strings.Cut(address, ",")
	if scheme, rest, found := strings.Cut(address, "://"); found {
		if scheme != "redis" && scheme != "rediss" {
			return refuse("Ray knows only the schemes redis:// and, for TLS, rediss://; use one of them")
		}
		address = rest
	}
	colon := strings.LastIndexByte(address, ':')
	if port, err := strconv.ParseUint(strings.TrimSpace(address[colon+1:]), 10, 16); colon < 1 || err != nil || port == 0 {
		return refuse("must be a host and a port, such as redis:6379")
	}
	return nil
}

func redisCredential(credential *rayv1.RedisCredential, at *field.Path) errorList {
	if credential != nil && credential.Value != "" && credential.ValueFrom != nil {
		return errorList{field.Forbidden(at, "has both value and valueFrom; remove one")}
	}
	return nil
}

func embeddedOptions(options *rayv1.GCSFaultToleranceOptions, at *field.Path) errorList {
	errs := forbidSet(at, "is for Redis, and the backend is rocksdb; remove it", map[string]bool{
		"redisAddress":             options.RedisAddress != "",
		"externalStorageNamespace": options.ExternalStorageNamespace != "",
		"redisUsername":            options.RedisUsername != nil,
		"redisPassword":            options.RedisPassword != nil,
	})
	storage := options.Storage
	at = at.Child("storage")
	if storage == nil {
		return errs
	}
	if storage.ClaimName != "" {
		errs.add(forbidSet(at, "describes a new claim, and claimName names one that exists; remove one of the two", map[string]bool{
			"size":             storage.Size != nil,
			"storageClassName": storage.StorageClassName != nil,
			"accessModes":      len(storage.AccessModes) > 0,
		}))
		if len(validation.IsDNS1123Subdomain(storage.ClaimName)) > 0 {
			errs.invalid(at.Child("claimName"), storage.ClaimName,
				"must be the name of a PersistentVolumeClaim in this namespace")
		}
	}
	if storage.Size != nil && storage.Size.Sign() <= 0 {
		errs.invalid(at.Child("size"), storage.Size.String(), "must be above 0, such as 1Gi")
	}
	for i, mode := range storage.AccessModes {
		if !slices.Contains(accessModes, mode) {
			errs = append(errs, field.NotSupported(at.Child("accessModes").Index(i), string(mode), accessModes))
		}
	}
	if path.IsAbs(storage.SubPath) || slices.Contains(strings.Split(storage.SubPath, "/"), "..") {
		errs.invalid(at.Child("subPath"), storage.SubPath,
			"must be a folder inside the volume; remove a leading / and any ..")
	}
	return errs
}

func forbidSet(at *field.Path, why string, set map[string]bool) (errs errorList) {
	for _, name := range setFields(set) {
		errs.forbid(at.Child(name), why)
	}
	return errs
}

func (g group) storageClashes() errorList {
	const why = "the backend rocksdb mounts the volume " + desired.StorageVolume + " at " + desired.StoragePath +
		"; remove this, and name a claim of your own in gcsFaultToleranceOptions.storage.claimName"
	var errs errorList
	pod := g.podPath()
	for i, volume := range g.Template.Spec.Volumes {
		if volume.Name == desired.StorageVolume {
			errs.forbid(pod.Child("volumes").Index(i), why)
		}
	}
	for i, mount := range g.Container.VolumeMounts {
		if mount.Name == desired.StorageVolume || path.Clean(mount.MountPath) == desired.StoragePath {
			errs.forbid(pod.Child("containers").Index(0).Child("volumeMounts").Index(i), why)
		}
	}
	return errs
}

func (n *notes) onFaultTolerance(c *rayv1.RayCluster, head group, root *field.Path) {
	options, at := c.Spec.GCSFaultToleranceOptions, root.Child("gcsFaultToleranceOptions")
	if _, valid := rayspec.DeletionTimeout(c.Annotations); !valid {
		n.add(annotation.Path(rayv1.AnnotationDeletionTimeout),
			"is not a whole number of seconds above 0, so 300 applies; correct it")
	}
	address := envIndex(head.Container.Env, desired.EnvRedisAddress)
	switch {
	case rayspec.Embedded(&c.Spec):
		if startcmd.Before(c.Spec.RayVersion, 55) {
			n.add(at.Child("backend"),
				"this version of Ray has no rocksdb backend, so its GCS will not start; use a newer Ray, or Redis")
		}
		if s := options.Storage; s != nil && s.ClaimName != "" && s.DeletionPolicy == rayv1.StorageDeleteWithCluster {
			n.add(at.Child("storage", "deletionPolicy"),
				"the claim in claimName is yours, and is never deleted; remove the policy")
		}
	case !rayspec.UsesRedis(c):
		if address >= 0 {
			n.add(head.variablePath(address),
				"fault tolerance is off, so the cluster gets no storage namespace of its own and "+
					"its keys are never removed; move the address to gcsFaultToleranceOptions.redisAddress")
		}
	case address >= 0 || len(head.Container.EnvFrom) > 0:
		// The head has the address, or may have it.
	case options == nil:
		n.add(annotation.Path(rayv1.AnnotationFaultTolerance),
			"the head has no "+desired.EnvRedisAddress+", so its state is lost with it; set that variable")
	case options.RedisAddress == "":
		n.add(at.Child("redisAddress"), "is not set, so the head's state is lost with it; give Redis's host:port")
	}
}
