package rbac

func isolation() []Permission {
	return []Permission{
		{
			Feature: MutualTLS, Group: "cert-manager.io", Resource: "issuers",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "give a cluster a certificate authority of its own",
		},
		{
			Feature: MutualTLS, Group: "cert-manager.io", Resource: "certificates",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "keep certificates that name the cluster's Pods",
		},
		{
			Feature: MutualTLS, Resource: "secrets",
			Verbs:  []string{"get", "create"},
			Reason: "have a certificate's Secret go with its cluster, and read the head's by name to call its GCS",
		},
		{
			Feature: MutualTLS, Resource: "pods",
			Verbs:  []string{"patch"},
			Reason: "have the kubelet hand a waiting Pod its new certificate at once",
		},
		{
			Feature: NetworkPolicy, Group: "networking.k8s.io", Resource: "networkpolicies",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "isolate a cluster that sets networkPolicy",
		},
	}
}
