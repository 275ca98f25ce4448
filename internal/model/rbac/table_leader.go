package rbac

func leadership() []Permission {
	return []Permission{
		{
			Feature: LeaderElection, Scope: OwnNamespace, Group: "coordination.k8s.io", Resource: "leases",
			Verbs:  []string{"create"},
			Reason: "create the leader's Lease",
		},
		{
			Feature: LeaderElection, Scope: OwnNamespace, Group: "coordination.k8s.io", Resource: "leases", Names: []string{LeaseName},
			Verbs:  []string{"get", "update"},
			Reason: "take and renew the leader's Lease",
		},
		{
			Feature: LeaderElection, Scope: OwnNamespace, Group: "coordination.k8s.io", Resource: "leases", Names: []string{LeaseName},
			Verbs:  []string{"list", "watch"},
			Reason: "take over as soon as the leader lets go",
		},
		{
			Feature: LeaderElection, Scope: OwnNamespace, Resource: "events",
			Verbs:  []string{"create"},
			Reason: "record a change of leader, and why it holds back",
		},
		{
			Feature: HoldBack, Names: []string{LeaseName}, Group: "coordination.k8s.io", Resource: "leases",
			Verbs:  []string{"list", "watch"},
			Reason: "see whether another operator leads from there",
		},
		{
			Feature: HoldBack, Resource: "pods",
			Verbs:  []string{"get"},
			Reason: "read from another operator's arguments which namespaces it manages",
		},
	}
}
