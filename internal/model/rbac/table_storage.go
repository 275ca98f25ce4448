package rbac

// RedisPassword is needed only by manifests that give Redis's password as a plain value.
const RedisPassword Feature = "RedisPassword"

func storage() []Permission {
	return []Permission{
		{
			Feature: RedisCleanup, Group: "ray.io", Resource: "rayclusters",
			Verbs:  []string{"patch"},
			Reason: "hold a deleted cluster with a finalizer until its keys have left Redis",
		},
		{
			Feature: RedisCleanup, Group: "batch", Resource: "jobs",
			Verbs:  []string{"get", "create"},
			Reason: "run the Job that removes those keys",
		},
		{
			Feature: RedisCleanup, Resource: "pods",
			Verbs:  []string{"list"},
			Reason: "say why that Job does not finish",
		},
		{
			Feature: RedisPassword, Resource: "secrets",
			Verbs:  []string{"get", "create"},
			Reason: "keep a password that is given as a plain value out of Pod specs",
		},
		{
			Feature: EmbeddedStorage, Resource: "persistentvolumeclaims",
			Verbs:  []string{"get", "list", "watch", "create", "update"},
			Reason: "keep the claim that holds the GCS's data",
		},
		{
			Feature: EmbeddedStorage, Resource: "persistentvolumeclaims",
			Verbs:  []string{"delete"},
			Reason: "change that claim's owner with its deletionPolicy, which OwnerReferencesPermissionEnforcement allows only to those who may delete it",
		},
	}
}
