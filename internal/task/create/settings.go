package create

import (
	"maps"
	"strings"

	"github.com/spf13/pflag"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
)

// settings are the annotations that have a flag, and a key in the file, of their own name.
var settings = []struct{ key, usage string }{
	{rayv1.AnnotationGracefulExit, "whether a deleted worker finishes its work first: `true|false`"},
	{rayv1.AnnotationUpdate, "how an edit reaches running Pods: `rolling|manual`"},
	{rayv1.AnnotationMaxSurge, "extra replicas of a group during a rollout, as a `number` or a percentage"},
	{rayv1.AnnotationMaxUnavailable, "missing replicas of a group during a rollout, as a `number` or a percentage"},
	{rayv1.AnnotationDrainTimeout, "how long a Pod that has to go may finish its work, as a `duration`"},
	{rayv1.AnnotationProtect, "which Pods a PodDisruptionBudget covers: `busy|none`"},
	{rayv1.AnnotationIdleTimeout, "how long the cluster may have no work, as a `duration` or never"},
	{rayv1.AnnotationIdleAction, "what follows the idle timeout: `suspend|delete`"},
	{rayv1.AnnotationMaxJobs, "the `number` of RayJobs that may run on the cluster at a time, while the others queue"},
}

func settingName(key string) string { return strings.TrimPrefix(key, annotation.Prefix) }

// setting is where the value of one of settings goes.
type setting struct {
	cluster *Cluster
	key     string
}

func (s setting) Type() string   { return "string" }
func (s setting) String() string { return s.cluster.settings[s.key] }

func (s setting) Set(value string) error {
	s.cluster.settings[s.key] = value
	return nil
}

func (c *Cluster) settingFlags(flags *pflag.FlagSet) {
	for _, s := range settings {
		byDefault := strings.ToLower(strings.ReplaceAll(annotation.Of(s.key).Default, "`", ""))
		flags.Var(setting{c, s.key}, settingName(s.key), s.usage+" (default: the operator's, normally "+byDefault+")")
	}
}

// chosen returns the annotations that come from a choice of their own, and not from Annotations.
func (c *Cluster) chosen() map[string]string {
	chosen := maps.Clone(c.settings)
	if c.Autoscaler == rayv1.AutoscalerNative {
		chosen[rayv1.AnnotationAutoscaler] = rayv1.AutoscalerNative
	}
	return chosen
}

func (c *Cluster) annotations() map[string]string {
	all := c.chosen()
	maps.Copy(all, c.Annotations)
	return all
}
