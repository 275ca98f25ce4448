// Package gang turns a manifest into what a batch scheduler needs to start its Pods together:
// PodGroups, and marks on the Pods. It is pure.
package gang

import (
	"errors"
	"fmt"

	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// The schedulers. All but Kubernetes, which a feature gate turns on, are values of --batch-scheduler.
const (
	Volcano    = "volcano"
	YuniKorn   = "yunikorn"
	KAI        = "kai-scheduler"
	Plugins    = "scheduler-plugins"
	Kubernetes = string(featuregate.Workloads)
)

// Check returns an error if the settings name an unknown scheduler, or two. Naming none is no error.
func Check(o desired.Options) error {
	switch o.BatchScheduler {
	case "":
		return nil
	case Volcano, YuniKorn, KAI, Plugins:
	default:
		return fmt.Errorf("--batch-scheduler: %q is unknown; use %s, %s, %s or %s", o.BatchScheduler, Volcano, YuniKorn, KAI, Plugins)
	}
	if o.Gates.On(featuregate.Workloads) {
		return errors.New("--batch-scheduler and the feature gate KubernetesWAS each choose the scheduler of all Ray Pods; set only one")
	}
	return nil
}

// Scheduler returns the scheduler that the settings choose, or "".
func Scheduler(o desired.Options) string {
	if o.BatchScheduler == "" && o.Gates.On(featuregate.Workloads) {
		return Kubernetes
	}
	return o.BatchScheduler
}

// Features returns the members of rbac.OptIn that the chosen scheduler needs.
func Features(o desired.Options) []rbac.Feature {
	return map[string][]rbac.Feature{
		Volcano:    {rbac.Volcano},
		Plugins:    {rbac.SchedulerPlugins},
		Kubernetes: {rbac.Workloads},
	}[Scheduler(o)]
}

// LabelKAIQueue names a queue of the KAI scheduler. KAI needs nothing else: it reads the size of a gang from
// the RayCluster, and makes its own PodGroup.
const LabelKAIQueue = "kai.scheduler/queue"
