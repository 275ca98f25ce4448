package operator

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ReadEnvironment takes the settings that KubeRay takes as environment variables.
func (c *Config) ReadEnvironment(get func(string) string) error {
	var (
		errs     []error
		webhooks bool
	)
	for _, option := range []struct {
		name     string
		setting  *bool
		inverted bool
	}{
		{"ENABLE_INIT_CONTAINER_INJECTION", &c.Pods.NoInitContainer, true},
		{"ENABLE_PROBES_INJECTION", &c.Pods.NoProbes, true},
		{"ENABLE_LOGIN_SHELL", &c.Pods.LoginShell, false},
		{"ENABLE_DETERMINISTIC_HEAD_POD_NAME", &c.Pods.FixedHeadName, false},
		{"ENABLE_RAY_HEAD_CLUSTER_IP_SERVICE", &c.Pods.HeadClusterIP, false},
		{"DELETE_RAYJOB_CR_AFTER_JOB_FINISHES", &c.Jobs.DeleteJobs, false},
		{"ENABLE_ZERO_DOWNTIME", &c.Services.NoUpgrades, true},
		{"ENABLE_GCS_FT_REDIS_CLEANUP", &c.Pods.NoRedisCleanup, true},
		{"ENABLE_RANDOM_POD_DELETE", &c.Pods.RandomPodDelete, false},
		{"USE_INGRESS_ON_OPENSHIFT", &c.Pods.IngressOnOpenShift, false},
		{"ENABLE_WEBHOOKS", &webhooks, false},
	} {
		if text := get(option.name); text != "" {
			on, err := strconv.ParseBool(strings.ToLower(text))
			*option.setting = on != option.inverted
			if err != nil {
				errs = append(errs, fmt.Errorf("%s is %q: set it to true or false", option.name, text))
			}
		}
	}
	if webhooks {
		errs = append(errs, errors.New("ENABLE_WEBHOOKS is true, but raykeeper serves no webhook: it gives the same findings in each object's status. "+
			"Remove the variable, and delete KubeRay's webhook configurations, which would refuse every ray.io object"))
	}
	for name, setting := range map[string]*time.Duration{
		"RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS":                      &c.Jobs.StatusTimeout,
		"RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS": &c.Jobs.SubmitterGrace,
	} {
		if text := get(name); text != "" {
			seconds, err := strconv.ParseInt(text, 10, 32)
			*setting = time.Duration(seconds) * time.Second
			if err != nil || seconds < 1 {
				errs = append(errs, fmt.Errorf("%s is %q: give a whole number of seconds, 1 or more", name, text))
			}
		}
	}
	if domain := get("CLUSTER_DOMAIN"); domain != "" {
		c.Pods.ClusterDomain = domain
	}
	return errors.Join(errs...)
}
