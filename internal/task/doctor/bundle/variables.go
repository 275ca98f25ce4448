package bundle

import (
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// operatorsVariables hold addresses and commands, which a bug report needs.
var operatorsVariables = []string{
	"FQ_RAY_IP", "RAY_IP", "RAY_PORT", "RAY_ADDRESS", "RAY_USAGE_STATS_EXTRA_TAGS", "KUBERAY_GEN_RAY_START_CMD",
	"RAY_TLS_SERVER_CERT", "RAY_TLS_CA_CERT", desired.EnvAutoscalerCommand, desired.EnvAuthMode, desired.EnvRedisAddress,
	desired.EnvDashboardAddress, desired.EnvSubmissionID, desired.EnvJobSession,
}

// setByOperator reports whether a variable's value is the operator's, and so may stay in a bundle.
func setByOperator(name, value string) bool {
	return slices.Contains(operatorsVariables, name) || (name == "RAY_TLS_SERVER_KEY" && strings.HasPrefix(value, desired.TLSPath))
}
