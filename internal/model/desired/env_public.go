package desired

import (
	"slices"
	"strings"
)

// operatorsVariables hold addresses and commands, which a bug report needs.
var operatorsVariables = []string{
	"FQ_RAY_IP", "RAY_IP", "RAY_PORT", "RAY_ADDRESS", "RAY_USAGE_STATS_EXTRA_TAGS", "KUBERAY_GEN_RAY_START_CMD",
	"RAY_TLS_SERVER_CERT", "RAY_TLS_CA_CERT", EnvAutoscalerCommand, EnvAuthMode, EnvRedisAddress,
	EnvDashboardAddress, EnvSubmissionID, EnvJobSession,
}

// SetByOperator reports whether a variable's value is the operator's, and so may stay in a bundle or in the history.
func SetByOperator(name, value string) bool {
	return slices.Contains(operatorsVariables, name) || (name == "RAY_TLS_SERVER_KEY" && strings.HasPrefix(value, TLSPath))
}
