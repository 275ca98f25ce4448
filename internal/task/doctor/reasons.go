package doctor

// The reasons that only the doctor gives. The others are those of conditions, in api/v1.
const (
	ReasonWrongAccount   = "RoleBindingMismatch"
	ReasonTokenFault     = "RayTokenFault"
	ReasonStuckFinalizer = "StuckFinalizer"
	ReasonPodStuck       = "PodStuck"
	ReasonNotSubmitted   = "NotSubmitted"
	ReasonNoHead         = "NoHead"
)
