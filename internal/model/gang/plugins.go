package gang

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

const (
	pluginsScheduler  = "scheduler-plugins-scheduler"
	labelPluginsGroup = "scheduling.x-k8s.io/pod-group"
)

// PluginsKind is the PodGroup of the coscheduling plugin.
var PluginsKind = schema.GroupVersionKind{Group: "scheduling.x-k8s.io", Version: "v1alpha1", Kind: "PodGroup"}

func pluginsGroup(c *rayv1.RayCluster, s size) desired.Partial {
	group := desired.NewPartial(PluginsKind, desired.ChildMeta(c, c.Name), s.spec())
	group.Optional = []string{"minResources"}
	return group
}
