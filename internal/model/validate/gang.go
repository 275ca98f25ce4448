package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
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

func labelPath(key string) *field.Path { return field.NewPath("metadata", "labels").Key(key) }

// gangErrors returns what the operator's batch scheduler could not read.
func gangErrors(object *metav1.ObjectMeta, o desired.Options) errorList {
	switch gang.Scheduler(o) {
	case gang.Volcano:
		return topologyErrors(object.Labels)
	case gang.YuniKorn:
		return taskGroupErrors(object.Annotations[gang.AnnotationTaskGroups])
	}
	return nil
}

func topologyErrors(labels map[string]string) (errs errorList) {
	modes := []string{"hard", "soft"}
	if mode, set := labels[gang.LabelTopologyMode]; set && !slices.Contains(modes, mode) {
		errs = append(errs, field.NotSupported(labelPath(gang.LabelTopologyMode), mode, modes))
	}
	tier, set := labels[gang.LabelTopologyTier]
	if _, ok := annotation.ParseCount(tier); set && !ok {
		errs.invalid(labelPath(gang.LabelTopologyTier), tier, "must be the number of a tier, such as 1")
	}
	return errs
}

func taskGroupErrors(text string) (errs errorList) {
	if text == "" {
		return nil
	}
	if _, err := gang.TaskGroupNames(text); err != nil {
		errs.invalidf(annotation.Path(gang.AnnotationTaskGroups), omitted,
			"must be a JSON list of task groups (%s); correct it, or remove it to have one written", shortened(err.Error()))
	}
	return errs
}

// GangWarnings returns what a cluster asks of a batch scheduler in vain, under these settings.
func GangWarnings(c *rayv1.RayCluster, o desired.Options) []Note {
	var n notes
	scheduler := gang.Scheduler(o)
	// KAI reads the labels of a Pod's owner by itself, so it is enough that the template names it.
	if scheduler == "" && c.Spec.HeadGroupSpec.Template.Spec.SchedulerName == gang.KAI {
		scheduler = gang.KAI
	}
	for _, key := range keys(schedulerLabels) {
		if _, set := c.Labels[key]; set && !slices.Contains(schedulerLabels[key], scheduler) {
			n.addf(labelPath(key),
				"has no effect unless the operator runs with --batch-scheduler=%s; set that, or remove the label", schedulerLabels[key][0])
		}
	}
	if name, set := c.Labels[rayv1.LabelSchedulerName]; set && name != scheduler {
		n.add(labelPath(rayv1.LabelSchedulerName),
			"has no effect, since the operator's --batch-scheduler chooses the scheduler; set that, or remove the label")
	}
	if _, tier := c.Labels[gang.LabelTopologyTier]; tier && scheduler == gang.Volcano && c.Labels[gang.LabelTopologyMode] == "" {
		n.add(labelPath(gang.LabelTopologyTier),
			"has no effect without the label "+gang.LabelTopologyMode+"; set that to hard or soft")
	}
	n.onGangLabel(c, scheduler)
	if name := gang.SchedulerName(c, o); name != "" {
		for _, g := range groupsOf(&c.Spec, c.Annotations, field.NewPath("spec")) {
			if !slices.Contains([]string{"", corev1.DefaultSchedulerName, name}, g.Template.Spec.SchedulerName) {
				n.add(g.podPath().Child("schedulerName"), "the operator gives this cluster's Pods to "+name+"; remove it")
			}
		}
	}
	return n
}

func (n *notes) onGangLabel(c *rayv1.RayCluster, scheduler string) {
	value, set := c.Labels[rayv1.LabelGangScheduling]
	switch path := labelPath(rayv1.LabelGangScheduling); {
	case !set:
	case value == "false":
		switch scheduler {
		case gang.YuniKorn, gang.Plugins:
			n.add(path, "asks "+scheduler+" for a gang whatever its value; remove the label to have none")
		case gang.Volcano, gang.KAI:
			n.add(path, "has no effect, since "+scheduler+" makes a gang of every cluster; remove it")
		}
	case scheduler == "":
		n.add(path,
			"has no effect, so Pods are scheduled one by one; run the operator with --batch-scheduler, or remove the label")
	case scheduler == gang.Kubernetes && value != "true":
		n.add(path, `has no effect unless it is "true"; set that, or remove the label`)
	case scheduler == gang.Kubernetes && rayspec.Autoscaled(&c.Spec):
		n.add(path,
			"has no effect on an autoscaled cluster under the gate KubernetesWAS; turn autoscaling off, or remove the label")
	case scheduler == gang.YuniKorn && c.Labels[gang.LabelYuniKornApp] == "":
		n.add(path,
			"YuniKorn forms a gang from one application; add the label "+gang.LabelYuniKornApp+", with a value that no other cluster has")
	}
}

// JobGangWarnings is GangWarnings for a RayJob.
func JobGangWarnings(job *rayv1.RayJob, o desired.Options) []Note {
	c := &rayv1.RayCluster{ObjectMeta: job.ObjectMeta}
	if job.Spec.RayClusterSpec != nil && len(job.Spec.ClusterSelector) == 0 {
		c.Spec = *job.Spec.RayClusterSpec
	}
	return moved(GangWarnings(c, o), "rayClusterSpec")
}

// ServiceGangWarnings is GangWarnings for a RayService.
func ServiceGangWarnings(svc *rayv1.RayService, o desired.Options) []Note {
	return moved(GangWarnings(embeddedCluster(svc), o), "rayClusterConfig")
}
