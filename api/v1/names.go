package v1

// Names of the containers that the operator adds.
const (
	// AutoscalerContainer runs Ray's own autoscaler in the head Pod.
	AutoscalerContainer = "autoscaler"
	// SubmitterContainer submits a job, unless a template names its own container.
	SubmitterContainer = "ray-job-submitter"
	// CollectorContainer exports logs and events for the history server.
	CollectorContainer = "ray-history-collector"
)

// TokenKey is the key of the token in a cluster's Secret.
const TokenKey = "auth_token"

// Values of spec.managedBy.
const (
	// ManagedByOperator, like an unset field, means this operator.
	ManagedByOperator = "ray.io/kuberay-operator"
	// ManagedByMultiKueue means that the object runs in another Kubernetes cluster.
	ManagedByMultiKueue = "kueue.x-k8s.io/multikueue"
)

// ManagedHere reports whether a value of spec.managedBy leaves the object to this operator.
func ManagedHere(managedBy *string) bool { return managedBy == nil || *managedBy == ManagedByOperator }
