package create

import (
	"github.com/spf13/pflag"
)

// JobFlags binds the flags that `job submit` has for its cluster. c must come from New.
func (c *Cluster) JobFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.RayVersion, "ray-version", "",
		"version of Ray (default: the tag of --image if that is one of Ray's own, else "+DefaultRayVersion+")")
	flags.StringVar(&c.Image, "image", "", "image of every Ray container (default: "+repository+" at --ray-version)")
	c.Head.sizeFlags(flags, "head", "the head")
	c.Groups[0].sizeFlags(flags, "worker", "each worker")
	flags.Int32Var(&c.Groups[0].Replicas, "worker-replicas", 1, "number of worker replicas")
}

// ClusterFlags binds the flags of `create cluster`. c must come from New.
func (c *Cluster) ClusterFlags(flags *pflag.FlagSet) {
	c.JobFlags(flags)
	c.Head.detailFlags(flags, "head", "the head")
	c.Groups[0].detailFlags(flags)
	flags.StringVar(&c.Autoscaler, "autoscaler", "", "turn on autoscaling: native for the operator's autoscaler, or v1 or v2 for Ray's")
	c.settingFlags(flags)
	flags.Var((*pairs)(&c.Labels), "labels", "labels of the RayCluster, as `KEY=VALUE,...`")
	flags.Var((*pairs)(&c.Annotations), "annotations", "annotations of the RayCluster, as `KEY=VALUE,...`")
}

// GroupFlags binds the flags of `create workergroup`. c must come from New.
func (c *Cluster) GroupFlags(flags *pflag.FlagSet) {
	g := &c.Groups[0]
	g.Min, g.Max = new(int32(1)), new(int32(10))
	flags.StringVar(&c.RayVersion, "ray-version", "", "run "+repository+" at this version, in place of the head's image")
	flags.StringVar(&c.Image, "image", "", "image of the workers (default: the head's)")
	g.sizeFlags(flags, "worker", "each worker")
	g.detailFlags(flags)
	flags.Int32Var(&g.Replicas, "worker-replicas", 1, "number of replicas")
	flags.Int32Var(g.Min, "worker-min-replicas", *g.Min, "fewest replicas that the group may have")
	flags.Int32Var(g.Max, "worker-max-replicas", *g.Max, "most replicas that the group may have")
}

func (n *Node) sizeFlags(flags *pflag.FlagSet, prefix, whom string) {
	flags.StringVar(&n.CPU, prefix+"-cpu", n.CPU, "CPUs of "+whom)
	flags.StringVar(&n.Memory, prefix+"-memory", n.Memory, "memory of "+whom)
	flags.StringVar(&n.GPU, prefix+"-gpu", n.GPU, "GPUs ("+resourceGPU+") of "+whom)
	flags.Var((*pairs)(&n.NodeSelectors), prefix+"-node-selectors", "labels that the node of "+whom+" must have, as `KEY=VALUE,...`")
}

func (n *Node) detailFlags(flags *pflag.FlagSet, prefix, whom string) {
	flags.StringVar(&n.EphemeralStorage, prefix+"-ephemeral-storage", "", "ephemeral storage of "+whom)
	flags.Var((*pairs)(&n.Params), prefix+"-ray-start-params", "options of 'ray start' on "+whom+", as `NAME=VALUE,...`")
}

func (g *Group) detailFlags(flags *pflag.FlagSet) {
	g.Node.detailFlags(flags, "worker", "each worker")
	flags.StringVar(&g.TPU, "worker-tpu", g.TPU, "TPU chips (google.com/tpu) of each worker")
	flags.Int32Var(&g.Hosts, "num-of-hosts", g.Hosts, "Pods in each worker replica")
}
