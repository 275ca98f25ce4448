package scale

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Scale is a new size for a group. A nil number stays as it is.
type Scale struct {
	// Group may be empty for a cluster with one group.
	Group              string
	Replicas, Min, Max *int32
}

// Check finds the mistakes that can be found without the cluster.
func (s Scale) Check() error {
	if s.Replicas == nil && s.Min == nil && s.Max == nil {
		return errors.New("nothing to change: pass --replicas, --min-replicas or --max-replicas")
	}
	return errors.Join(notNegative("--replicas", s.Replicas), notNegative("--min-replicas", s.Min), notNegative("--max-replicas", s.Max))
}

func notNegative(flag string, n *int32) error {
	if n != nil && *n < 0 {
		return fmt.Errorf("%s %d: must be 0 or more", flag, *n)
	}
	return nil
}

// Plan sets the new size in the cluster, and returns the edit. Pass it to Apply.
func (s Scale) Plan(cluster *rayv1.RayCluster) (Edit, error) {
	index, err := s.find(cluster)
	if err != nil {
		return Edit{}, err
	}
	g := &cluster.Spec.WorkerGroupSpecs[index]
	was := ptr.Deref(g.Replicas, 0)
	low, high := ptr.Deref(s.Min, rayspec.MinReplicas(g)), ptr.Deref(s.Max, rayspec.MaxReplicas(g))
	if err := s.checkBounds(g.GroupName, low, high); err != nil {
		return Edit{}, err
	}

	var edit Edit
	set := func(name string, field **int32, value *int32) {
		if old := ptr.Deref(*field, 0); value != nil && (*field == nil || old != *value) {
			edit.Changes = append(edit.Changes, apiclient.Change{Path: fmt.Sprintf("%s/%d/%s", groupsPath, index, name), Value: *value})
			edit.Summary = append(edit.Summary, fmt.Sprintf("%s from %d to %d", name, old, *value))
			*field = value
		}
	}
	replicas, autoscaled := s.Replicas, rayspec.Autoscaled(&cluster.Spec)
	// An autoscaler brings replicas within new bounds itself, and knows which workers are idle.
	if replicas == nil && !autoscaled {
		replicas = new(min(max(was, low), high))
	}
	set("replicas", &g.Replicas, replicas)
	set("minReplicas", &g.MinReplicas, s.Min)
	set("maxReplicas", &g.MaxReplicas, s.Max)

	if autoscaled && s.Replicas != nil && low != high {
		if conflict := autoscalerConflict(was, *s.Replicas, low, high); conflict != "" {
			edit.warn("an autoscaler owns the replicas of group %q, and %s", g.GroupName, conflict)
		}
	}
	if ptr.Deref(g.Suspend, false) {
		edit.warn("group %q is suspended: no Pod starts until its suspend is false", g.GroupName)
	}
	return edit, nil
}

func (s Scale) find(cluster *rayv1.RayCluster) (int, error) {
	var names []string
	for _, group := range cluster.Spec.WorkerGroupSpecs {
		names = append(names, group.GroupName)
	}
	choices := strings.Join(names, ", ")
	switch index := slices.Index(names, s.Group); {
	case len(names) == 0:
		return 0, fmt.Errorf("raycluster/%s has no worker group: add one with `create workergroup`", cluster.Name)
	case s.Group == "" && len(names) == 1:
		return 0, nil
	case s.Group == "":
		return 0, fmt.Errorf("raycluster/%s has several worker groups: pass --worker-group with one of %s", cluster.Name, choices)
	case index < 0:
		return 0, fmt.Errorf("--worker-group %q: raycluster/%s has no such group; use one of %s", s.Group, cluster.Name, choices)
	default:
		return index, nil
	}
}

func (s Scale) checkBounds(group string, low, high int32) error {
	above := func(flag string, n int32) error {
		return fmt.Errorf("%s %d is above the maximum of group %q, %d: lower it, or pass --max-replicas %[2]d", flag, n, group, high)
	}
	below := func(flag string, n int32) error {
		return fmt.Errorf("%s %d is below the minimum of group %q, %d: raise it, or pass --min-replicas %[2]d", flag, n, group, low)
	}
	switch {
	case low > high && s.Min != nil:
		return above("--min-replicas", low)
	case low > high && s.Max != nil:
		return below("--max-replicas", high)
	case s.Replicas != nil && *s.Replicas > high:
		return above("--replicas", *s.Replicas)
	case s.Replicas != nil && *s.Replicas < low:
		return below("--replicas", *s.Replicas)
	}
	return nil
}

// autoscalerConflict says how an autoscaler would undo a change of replicas, or returns "".
func autoscalerConflict(from, to, low, high int32) string {
	switch {
	case to < from && to < high:
		return fmt.Sprintf("it alone picks workers to remove: to shrink the group, pass --max-replicas %d", to)
	case to >= from && to > low:
		return fmt.Sprintf("removes the workers that stay idle: to keep them, pass --min-replicas %d", to)
	}
	return ""
}
