package preview

import (
	"github.com/spf13/pflag"

	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// Operator describes the operator whose decisions are predicted.
type Operator struct {
	config    config.Config
	env       map[string]string
	openShift bool
}

// AddFlags binds those of the operator's own flags that change a prediction, and a few about its surroundings.
func (o *Operator) AddFlags(flags *pflag.FlagSet) {
	o.config = config.Default()
	operators := pflag.NewFlagSet("operator", pflag.ContinueOnError)
	o.config.AddFlags(operators)
	for _, name := range []string{
		"batch-scheduler", "config", "default-annotations", "default-autoscaler", "feature-gates", "operator-pod-labels",
	} {
		flag := operators.Lookup(name)
		flag.Usage = "as on the operator: " + flag.Usage
		flags.AddFlag(flag)
	}
	flags.StringToStringVar(&o.env, "operator-env", nil, "the operator's environment variables, as NAME=VALUE")
	flags.StringVar(&o.config.Pods.Operator.Namespace, "operator-namespace", "raykeeper",
		"the operator's namespace, which a NetworkPolicy admits")
	flags.BoolVar(&o.openShift, "openshift", false, "the cluster has OpenShift's Routes")
}

// Settings returns what the parsed flags say.
func (o *Operator) Settings() (Settings, error) {
	settings, err := LoadSettings(&o.config, o.env)
	settings.OpenShift = o.openShift
	return settings, err
}
