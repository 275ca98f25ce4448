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
	on, gangs := c.Pods.Gates.On, gang.Features(c.Pods)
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
		rbac.LastCopyProxy:    c.UseProxy && c.ServerURL != "",
		rbac.Volcano:          slices.Contains(gangs, rbac.Volcano),
		rbac.SchedulerPlugins: slices.Contains(gangs, rbac.SchedulerPlugins),
		rbac.Workloads:        slices.Contains(gangs, rbac.Workloads),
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
