package controller

import (
	"slices"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var (
	withSidecar = set("/spec/enableInTreeAutoscaling", true)
	// slowRounds is for tests that count requests. No sidecar reports here, and after a few rounds
	// the operator would read the head's log and say so in the status.
	slowRounds = set("/spec/autoscalerOptions/env", inline(`[{name: AUTOSCALER_UPDATE_INTERVAL_S, value: "3600"}]`))
)

func runAs(account string) edit { return set(headPod+"/serviceAccountName", account) }

func (s *scene) account(name string) object { return s.object("v1", "ServiceAccount", name) }
func (s *scene) role(name string) object {
	return s.object(rbacv1.SchemeGroupVersion.String(), "Role", name)
}

func (s *scene) binding(name string) object {
	return s.object(rbacv1.SchemeGroupVersion.String(), "RoleBinding", name)
}

func (s *scene) sidecarObjects(name string) []object {
	return []object{s.account(name), s.role(name), s.binding(name)}
}

// act is a request whose fate RBAC is asked about.
type act struct{ verb, group, resource, subresource, name string }

var (
	scaleDemo    = act{"patch", "ray.io", "rayclusters", "", "demo"}
	patchPods    = act{"patch", "", "pods", "", ""}
	sidecarNeeds = []act{
		scaleDemo,
		{"get", "ray.io", "rayclusters", "", "demo"},
		{"get", "", "pods", "", "any"},
		{"list", "", "pods", "", ""},
	}
	beyondSidecar = []act{
		patchPods,
		{"delete", "", "pods", "", ""},
		{"get", "", "pods", "log", ""},
		{"get", "", "secrets", "", ""},
		{"patch", "ray.io", "rayclusters", "", "other"},
		{"get", "ray.io", "rayclusters", "", "other"},
		{"list", "ray.io", "rayclusters", "", ""},
		{"delete", "ray.io", "rayclusters", "", "demo"},
		{"patch", "ray.io", "rayclusters", "status", "demo"},
	}
)

// waitAllowed waits until the API server gives this answer to each act of the account.
func (s *scene) waitAllowed(account string, want bool, acts ...act) {
	s.Helper()
	for _, a := range acts {
		s.eventually(func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "system:serviceaccount:" + s.namespace + ":" + account,
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: s.namespace, Verb: a.verb, Group: a.group, Resource: a.resource, Subresource: a.subresource, Name: a.name,
				},
			}}
			s.must(admin.Create(s.Context(), review))
			return differ(account+" may "+a.verb+" "+a.resource+" "+a.name, review.Status.Allowed, want)
		})
	}
}

// waitOwners waits for just these owners, in any order. A "*" follows the controller's name.
func (o object) waitOwners(want ...string) {
	o.s.Helper()
	o.s.eventually(func() error {
		var names []string
		for _, owner := range o.get().GetOwnerReferences() {
			if owner.Controller != nil || owner.BlockOwnerDeletion != nil {
				owner.Name += "*"
			}
			names = append(names, owner.Name)
		}
		return differ("owners of "+o.kind.Kind, slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(want)))
	})
}

// disown does what the garbage collector does when an owner has gone and others remain.
func (o object) disown(names ...string) {
	o.s.Helper()
	gone := func(owner metav1.OwnerReference) bool { return slices.Contains(names, owner.Name) }
	o.edit(set("/metadata/ownerReferences", slices.DeleteFunc(o.get().GetOwnerReferences(), gone)))
}

func TestSidecarMayDoWhatItNeedsAndNoMore(t *testing.T) {
	t.Parallel()
	for name, values := range map[string][]string{"whole cluster": nil, "one namespace": {"--set", "singleNamespaceInstall=true"}} {
		t.Run(name, func(t *testing.T) {
			s := newIdleScene(t)
			if values != nil {
				var err error
				s.token, err = installRoles(t.Context(), s.namespace, values...)
				s.must(err)
			}
			s.startOperator()
			c := s.readyCluster(withSidecar)
			s.waitAllowed("demo", true, sidecarNeeds...)
			s.waitAllowed("demo", false, beyondSidecar...)
			s.waitAllowed("default", false, sidecarNeeds...)
			for _, o := range s.sidecarObjects("demo") {
				o.waitOwners("demo*", c.head().Name)
			}
		})
	}
}

func TestHeadWaitsForEachObjectOfItsSidecar(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"serviceaccounts", "roles", "rolebindings"} {
		t.Run(resource, func(t *testing.T) {
			s := newScene(t)
			s.api.inject(2, creates(resource), dropRequest)
			s.readyCluster(withSidecar)
			made := s.api.requests(succeeded)
			if slices.IndexFunc(made, creates("pods")) < slices.IndexFunc(made, creates(resource)) {
				t.Errorf("a Pod came first:\n%s", made)
			}
			s.waitAllowed("demo", true, sidecarNeeds...)
		})
	}
}

func TestSidecarObjectsAreRepaired(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(withSidecar)
	pods, headName := c.pods(), c.head().Name
	for _, o := range s.sidecarObjects("demo") {
		o.waitOwners("demo*", headName)
		o.delete()
		o.waitOwners("demo*", headName)
		o.edit(remove("/metadata/labels"))
		s.eventually(func() error { return differ("label", o.get().GetLabels()[rayv1.LabelCluster], "demo") })
		o.disown("demo")
		o.waitOwners("demo*", headName)
	}
	role, binding := s.role("demo"), s.binding("demo")
	waitField := func(o object, field string, want any) {
		t.Helper()
		s.eventually(func() error { return differ(field, o.get().Object[field], want) })
	}
	rules, before := role.get().Object["rules"], binding.get()
	for _, e := range []edit{remove("/rules/1"), set("/rules/-", inline(`{apiGroups: [""], resources: [secrets], verbs: [get]}`))} {
		role.edit(e)
		waitField(role, "rules", rules)
	}
	for _, e := range []edit{set("/subjects/0/name", "other"), set("/subjects/-", inline(`{kind: User, name: other}`))} {
		binding.edit(e)
		waitField(binding, "subjects", before.Object["subjects"])
	}
	s.stopOperator()
	binding.delete()
	s.must(s.client.Create(t.Context(), s.edited(before, []edit{remove("/metadata/resourceVersion"), set("/roleRef/name", "other")})))
	s.startOperator()
	waitField(binding, "roleRef", before.Object["roleRef"])
	s.waitAllowed("demo", true, sidecarNeeds...)
	c.keeps(pods)
}

func TestFailedRepairHoldsBackNoWorker(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(withSidecar)
	s.api.inject(1000, creates("rolebindings"), dropRequest)
	s.binding("demo").delete()
	c.waitNotReady(rayv1.ReasonAPIError, "RoleBinding")
	c.edit(set(replicas, 3))
	c.waitGroup("pool", 3)
}

func TestNobodyIsBoundToAStrangersRole(t *testing.T) {
	s := newScene(t)
	theirs := s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: demo}}`)
	before := theirs.get()
	c := s.createCluster(withSidecar)
	c.waitNotReady(rayv1.ReasonNameClash, `Role "demo"`)
	s.equal("their Role", theirs.get(), before)
	s.equal("bindings and Pods", len(s.api.requests(creates("rolebindings")))+len(c.pods()), 0)
	theirs.delete()
	c.waitReady()
}

func TestUsersAccountIsBoundAndNeverTouched(t *testing.T) {
	s := newScene(t)
	var accounts []*corev1.ServiceAccount
	var clusters []cluster
	for _, tc := range []struct{ cluster, account, inSpec string }{
		{"named", "mine", "mine"},
		{"implied", "implied", ""},
		{"both", "both", "both"},
	} {
		accounts = append(accounts, s.createAccount(tc.account))
		c := s.readyCluster(nameIs(tc.cluster), withSidecar, slowRounds, runAs(tc.inSpec), set(replicas, 0))
		clusters = append(clusters, c)
		s.waitAllowed(tc.account, true, act{"patch", "ray.io", "rayclusters", "", c.name}, act{"list", "", "pods", "", ""})
		s.binding(c.name).waitOwners(c.name+"*", c.head().Name)
	}
	s.stopOperator()
	s.api.forget()
	s.startOperator()
	for _, c := range clusters {
		c.edit(set(replicas, 1))
		c.waitGroup("pool", 1)
	}
	s.waitQuiet(time.Second)
	s.equal("requests for one account", s.api.requests(mentions("serviceaccounts/")).String(), "")
	s.equal("accounts created", s.api.requests(creates("serviceaccounts")).String(), "")

	for _, c := range clusters {
		c.edit(remove("/spec/enableInTreeAutoscaling"))
		s.deletePod(c.head())
		s.role(c.name).waitGone()
	}
	s.waitCaughtUp()
	for _, before := range accounts {
		s.equal("the version of "+before.Name, s.account(before.Name).get().GetResourceVersion(), before.ResourceVersion)
	}
}

func TestOnlyTheSidecarGetsATokenWhenAutomountIsOff(t *testing.T) {
	s := newScene(t)
	s.create(plainAccount, nameIs("shy"), set("/automountServiceAccountToken", false))
	isToken := func(m corev1.VolumeMount) bool { return m.MountPath == "/var/run/secrets/kubernetes.io/serviceaccount" }
	for name, tc := range map[string]struct {
		edit edit
		want []string
	}{
		"pod":     {set(headPod+"/automountServiceAccountToken", false), []string{rayv1.AutoscalerContainer}},
		"account": {runAs("shy"), []string{rayv1.AutoscalerContainer}},
		"native":  {annotate(rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative), nil},
	} {
		pod := s.readyCluster(withSidecar, nameIs(name), tc.edit).head()
		var holders []string
		for _, container := range pod.Spec.Containers {
			if slices.ContainsFunc(container.VolumeMounts, isToken) {
				holders = append(holders, container.Name)
			}
		}
		s.equal(name+": containers with a token", holders, tc.want)
	}
}

func TestSidecarsTokenIsTheOneThatAdmissionWrites(t *testing.T) {
	var tokens []*corev1.ProjectedVolumeSource
	s := newScene(t)
	for _, volume := range s.readyCluster(withSidecar).head().Spec.Volumes {
		if volume.Projected != nil {
			tokens = append(tokens, volume.Projected)
		}
	}
	if len(tokens) != 2 {
		t.Fatalf("want the sidecar's token and the Ray container's, got %v", tokens)
	}
	s.equal("token", tokens[0], tokens[1])
}
