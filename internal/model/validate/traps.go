package validate

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// minHeadMemory is about what an idle head of Ray 2.54 uses.
const minHeadMemory = 1 << 30

// Traps predicts what will go wrong once the Pods of a valid spec are created. The operator has no
// use for predictions, since it reports what does happen.
func Traps(spec *rayv1.RayClusterSpec, path *field.Path) []Note {
	c := newClusterCheck(asCluster(spec, nil), place{path, &findings{}})
	c.warnVersions()
	if limit := c.head.Container.Resources.Limits.Memory(); limit.Value() >= 1<<20 && limit.Value() < minHeadMemory {
		c.head.container().field("resources", "limits", "memory").warn(
			"an idle head of recent Ray uses about 1Gi, so it may be killed; give it 2Gi or more")
	}
	// A template may mount the volumes that the operator adds.
	options := desired.Options{SpecHash: "unused"}
	c.head.warnPod(desired.HeadPod(c.RayCluster, options).Spec.Volumes)
	for _, g := range c.groups[1:] {
		g.warnPod(desired.WorkerPod(c.RayCluster, g.worker, options).Spec.Volumes)
		// The CRD's default for maxReplicas is far above MaxPods.
		if high := rayspec.MaxReplicas(g.worker); high > 0 && high <= MaxPods &&
			rayspec.Replicas(g.worker) == 0 && !rayspec.Autoscaled(spec) && !ptr.Deref(g.worker.Suspend, false) {
			g.field("replicas").warn(
				"the group has no workers, and nothing scales it to maxReplicas; set replicas, or enableInTreeAutoscaling: true")
		}
	}
	return c.notes
}

// JobTraps returns the Traps of a job's own cluster.
func JobTraps(spec *rayv1.RayJobSpec, path *field.Path) []Note {
	if !ownsCluster(spec) {
		return nil
	}
	return Traps(spec.RayClusterSpec, path.Child("rayClusterSpec"))
}

func (c clusterCheck) warnVersions() {
	head := ImageVersion(c.head.Container.Image)
	declared, declaredErr := version.ParseGeneric(c.Spec.RayVersion)
	actual, actualErr := version.ParseGeneric(head)
	if declaredErr == nil && actualErr == nil && (declared.Major() != actual.Major() || declared.Minor() != actual.Minor()) {
		c.field("rayVersion").warnf(
			"is %s, but the head's image has Ray %s, so the probes and features chosen may not fit; make them equal", declared, actual)
	}
	for _, g := range c.groups {
		at, image := g.container().field("image"), g.Container.Image
		if own := ImageVersion(image); own != "" && head != "" && own != head {
			at.warnf("has Ray %s, and cannot join a head that has %s; use one version in every group", own, head)
		}
		_, tag, tagged := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		moves := !tagged || strings.HasPrefix(tag, "latest") || strings.HasPrefix(tag, "nightly")
		if moves && image != "" && !strings.Contains(image, "@") {
			at.warn("has no fixed tag, so a Pod that starts later may get another Ray and fail to join; name a version")
		}
	}
}

const podRefused = "Kubernetes will refuse the Pod, since "

// warnPod notes the usual reasons for Kubernetes to refuse a Pod whose template the CRD admits.
func (g group) warnPod(volumes []corev1.Volume) {
	names := map[string]bool{}
	for c, at := range g.containers {
		if len(validation.IsDNS1123Label(c.Name)) > 0 {
			at.field("name").warn(
				podRefused + "this is no container's name; use at most 63 lower-case letters, digits and '-'")
		} else if names[c.Name] {
			at.field("name").warn(podRefused + "another container has this name; choose a different one")
		}
		names[c.Name] = true
		if c.Image == "" {
			at.field("image").warn(podRefused + "the container has no image; name one")
		}
		for i, mount := range c.VolumeMounts {
			if volumeIndex(volumes, mount.Name) < 0 {
				at.item("volumeMounts", i).field("name").warnf(
					podRefused+"it has no volume %q; add that to volumes", shortened(mount.Name))
			}
		}
		warnRequirements(&c.Resources, at.field("resources"))
	}
}

func warnRequirements(resources *corev1.ResourceRequirements, at place) {
	for _, name := range keys(resources.Requests) {
		request := resources.Requests[name]
		limit, limited := resources.Limits[name]
		extended := strings.Contains(string(name), "/") && !strings.Contains(string(name), "kubernetes.io/")
		if extended && (!limited || request.Cmp(limit) != 0) {
			at.field("requests").key(string(name)).warn(
				podRefused + "this resource needs a limit equal to its request; set the same under limits")
		} else if limited && request.Cmp(limit) > 0 {
			at.field("requests").key(string(name)).warnf(
				podRefused+"%s is above the limit of %s; lower it or raise the limit", &request, &limit)
		}
	}
	warnTinyMemory(resources.Limits, at.field("limits"))
	warnTinyMemory(resources.Requests, at.field("requests"))
	if _, set := resources.Limits["gpu"]; set {
		at.field("limits").key("gpu").warn(
			podRefused + "it knows no such resource; write nvidia.com/gpu, or your vendor's name")
	}
}

func warnTinyMemory(list corev1.ResourceList, path place) {
	if bytes := list.Memory().Value(); bytes > 0 && bytes < 1<<20 {
		path.key("memory").warn(
			"is less than 1Mi, since a bare number counts bytes and m means thousandths; write Mi or Gi")
	}
}
