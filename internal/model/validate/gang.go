package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

// schedulerLabels gives the schedulers that each label speaks to.
var schedulerLabels = map[string][]string{
	gang.LabelVolcanoQueue:   {gang.Volcano},
	gang.LabelTopologyMode:   {gang.Volcano},
	gang.LabelTopologyTier:   {gang.Volcano},
	rayv1.LabelPriorityClass: {gang.Volcano, gang.KAI},
	gang.LabelYuniKornApp:    {gang.YuniKorn},
	gang.LabelYuniKornQueue:  {gang.YuniKorn},
	gang.LabelKAIQueue:       {gang.KAI},
}

// checkGang refuses what the operator's batch scheduler could not read.
func checkGang(object *metav1.ObjectMeta, o desired.Options, spec place) {
	switch gang.Scheduler(o) {
	case gang.Volcano:
		if mode, set := object.Labels[gang.LabelTopologyMode]; set {
			checkChoice(spec.label(gang.LabelTopologyMode), mode, "hard", "soft")
		}
		tier, set := object.Labels[gang.LabelTopologyTier]
		if _, ok := annotation.ParseCount(tier); set && !ok {
			spec.label(gang.LabelTopologyTier).invalid(tier, "must be the number of a tier, such as 1")
		}
	case gang.YuniKorn:
		text := object.Annotations[gang.AnnotationTaskGroups]
		if _, err := gang.TaskGroupNames(text); text != "" && err != nil {
			spec.annotation(gang.AnnotationTaskGroups).invalidf(omitted,
				"must be a JSON list of task groups (%s); correct it, or remove it to have one written", shortened(err.Error()))
		}
	}
}

// GangWarnings returns what a cluster asks of a batch scheduler in vain, under these settings.
func GangWarnings(cluster *rayv1.RayCluster, o desired.Options) []Note {
	c := newClusterCheck(cluster, newSpec())
	scheduler := gang.Scheduler(o)
	// KAI reads the labels of a Pod's owner by itself, so it is enough that the template names it.
	if scheduler == "" && c.Spec.HeadGroupSpec.Template.Spec.SchedulerName == gang.KAI {
		scheduler = gang.KAI
	}
	for _, key := range keys(schedulerLabels) {
		if _, set := c.Labels[key]; set && !slices.Contains(schedulerLabels[key], scheduler) {
			c.label(key).warnf(
				"has no effect unless the operator runs with --batch-scheduler=%s; set that, or remove the label", schedulerLabels[key][0])
		}
	}
	if name, set := c.Labels[rayv1.LabelSchedulerName]; set && name != scheduler {
		c.label(rayv1.LabelSchedulerName).warn(
			"has no effect, since the operator's --batch-scheduler chooses the scheduler; set that, or remove the label")
	}
	if _, tier := c.Labels[gang.LabelTopologyTier]; tier && scheduler == gang.Volcano && c.Labels[gang.LabelTopologyMode] == "" {
		c.label(gang.LabelTopologyTier).warn(
			"has no effect without the label " + gang.LabelTopologyMode + "; set that to hard or soft")
	}
	c.warnGangLabel(scheduler)
	if name := gang.SchedulerName(cluster, o); name != "" {
		for _, g := range c.groups {
			if !slices.Contains([]string{"", corev1.DefaultSchedulerName, name}, g.Template.Spec.SchedulerName) {
				g.pod().field("schedulerName").warn("the operator gives this cluster's Pods to " + name + "; remove it")
			}
		}
	}
	return c.notes
}

func (c clusterCheck) warnGangLabel(scheduler string) {
	value, set := c.Labels[rayv1.LabelGangScheduling]
	switch path := c.label(rayv1.LabelGangScheduling); {
	case !set:
	case value == "false":
		switch scheduler {
		case gang.YuniKorn, gang.Plugins:
			path.warn("asks " + scheduler + " for a gang whatever its value; remove the label to have none")
		case gang.Volcano, gang.KAI:
			path.warn("has no effect, since " + scheduler + " makes a gang of every cluster; remove it")
		}
	case scheduler == "":
		path.warn(
			"has no effect, so Pods are scheduled one by one; run the operator with --batch-scheduler, or remove the label")
	case scheduler == gang.Kubernetes && value != "true":
		path.warn(`has no effect unless it is "true"; set that, or remove the label`)
	case scheduler == gang.Kubernetes && c.autoscaler != "":
		path.warn(
			"has no effect on an autoscaled cluster under the gate KubernetesWAS; turn autoscaling off, or remove the label")
	case scheduler == gang.YuniKorn && c.Labels[gang.LabelYuniKornApp] == "":
		path.warn(
			"YuniKorn forms a gang from one application; add the label " + gang.LabelYuniKornApp +
				", with a value that no other cluster has")
	}
}

// JobGangWarnings is GangWarnings for a RayJob.
func JobGangWarnings(job *rayv1.RayJob, o desired.Options) []Note {
	return moved(GangWarnings(ownCluster(job), o), "rayClusterSpec")
}

// ServiceGangWarnings is GangWarnings for a RayService.
func ServiceGangWarnings(svc *rayv1.RayService, o desired.Options) []Note {
	return moved(GangWarnings(embeddedCluster(svc), o), "rayClusterConfig")
}
