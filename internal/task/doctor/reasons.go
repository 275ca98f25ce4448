package doctor

// The doctor's findings on objects. `raykeeper doctor` gives these besides the reasons of conditions.
const (
	// ReasonWrongAccount means that the autoscaler's Role is bound to a ServiceAccount other than the head's. A warning
	// until an access review or a 403 in the log proves it.
	// Fix: Bind the Role to the head's account.
	ReasonWrongAccount = "RoleBindingMismatch"
	// ReasonTokenFault means that the sidecar runs Ray before 2.42, which reads its token only once, and nothing
	// restarts it. A warning until the log shows a 401.
	// Fix: Use Ray 2.42 or later, or run under raykeeper with no `command` or `args` in `autoscalerOptions`.
	ReasonTokenFault = "RayTokenFault"
	// ReasonStuckFinalizer means that a finalizer has held an object or a Pod for 30 seconds. The operator's own, and
	// `foregroundDeletion`, are warnings for 6 minutes.
	// Fix: Get its controller running, or remove it.
	ReasonStuckFinalizer = "StuckFinalizer"
	// ReasonPodStuck means that a Pod has been unready for 10 minutes, or has failed to mount a volume for 15 seconds.
	// Fix: Read its events and its log.
	ReasonPodStuck = "PodStuck"
	// ReasonNotSubmitted means that a job's submitter has run for a minute, and Ray does not have the job.
	// Fix: Read the submitter's log.
	ReasonNotSubmitted = "NotSubmitted"
	// ReasonNoHead means that a cluster has no head after a minute, and no status.
	// Fix: Check that an operator serves its namespace.
	ReasonNoHead = "NoHead"
)
