package revision

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// restartField stands for the request of a restart among the fields that make a Pod outdated.
const restartField = "the annotation " + rayv1.AnnotationRestart

// Outdated is how a Pod differs from what the present spec would make.
type Outdated struct {
	// Fields holds the paths of the fields that have changed since it was made.
	Fields []string
	// Restart means that a restart was asked for since.
	Restart bool
	// Hosts is the numOfHosts that it was made under, or 0 for a head.
	Hosts int
}

// Comparison is a cluster's Pods held against its present spec.
type Comparison struct {
	// Outdated is by Pod name.
	Outdated map[string]Outdated
	// Running is the latest revision whose head is the one that runs. It is nil unless an edit has outdated the head.
	Running *Revision

	// unrecorded means that the history has nothing for some Pod, which then counts as up to date.
	unrecorded bool
	// used names the revisions that are still needed.
	used sets.Set[string]
}

// Compare is pure.
func Compare(c feature.Cluster, history History) Comparison {
	compared := Comparison{Outdated: map[string]Outdated{}, used: sets.New[string]()}
	// A large spec is costly to copy, and most passes need no copy.
	present := sync.OnceValue(func() *rayv1.RayClusterSpec { return desired.Recorded(c.RayCluster) })
	for group, pods := range c.Pods {
		byHash := map[string]Outdated{c.Options.SpecHash: {}}
		for _, pod := range pods {
			if raypod.Reserved(pod) {
				continue
			}
			hash := pod.Annotations[rayv1.AnnotationSpecHash]
			if _, known := byHash[hash]; !known {
				byHash[hash] = differences(compared.use(c, history, hash), present(), group)
			}
			outdated := byHash[hash]
			outdated.Restart = rayspec.AwaitsRestart(c.RayCluster, pod)
			if len(outdated.Fields) > 0 || outdated.Restart {
				compared.Outdated[pod.Name] = outdated
			}
		}
	}
	if head := c.Pods.Head(); head != nil && len(compared.Outdated[head.Name].Fields) > 0 {
		compared.findRunning(history, compared.use(c, history, head.Annotations[rayv1.AnnotationSpecHash]))
	}
	return compared
}

// use returns the revision that stands for a hash, or nil, and notes that it is needed.
func (compared *Comparison) use(c feature.Cluster, history History, hash string) *Revision {
	for _, name := range []string{desired.RevisionName(c.RayCluster, hash), desired.BaselineName(c.RayCluster)} {
		if revision := history[name]; revision != nil {
			compared.used.Insert(name)
			return revision
		}
	}
	compared.unrecorded = true
	return nil
}

func differences(made *Revision, present *rayv1.RayClusterSpec, group string) (outdated Outdated) {
	if made == nil {
		return outdated
	}
	outdated.Fields = desired.ChangedFields(made.Spec, present, group)
	if g := rayspec.Group(made.Spec, group); g != nil {
		outdated.Hosts = int(rayspec.Hosts(g))
	}
	return outdated
}

// findRunning prefers a later revision to the head's own, since workers may have been updated under that head.
func (compared *Comparison) findRunning(history History, ofHead *Revision) {
	var latest string
	for _, name := range slices.Sorted(maps.Keys(history)) {
		later := latest == "" || history[name].Generation > history[latest].Generation
		if later && len(desired.ChangedFields(history[name].Spec, ofHead.Spec, rayv1.HeadGroupName)) == 0 {
			latest = name
		}
	}
	compared.used.Insert(latest)
	compared.Running = history[latest]
}

// Due reports whether the Pod is to be replaced, and not only shown as outdated.
func (compared Comparison) Due(c *rayv1.RayCluster, pod *corev1.Pod) bool {
	outdated, is := compared.Outdated[pod.Name]
	return outdated.Restart || (is && rayspec.Rolling(c.Annotations))
}

// Causes returns, in order, all the fields that make a Pod outdated.
func (compared Comparison) Causes() []string {
	causes := sets.New[string]()
	for _, outdated := range compared.Outdated {
		for _, field := range outdated.Fields {
			causes.Insert("spec." + field)
		}
		if outdated.Restart {
			causes.Insert(restartField)
		}
	}
	return sets.List(causes)
}
