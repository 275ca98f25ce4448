package config

import (
	"slices"

	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// Install says which permissions an operator with these settings needs.
func (c *Config) Install() rbac.Install {
	install := rbac.Install{Namespaces: c.Namespaces, Own: c.LeaseNamespace}
	on := c.Pods.Gates.On
	gangs := func(feature rbac.Feature) bool { return slices.Contains(gang.Features(c.Pods), feature) }
	for feature, used := range map[rbac.Feature]bool{
		rbac.LeaderElection:   c.LeaderElection,
		rbac.HoldBack:         c.LeaderElection,
		rbac.Nodes:            len(c.Namespaces) == 0,
		rbac.Gateways:         on(featuregate.IncrementalUpgrade),
		rbac.EmbeddedStorage:  on(featuregate.EmbeddedStorage),
		rbac.MutualTLS:        on(featuregate.MutualTLS),
		rbac.NetworkPolicy:    on(featuregate.NetworkPolicy),
		rbac.RedisCleanup:     !c.Pods.NoRedisCleanup,
		rbac.Routes:           !c.Pods.IngressOnOpenShift,
		rbac.Proxy:            c.UseProxy,
		rbac.Volcano:          gangs(rbac.Volcano),
		rbac.SchedulerPlugins: gangs(rbac.SchedulerPlugins),
		rbac.Workloads:        gangs(rbac.Workloads),
	} {
		if !used {
			install.Off = append(install.Off, feature)
		}
	}
	for _, name := range c.UnusedFeatures {
		install.Off = append(install.Off, rbac.Feature(name))
	}
	slices.Sort(install.Off)
	return install
}
