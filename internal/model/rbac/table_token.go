package rbac

func tokens() []Permission {
	return []Permission{
		{
			Feature: TokenAuth, Resource: "secrets",
			Verbs:  []string{"get", "create"},
			Reason: "make a cluster's token, and read it by name to call Ray",
		},
		{
			Feature: Proxy, Resource: "pods/proxy",
			Verbs:  []string{"get", "create", "update"},
			Reason: "call Ray through the API server",
		},
	}
}
