package controller

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
)

// groupHolder is a manifest with the one worker group "pool", which makes no Pod.
type groupHolder struct {
	manifest inline
	edits    []edit
}

func (s *scene) groupHolders() map[string]groupHolder {
	suspended := set("/spec/suspend", true)
	ownCluster := set("/spec/jobTemplate", s.edited(jobManifest, nil).Object["spec"])
	return map[string]groupHolder{
		"RayCluster": {s.manifest(baseCluster), []edit{nameIs("asleep"), suspended}},
		"RayJob":     {jobManifest, []edit{suspended}},
		"RayService": {serviceManifest, []edit{suspended}},
		"RayCronJob": {cronManifest, []edit{suspended, ownCluster}},
	}
}

func groupsIn(kind string) string { return "/" + strings.Join(takeover.GroupLists[kind], "/") }

// withGroup is addGroup for any kind.
func withGroup(kind, name string) edit { return set(groupsIn(kind)+"/-", addGroup(name, 0).Value) }

// installGroupLists gives the shared API server our CRDs, or the same with workerGroupSpecs as an atomic list.
func (s *scene) installGroupLists(keyed bool) {
	s.Helper()
	for kind, holder := range s.groupHolders() {
		crd := s.edited(s.manifest(chart+"/crds/"+strings.ToLower(kind)+"s.yaml"), nil)
		versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
		var edits []edit
		for i := range versions {
			list := fmt.Sprintf("/spec/versions/%d/schema/openAPIV3Schema", i) +
				strings.ReplaceAll(groupsIn(kind), "/", "/properties/")
			edits = append(edits, remove(list+"/x-kubernetes-list-type"), remove(list+"/x-kubernetes-list-map-keys"))
		}
		if !keyed {
			crd = s.edited(crd, edits)
		}
		s.must(admin.Patch(context.Background(), crd, client.Merge))
		// Two groups of one name show when the API server has begun to use a schema.
		twins := s.edited(holder.manifest, append(holder.edits, withGroup(kind, "pool")))
		twins.SetNamespace(releaseNamespace)
		s.eventually(func() error {
			err := admin.Create(context.Background(), twins.DeepCopy(), client.DryRunAll)
			refused := err != nil && strings.Contains(err.Error(), "Duplicate value")
			return differ(fmt.Sprint("twins are refused in a ", kind, ", with ", err), refused, keyed)
		})
	}
}

// applyAsUser applies server-side, and forces no conflict.
func (s *scene) applyAsUser(manifest inline, edits ...edit) object {
	s.Helper()
	u := s.edited(manifest, edits)
	text, err := u.MarshalJSON()
	s.must(err)
	s.must(s.client.Patch(s.Context(), u, client.RawPatch(types.ApplyPatchType, text), client.FieldOwner("user")))
	return object{s, u.GroupVersionKind(), u.GetName()}
}

// scaleAsSidecar sends the patch that Ray's autoscaler does.
func (c cluster) scaleAsSidecar(size int, toDelete ...string) {
	c.s.Helper()
	patch := fmt.Sprintf(`[{"op": "replace", "path": %q, "value": %d},
		{"op": "replace", "path": "%s/scaleStrategy", "value": {"workersToDelete": ["%s"]}}]`,
		replicas, size, pool, strings.Join(toDelete, `", "`))
	c.s.must(c.s.client.Patch(c.s.Context(), c.get(), client.RawPatch(types.JSONPatchType, []byte(patch)),
		client.FieldOwner("python-requests")))
}

// groupField returns one field of each worker group.
func (o object) groupField(path ...string) (values []any) {
	o.s.Helper()
	groups, _, _ := unstructured.NestedSlice(o.get().Object, takeover.GroupLists[o.kind.Kind]...)
	for _, group := range groups {
		value, _, _ := unstructured.NestedFieldCopy(group.(map[string]any), path...)
		values = append(values, value)
	}
	return values
}

func (o object) waitGroupsOwned() {
	o.s.Helper()
	o.s.eventually(func() error {
		for _, entry := range o.get().GetManagedFields() {
			if entry.Manager == "user" && strings.Contains(entry.FieldsV1.GetRawString(), "groupName") {
				return nil
			}
		}
		return fmt.Errorf("the user owns no group of %s", o.name)
	})
}

func TestApplyLeavesTheSizeToAnAutoscaler(t *testing.T) {
	s := newScene(t)
	apply := func(edits ...edit) cluster {
		return cluster{s.applyAsUser(s.manifest(baseCluster), append(edits, withSidecar, slowRounds)...)}
	}
	c := apply(remove(replicas), addGroup("spare", 0))
	s.equal("replicas by default", c.groupField("replicas"), []any{int64(0), int64(0)})
	c.scaleAsSidecar(3, "gone")
	c.waitGroup("pool", 3)
	c.waitReady()
	pods := c.pods()

	apply(remove(replicas), set(pool+"/maxReplicas", 7), addGroup("spare", 0))
	c.waitReady()
	c.keeps(pods)
	s.equal("replicas", c.groupField("replicas")[0], int64(3))
	s.equal("workersToDelete", c.groupField("scaleStrategy", "workersToDelete")[0], []any{"gone"})

	// The autoscaler's claim to two fields does not keep the group.
	apply(remove(pool), addGroup("spare", 0))
	s.equal("groups", c.groupField("groupName"), []any{"spare"})
	c.waitGroup("pool", 0)
	apply(set(groups, []any{}))
	s.equal("groups after the last is dropped", c.groupField("groupName"), []any{})
}

func TestCaseGroupDuplicate(t *testing.T) {
	s := newIdleScene(t)
	err := s.client.Create(s.Context(), s.edited(s.manifest(cases+"group-duplicate.yaml"), nil))
	if err == nil || !containsAll(err.Error(), []string{"spec.workerGroupSpecs[1]", "Duplicate", "groupName", "pool"}) {
		s.Errorf("got the error %v", err)
	}
}

// TestObjectsFromAtomicLists is not parallel, since it changes the CRDs of the shared API server.
func TestObjectsFromAtomicLists(t *testing.T) {
	server := &scene{T: t}
	t.Cleanup(func() { server.installGroupLists(true) })
	server.installGroupLists(false)
	// A scene makes its test parallel, which a lone subtest may be.
	t.Run("stored, then keyed", func(t *testing.T) {
		s := newScene(t)
		checks := []func(){s.appliedGroups(), s.scaledGroups(), s.twinGroups()}

		// While the list is atomic the operator cannot record its owners, and must not keep trying.
		s.waitQuiet(time.Second)
		s.stopOperator()
		s.installGroupLists(true)
		s.startOperator()
		for _, check := range checks {
			check()
		}
	})
}

// appliedGroups stores an object of each kind whose list the user's apply owns.
func (s *scene) appliedGroups() (check func()) {
	holders, objects := s.groupHolders(), map[string]object{}
	for kind, holder := range holders {
		idle := set(groupsIn(kind)+"/0/idleTimeoutSeconds", 5)
		objects[kind] = s.applyAsUser(holder.manifest, append(holder.edits, idle, withGroup(kind, "spare"))...)
	}
	return func() {
		for kind, o := range objects {
			o.waitGroupsOwned()
			s.equal("generation of the "+kind, o.get().GetGeneration(), int64(1))
			s.applyAsUser(holders[kind].manifest, holders[kind].edits...)
			s.equal("groups of the "+kind, o.groupField("groupName"), []any{"pool"})
			s.equal("a dropped field of the "+kind, o.groupField("idleTimeoutSeconds"), []any{nil})
		}
	}
}

// scaledGroups stores a cluster whose list an autoscaler owns, and one that it has not scaled yet.
func (s *scene) scaledGroups() (check func()) {
	apply := func(name string, edits ...edit) cluster {
		edits = append(edits, nameIs(name), withSidecar, slowRounds)
		return cluster{s.applyAsUser(s.manifest(baseCluster), edits...)}
	}
	selector := set(poolPod+"/nodeSelector/disk", "ssd")
	scaled, unscaled := apply("scaled", selector), apply("unscaled", selector)
	scaled.edit(addGroup("by-hand", 1))
	scaled.scaleAsSidecar(3, "gone")
	scaled.waitReady()
	unscaled.waitReady()
	return func() {
		unscaled.waitGroupsOwned()
		for c, size := range map[cluster]int{scaled: 3, unscaled: 2} {
			pods := c.pods()
			apply(c.name, remove(replicas))
			c.waitReady()
			c.keeps(pods)
			s.equal("replicas of "+c.name, c.groupField("replicas")[0], int64(size))
			s.equal("the dropped nodeSelector", c.groupField("template", "spec", "nodeSelector")[0], nil)

			c.scaleAsSidecar(4, "gone")
			apply(c.name, remove(replicas), set(pool+"/maxReplicas", 7))
			c.waitGroup("pool", 4)
		}
		s.equal("groups", scaled.groupField("groupName"), []any{"pool", "by-hand"})
	}
}

// twinGroups stores clusters that the keyed list would refuse.
func (s *scene) twinGroups() (check func()) {
	const field = "spec.workerGroupSpecs[1].groupName"
	twins := s.manifest(cases + "group-duplicate.yaml")
	mended := cluster{s.applyAsUser(twins)}
	deleted := cluster{s.create(twins, nameIs("held"), set("/metadata/finalizers", []string{"a.example/b"}))}
	deleted.waitNotReady(rayv1.ReasonInvalidSpec, field)
	return func() {
		// The status of a new generation shows that the operator can still write it.
		for _, c := range []cluster{mended, deleted} {
			c.edit(set("/spec/rayVersion", "2.52.0"))
			c.waitNotReady(rayv1.ReasonInvalidSpec, field)
			c.keeps(nil)
		}
		deleted.delete()
		deleted.edit(remove("/metadata/finalizers"))
		deleted.waitGone()

		s.applyAsUser(twins, set(groups+"/1/groupName", "other"))
		mended.waitReady()
		s.equal("mended groups", mended.groupField("groupName"), []any{"pool", "other"})
	}
}
