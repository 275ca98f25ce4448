package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Variable is an environment variable that the operator reads. Its name is KubeRay's.
type Variable struct {
	Name, Default, Help string

	set setter
}

// setter stores a variable's text in a Config. Its error completes "NAME is ".
type setter func(c *Config, text string) error

// requeueVariable sets the period of KubeRay's polling, which raykeeper does not do.
const requeueVariable = "RAYCLUSTER_DEFAULT_REQUEUE_SECONDS_ENV"

// Variables lists every environment variable that the operator reads.
var Variables = []Variable{
	{
		"CLUSTER_DOMAIN", "cluster.local", "The DNS domain in the head's address.",
		func(c *Config, text string) error {
			c.Pods.ClusterDomain = text
			return nil
		},
	},
	{
		"ENABLE_INIT_CONTAINER_INJECTION", "true", "Workers wait for the head in an init container.",
		boolean(func(c *Config, on bool) { c.Pods.NoInitContainer = !on }),
	},
	{
		"ENABLE_PROBES_INJECTION", "true", "Ray containers get probes unless they have their own.",
		boolean(func(c *Config, on bool) { c.Pods.NoProbes = !on }),
	},
	{
		"ENABLE_LOGIN_SHELL", "false", "Ray starts under `bash -l`.",
		boolean(func(c *Config, on bool) { c.Pods.LoginShell = on }),
	},
	{
		"ENABLE_DETERMINISTIC_HEAD_POD_NAME", "false", "The head Pod is named `<cluster>-head`.",
		boolean(func(c *Config, on bool) { c.Pods.FixedHeadName = on }),
	},
	{
		"ENABLE_RAY_HEAD_CLUSTER_IP_SERVICE", "false", "The head Service gets a cluster IP. Changing this replaces existing head Services.",
		boolean(func(c *Config, on bool) { c.Pods.HeadClusterIP = on }),
	},
	{
		"ENABLE_GCS_FT_REDIS_CLEANUP", "true", "A deleted cluster's keys are removed from Redis.",
		boolean(func(c *Config, on bool) { c.Pods.NoRedisCleanup = !on }),
	},
	{
		"ENABLE_RANDOM_POD_DELETE", "false",
		"A lower `replicas` removes workers of an autoscaled cluster that `workersToDelete` does not name.",
		boolean(func(c *Config, on bool) { c.Pods.RandomPodDelete = on }),
	},
	{
		"USE_INGRESS_ON_OPENSHIFT", "false", "`enableIngress` gives an Ingress even where there are Routes.",
		boolean(func(c *Config, on bool) { c.Pods.IngressOnOpenShift = on }),
	},
	{
		"ENABLE_ZERO_DOWNTIME", "true", "If false, a RayService that names no upgrade strategy gets `None`.",
		boolean(func(c *Config, on bool) { c.Services.NoUpgrades = !on }),
	},
	{
		"DELETE_RAYJOB_CR_AFTER_JOB_FINISHES", "false", "`shutdownAfterJobFinishes` deletes the RayJob too.",
		boolean(func(c *Config, on bool) { c.Jobs.DeleteJobs = on }),
	},
	{
		"RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS", "300", "How long a job's dashboard may fail before the job does.",
		seconds(func(c *Config, d time.Duration) { c.Jobs.StatusTimeout = d }),
	},
	{
		"RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS", "300",
		"How long a job waits for its submitter, after its end in Ray.",
		seconds(func(c *Config, d time.Duration) { c.Jobs.SubmitterGrace = d }),
	},
	{"ENABLE_WEBHOOKS", "false", "Must not be true: raykeeper serves no webhook, and reports in each object's status.", refuseWebhooks},
	{
		requeueVariable, "", "No effect: a cluster is reconciled when it changes, not on a timer.",
		func(*Config, string) error { return nil },
	},
}

func (c *Config) readEnvironment(getenv func(string) string) error {
	var errs []error
	for _, variable := range Variables {
		text := getenv(variable.Name)
		if text == "" {
			continue
		}
		if err := variable.set(c, text); err != nil {
			errs = append(errs, fmt.Errorf("%s is %w", variable.Name, err))
		}
	}
	return errors.Join(errs...)
}

func parseBool(text string) (bool, error) {
	on, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return false, fmt.Errorf("%q: set it to true or false", text)
	}
	return on, nil
}

func boolean(store func(*Config, bool)) setter {
	return func(c *Config, text string) error {
		on, err := parseBool(text)
		store(c, on)
		return err
	}
}

func seconds(store func(*Config, time.Duration)) setter {
	return func(c *Config, text string) error {
		count, err := strconv.ParseInt(text, 10, 32)
		if err != nil || count < 1 {
			return fmt.Errorf("%q: give a whole number of seconds, 1 or more", text)
		}
		store(c, time.Duration(count)*time.Second)
		return nil
	}
}

func refuseWebhooks(_ *Config, text string) error {
	if on, err := parseBool(text); !on {
		return err
	}
	return errors.New("true, but raykeeper serves no webhook: it gives the same findings in each object's status. " +
		"Remove the variable, and delete KubeRay's webhook configurations, which would refuse every ray.io object")
}
