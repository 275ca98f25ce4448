package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/controller/rayjob"
	"github.com/raykeeper/raykeeper/internal/controller/rayservice"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/version"
)

// Settings are those of the operator that change what it does.
type Settings struct {
	Options            desired.Options
	DefaultAutoscaler  string
	DefaultAnnotations map[string]string
	Jobs               rayjob.Settings
	Services           rayservice.Settings
	// OpenShift means that the API server has Routes.
	OpenShift bool
}

// LoadSettings returns the settings of an operator with these flags and environment variables. It ignores
// this process's own environment, so that the result depends on its arguments alone.
func LoadSettings(c *config.Config, env map[string]string) (Settings, error) {
	unread := maps.Clone(env)
	_, err := c.Load(func(name string) string {
		delete(unread, name)
		return env[name]
	})
	if err != nil {
		return Settings{}, err
	}
	if len(unread) > 0 {
		names := strings.Join(slices.Sorted(maps.Keys(unread)), ", ")
		return Settings{}, fmt.Errorf("--operator-env: the operator does not read %s: check the spelling against docs/reference/flags.md",
			names)
	}
	c.Pods.Version = version.Current
	return Settings{
		Options: c.Pods, DefaultAutoscaler: c.DefaultAutoscaler, DefaultAnnotations: c.DefaultAnnotations,
		Jobs: c.Jobs, Services: c.Services,
	}, nil
}
