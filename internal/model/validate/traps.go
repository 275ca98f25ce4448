package validate

import (
	"slices"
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
	var n notes
	groups := groupsOf(spec, nil, path)
	n.onVersions(spec, groups, path)
	if limit := groups[0].Container.Resources.Limits.Memory(); limit.Value() >= 1<<20 && limit.Value() < minHeadMemory {
		n.add(groups[0].containerPath().Child("resources", "limits", "memory"),
			"an idle head of recent Ray uses about 1Gi, so it may be killed; give it 2Gi or more")
	}
	// A template may mount the volumes that the operator adds.
	cluster, options := &rayv1.RayCluster{Spec: *spec}, desired.Options{SpecHash: "unused"}
	n.onPod(groups[0], desired.HeadPod(cluster, options).Spec.Volumes)
	for _, g := range groups[1:] {
		n.onPod(g, desired.WorkerPod(cluster, g.worker, options).Spec.Volumes)
		// The CRD's default for maxReplicas is far above MaxPods.
		if high := rayspec.MaxReplicas(g.worker); high > 0 && high <= MaxPods &&
			rayspec.Replicas(g.worker) == 0 && !rayspec.Autoscaled(spec) && !ptr.Deref(g.worker.Suspend, false) {
			n.add(g.path.Child("replicas"),
				"the group has no workers, and nothing scales it to maxReplicas; set replicas, or enableInTreeAutoscaling: true")
		}
	}
	return n
}

// JobTraps returns the Traps of a job's own cluster.
func JobTraps(spec *rayv1.RayJobSpec, path *field.Path) []Note {
	if spec.RayClusterSpec == nil || len(spec.ClusterSelector) > 0 {
		return nil
	}
	return Traps(spec.RayClusterSpec, path.Child("rayClusterSpec"))
}

func (n *notes) onVersions(spec *rayv1.RayClusterSpec, groups []group, path *field.Path) {
	head := ImageVersion(groups[0].Container.Image)
	declared, declaredErr := version.ParseGeneric(spec.RayVersion)
	actual, actualErr := version.ParseGeneric(head)
	if declaredErr == nil && actualErr == nil && (declared.Major() != actual.Major() || declared.Minor() != actual.Minor()) {
		n.addf(path.Child("rayVersion"),
			"is %s, but the head's image has Ray %s, so the probes and features chosen may not fit; make them equal", declared, actual)
	}
	for _, g := range groups {
		at, image := g.containerPath().Child("image"), g.Container.Image
		if own := ImageVersion(image); own != "" && head != "" && own != head {
			n.addf(at, "has Ray %s, and cannot join a head that has %s; use one version in every group", own, head)
		}
		_, tag, tagged := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		moves := !tagged || strings.HasPrefix(tag, "latest") || strings.HasPrefix(tag, "nightly")
		if moves && image != "" && !strings.Contains(image, "@") {
			n.add(at, "has no fixed tag, so a Pod that starts later may get another Ray and fail to join; name a version")
		}
	}
}

const podRefused = "Kubernetes will refuse the Pod, since "

// onPod notes the usual reasons for Kubernetes to refuse a Pod whose template the CRD admits.
func (n *notes) onPod(g group, volumes []corev1.Volume) {
	pod, path := &g.Template.Spec, g.podPath()
	names := map[string]bool{}
	check := func(c *corev1.Container, at *field.Path) {
		if len(validation.IsDNS1123Label(c.Name)) > 0 {
			n.add(at.Child("name"),
				podRefused+"this is no container's name; use at most 63 lower-case letters, digits and '-'")
		} else if names[c.Name] {
			n.add(at.Child("name"), podRefused+"another container has this name; choose a different one")
		}
		names[c.Name] = true
		if c.Image == "" {
			n.add(at.Child("image"), podRefused+"the container has no image; name one")
		}
		for i, mount := range c.VolumeMounts {
			if !slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				n.addf(at.Child("volumeMounts").Index(i).Child("name"),
					podRefused+"it has no volume %q; add that to volumes", shortened(mount.Name))
			}
		}
		n.onRequirements(&c.Resources, at.Child("resources"))
	}
	for i := range pod.Containers {
		check(&pod.Containers[i], path.Child("containers").Index(i))
	}
	for i := range pod.InitContainers {
		check(&pod.InitContainers[i], path.Child("initContainers").Index(i))
	}
}

func (n *notes) onRequirements(resources *corev1.ResourceRequirements, at *field.Path) {
	for _, name := range keys(resources.Requests) {
		request := resources.Requests[name]
		limit, limited := resources.Limits[name]
		extended := strings.Contains(string(name), "/") && !strings.Contains(string(name), "kubernetes.io/")
		if extended && (!limited || request.Cmp(limit) != 0) {
			n.add(at.Child("requests").Key(string(name)),
				podRefused+"this resource needs a limit equal to its request; set the same under limits")
		} else if limited && request.Cmp(limit) > 0 {
			n.addf(at.Child("requests").Key(string(name)),
				podRefused+"%s is above the limit of %s; lower it or raise the limit", &request, &limit)
		}
	}
	n.onTinyMemory(resources.Limits, at.Child("limits"))
	n.onTinyMemory(resources.Requests, at.Child("requests"))
	if _, set := resources.Limits["gpu"]; set {
		n.add(at.Child("limits").Key("gpu"),
			podRefused+"it knows no such resource; write nvidia.com/gpu, or your vendor's name")
	}
}

func (n *notes) onTinyMemory(list corev1.ResourceList, path *field.Path) {
	if bytes := list.Memory().Value(); bytes > 0 && bytes < 1<<20 {
		n.add(path.Key("memory"),
			"is less than 1Mi, since a bare number counts bytes and m means thousandths; write Mi or Gi")
	}
}
