package rbac

func scheduling() []Permission {
	return []Permission{
		{
			Feature: Routes, Group: "route.openshift.io", Resource: "routes",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "expose the dashboard on OpenShift",
		},
		{
			Feature: Volcano, Group: "scheduling.volcano.sh", Resource: "podgroups",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "have Volcano start a cluster's Pods together",
		},
		{
			Feature: SchedulerPlugins, Group: "scheduling.x-k8s.io", Resource: "podgroups",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "have the coscheduling plugin start a cluster's Pods together",
		},
		{
			Feature: Workloads, Group: "scheduling.k8s.io", Resource: "workloads",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "describe a cluster's gang to Kubernetes' own scheduler",
		},
		{
			Feature: Workloads, Group: "scheduling.k8s.io", Resource: "podgroups",
			Verbs:  []string{"get", "list", "watch", "create", "update", "delete"},
			Reason: "have that scheduler start a cluster's Pods together",
		},
	}
}
