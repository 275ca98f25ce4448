package controller

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// everyChild asks for each optional Service and for the Ingress.
var everyChild = []edit{annotate(rayv1.AnnotationServeService, "true"), set(pool+"/numOfHosts", 2), set(head+"/enableIngress", true)}

func (s *scene) ingress(name string) object { return s.object("networking.k8s.io/v1", "Ingress", name) }

func TestChildrenAreRepairedUntilNoLongerWanted(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(everyChild...)
	wrongSelector := set("/spec/selector", inline(`{app: other}`))
	headService := s.service("demo-head-svc")
	damages := map[object][]edit{
		headService:                    {wrongSelector, remove("/spec/ports/0"), set("/spec/publishNotReadyAddresses", false)},
		s.service("demo-serve-svc"):    {wrongSelector, set("/spec/ports/0/targetPort", 1), set("/spec/type", "NodePort")},
		s.service("demo-headless"):     {wrongSelector},
		s.ingress("demo-head-ingress"): {set("/spec/rules/0/http/paths/0/backend/service/name", "other")},
	}
	for child, edits := range damages {
		essence := func() []any {
			u := child.get()
			return []any{u.GetUID(), u.GetLabels(), u.Object["spec"]}
		}
		want := essence()
		// Without its labels, the object also drops out of the operator's cache.
		for _, damage := range append(edits, remove("/metadata/labels")) {
			child.edit(damage)
			s.eventually(func() error { return differ(child.name+" after an edit of "+damage.Path, essence(), want) })
		}
		child.delete()
		s.equal("the owner of the new "+child.name, child.get().GetOwnerReferences(), c.ownerReference())
		c.waitReady()
	}

	c.edit(remove(annotation(rayv1.AnnotationServeService)), set(pool+"/numOfHosts", 1), set(head+"/enableIngress", false))
	delete(damages, headService)
	for child := range damages {
		child.waitGone()
	}
	c.waitReady()
	s.equal("workers", len(c.group("pool")), 2)
}

func TestOthersAnnotationsAreKept(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(head+"/enableIngress", true),
		set("/spec/headServiceAnnotations", inline(`{changed: old, dropped: old}`)), annotate("changed", "old"), annotate("dropped", "old"))
	children := []object{s.service("demo-head-svc"), s.ingress("demo-head-ingress")}
	for _, child := range children {
		child.edit(annotate("theirs", "kept"), set("/metadata/labels/theirs", "kept"))
	}
	c.edit(set("/spec/headServiceAnnotations", inline(`{changed: new}`)), annotate("changed", "new"), remove(annotation("dropped")))
	for _, child := range children {
		s.eventually(func() error {
			got := child.get()
			notes := got.GetAnnotations()
			values := []string{notes["changed"], notes["dropped"], notes["theirs"], got.GetLabels()["theirs"]}
			return differ(child.name, values, []string{"new", "", "kept", "kept"})
		})
	}
}

func TestHeadServiceFollowsTheSpec(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before := c.pods()
	c.edit(set(head+"/serviceType", "NodePort"))
	c.waitReady()
	first := s.serviceSpec("demo-head-svc")
	s.equal("type", first.Type, corev1.ServiceTypeNodePort)

	s.service("demo-head-svc").edit(set("/spec/selector", inline(`{app: other}`)))
	s.eventually(func() error {
		return differ("address and node ports after a repair", s.serviceSpec("demo-head-svc"), first)
	})
	s.waitQuiet(time.Second)

	c.edit(remove(head + "/serviceType"))
	c.waitReady()
	s.equal("address", s.serviceSpec("demo-head-svc").ClusterIP, corev1.ClusterIPNone)
	c.keeps(before)
}
