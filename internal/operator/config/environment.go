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

	// target is the setting that the variable gives, if any. A bool is set to whether the variable
	// differs from Default, as NoProbes is by ENABLE_PROBES_INJECTION.
	target any
}

// requeueVariable sets the period of KubeRay's polling, which raykeeper does not do.
const requeueVariable = "RAYCLUSTER_DEFAULT_REQUEUE_SECONDS_ENV"

// Variables lists every environment variable that the operator reads.
var Variables = new(Config).variables()

func (c *Config) variables() []Variable {
	return []Variable{
		{"CLUSTER_DOMAIN", "cluster.local", "The DNS domain in the head's address.", &c.Pods.ClusterDomain},
		{"ENABLE_INIT_CONTAINER_INJECTION", "true", "Workers wait for the head in an init container.", &c.Pods.NoInitContainer},
		{"ENABLE_PROBES_INJECTION", "true", "Ray containers get probes unless they have their own.", &c.Pods.NoProbes},
		{"ENABLE_LOGIN_SHELL", "false", "Ray starts under `bash -l`.", &c.Pods.LoginShell},
		{"ENABLE_DETERMINISTIC_HEAD_POD_NAME", "false", "The head Pod is named `<cluster>-head`.", &c.Pods.FixedHeadName},
		{
			"ENABLE_RAY_HEAD_CLUSTER_IP_SERVICE", "false",
			"The head Service gets a cluster IP. Changing this replaces existing head Services.",
			&c.Pods.HeadClusterIP,
		},
		{"ENABLE_GCS_FT_REDIS_CLEANUP", "true", "A deleted cluster's keys are removed from Redis.", &c.Pods.NoRedisCleanup},
		{
			"ENABLE_RANDOM_POD_DELETE", "false",
			"A lower `replicas` removes workers of an autoscaled cluster that `workersToDelete` does not name.",
			&c.Pods.RandomPodDelete,
		},
		{"USE_INGRESS_ON_OPENSHIFT", "false", "`enableIngress` gives an Ingress even where there are Routes.", &c.Pods.IngressOnOpenShift},
		{"ENABLE_ZERO_DOWNTIME", "true", "If false, a RayService that names no upgrade strategy gets `None`.", &c.Services.NoUpgrades},
		{"DELETE_RAYJOB_CR_AFTER_JOB_FINISHES", "false", "`shutdownAfterJobFinishes` deletes the RayJob too.", &c.Jobs.DeleteJobs},
		{"RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS", "300", "How long a job's dashboard may fail before the job does.", &c.Jobs.StatusTimeout},
		{
			"RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS", "300",
			"How long a job waits for its submitter, after its end in Ray.",
			&c.Jobs.SubmitterGrace,
		},
		{"ENABLE_WEBHOOKS", "false", "Must not be true: raykeeper serves no webhook, and reports in each object's status.", &c.webhooks},
		{requeueVariable, "", "No effect: a cluster is reconciled when it changes, not on a timer.", nil},
	}
}

func (c *Config) readEnvironment(getenv func(string) string) (err error) {
	for _, variable := range c.variables() {
		if text := getenv(variable.Name); text != "" {
			err = errors.Join(err, variable.store(text))
		}
	}
	if c.webhooks {
		return errors.Join(err, errWebhooks)
	}
	return err
}

var errWebhooks = errors.New("ENABLE_WEBHOOKS is true, but raykeeper serves no webhook: " +
	"it gives the same findings in each object's status. " +
	"Remove the variable, and delete KubeRay's webhook configurations, which would refuse every ray.io object")

func (v Variable) store(text string) error {
	switch target := v.target.(type) {
	case *string:
		*target = text
	case *time.Duration:
		seconds, err := strconv.ParseInt(text, 10, 32)
		if err != nil || seconds < 1 {
			return fmt.Errorf("%s is %q: give a whole number of seconds, 1 or more", v.Name, text)
		}
		*target = time.Duration(seconds) * time.Second
	case *bool:
		on, err := strconv.ParseBool(strings.ToLower(text))
		*target = strconv.FormatBool(on) != v.Default
		if err != nil {
			return fmt.Errorf("%s is %q: set it to true or false", v.Name, text)
		}
	}
	return nil
}
