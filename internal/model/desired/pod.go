package desired

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

const (
	sharedMemoryVolume = "shared-mem"
	sharedMemoryPath   = "/dev/shm"
)

// podBuilder is the state that the steps of building one Pod share.
type podBuilder struct {
	cluster *rayv1.RayCluster
	group   Group
	options Options
	flags   startcmd.Flags
	pod     *corev1.Pod
}

// podSteps run in order. Those that change flags belong before setCommand.
var podSteps = []func(*podBuilder){
	(*podBuilder).setMetadata,
	(*podBuilder).setServiceAccount,
	(*podBuilder).addDefaults,
	(*podBuilder).addWaitForGCS,
	(*podBuilder).addHeadAddress,
	(*podBuilder).addEnv,
	(*podBuilder).addFaultTolerance,
	(*podBuilder).prepareAutoscaling,
	(*podBuilder).setPorts,
	(*podBuilder).addSharedMemory,
	(*podBuilder).addProbes,
	(*podBuilder).setCommand,
	(*podBuilder).addSidecar,
	(*podBuilder).addCollector,
	(*podBuilder).addToken,
	(*podBuilder).addTLS,
	(*podBuilder).addGracefulExit,
	(*podBuilder).addDefaultSidecars,
}

// HeadPod returns the cluster's head. It has a Name with FixedHeadName, and otherwise a
// GenerateName to which the caller adds five random characters.
func HeadPod(c *rayv1.RayCluster, o Options) *corev1.Pod {
	pod := build(c, headOf(c), o, podSteps...)
	if o.FixedHeadName {
		pod.Name = FixedHeadName(c)
	} else {
		pod.GenerateName = podPrefix(c.Name, rayv1.NodeTypeHead)
	}
	return pod
}

// WorkerPod returns a Pod of the group, without a name or the labels of its replica. Two groups
// may have the same GenerateName.
func WorkerPod(c *rayv1.RayCluster, g *rayv1.WorkerGroupSpec, o Options) *corev1.Pod {
	group := WorkerGroup(g, c.Annotations)
	group.Address = gcsAddress(c, headHost(c, o))
	pod := build(c, group, o, podSteps...)
	pod.GenerateName = podPrefix(c.Name+"-"+g.GroupName, rayv1.NodeTypeWorker)
	return pod
}

func build(c *rayv1.RayCluster, g Group, o Options, steps ...func(*podBuilder)) *corev1.Pod {
	b := &podBuilder{cluster: c, group: g, options: o, flags: g.Flags()}
	b.pod = &corev1.Pod{Spec: *g.Template.Spec.DeepCopy()}
	if len(b.pod.Spec.Containers) == 0 {
		b.pod.Spec.Containers = []corev1.Container{{}}
	}
	for _, step := range steps {
		step(b)
	}
	return b.pod
}

func (b *podBuilder) ray() *corev1.Container { return &b.pod.Spec.Containers[0] }

func (b *podBuilder) setMetadata() {
	ours := map[string]string{rayv1.AnnotationSpecHash: b.options.specHash(b.cluster), rayv1.AnnotationRayContainer: b.ray().Name}
	if restart := b.cluster.Annotations[rayv1.AnnotationRestart]; restart != "" {
		ours[rayv1.AnnotationRestart] = restart
	}
	if b.group.Overwrite {
		ours[rayv1.AnnotationOverwriteCommand] = "true"
	}
	if b.group.Head {
		ours[rayv1.AnnotationKubeRayVersion] = "raykeeper"
		ours[rayv1.AnnotationFaultTolerance] = strconv.FormatBool(rayspec.FaultTolerant(&b.cluster.Spec, b.cluster.Annotations))
	}
	b.pod.ObjectMeta = ownedMeta(b.cluster, "RayCluster", "")
	b.pod.Labels = b.group.podLabels(b.cluster)
	b.pod.Annotations = merged(b.group.Template.Annotations, ours)
	b.pod.Finalizers = slices.Clone(b.group.Template.Finalizers)
}

func (b *podBuilder) setServiceAccount() {
	if b.group.Head {
		b.pod.Spec.ServiceAccountName = HeadServiceAccountName(b.cluster)
	}
}

func (b *podBuilder) setPorts() {
	b.ray().Ports = b.group.containerPorts(b.ray().Ports, ServeProxy(b.cluster.Annotations))
}

// addSharedMemory makes room for Ray's object store: a container's own /dev/shm holds 64 MiB.
func (b *podBuilder) addSharedMemory() {
	ray := b.ray()
	_, elsewhere := b.flags["plasma-directory"]
	if elsewhere || mountAt(ray, sharedMemoryPath) != nil {
		return
	}
	dir := &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}
	for _, list := range []corev1.ResourceList{ray.Resources.Limits, ray.Resources.Requests} {
		if size, set := list[corev1.ResourceMemory]; set && dir.SizeLimit == nil {
			dir.SizeLimit = new(size.DeepCopy())
		}
	}
	at := corev1.VolumeMount{Name: sharedMemoryVolume, MountPath: sharedMemoryPath}
	mount(&b.pod.Spec, ray, at, corev1.VolumeSource{EmptyDir: dir})
}

func (b *podBuilder) setCommand() {
	ray := b.ray()
	variable := b.group.Variable(b.flags)
	if variable.Resources != "" {
		setValue(ray, startcmd.EnvResources, variable.Resources)
	}
	// The variable comes last, since Kubernetes expands $(NAME) only from earlier variables.
	ray.Env = slices.DeleteFunc(ray.Env, named(startcmd.EnvCommand))
	setValue(ray, startcmd.EnvCommand, variable.Command)
	if !b.group.KeepsCommand() {
		script, login := b.group.Script(b.flags)
		ray.Command, ray.Args = bash(login || b.options.LoginShell), []string{script}
	}
}
