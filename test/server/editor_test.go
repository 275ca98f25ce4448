package server

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/test/browser"
)

const editor = "Manifest, in YAML"

func (s *scene) reread(object client.Object) {
	s.Helper()
	s.must(admin.Get(s.Context(), client.ObjectKeyFromObject(object), object))
}

// findingAt is the expression for what a field's label, input and findings say together.
func findingAt(label, phrase string) string {
	return browser.Field(label) + `.parentElement.querySelector(".findings").innerText.includes("` + phrase + `")`
}

func TestCreating(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	tab := s.signIn(team, "/clusters", "No clusters yet")
	tab.Press("New cluster", "Head memory")
	tab.Fill("Name", "My Pool", "Head memory", "lots", "Autoscale up to", "4")
	tab.Is(findingAt("Name", "lower-case letters"), "true")
	tab.Is(findingAt("Head memory", "write it like 4Gi"), "true")
	tab.Fill("Name", "pool", "Head memory", "8Gi")
	tab.Press("Create cluster", "Created cluster pool", "1 to 4")
	pool := newCluster(team.namespace, "pool")
	s.reread(pool)
	head := pool.Spec.HeadGroupSpec.Template.Spec.Containers[0]
	if head.Resources.Limits.Memory().String() != "8Gi" || !*pool.Spec.EnableInTreeAutoscaling {
		t.Errorf("the cluster is %+v", pool.Spec)
	}

	tab.Open(s.url+"/new/job", "Its own cluster")
	tab.Fill("Name", "first", "Entrypoint", "python train.py", "Runtime environment", "env_vars: {EPOCHS: 3}", "Existing cluster", "pool")
	tab.Press("Create job", "!Its own cluster")
	tab.Is(findingAt("Runtime environment", "EPOCHS"), "true")
	tab.Fill("Runtime environment", `env_vars: {EPOCHS: "3"}`)
	tab.Press("Continue in YAML", "!Entrypoint")
	tab.Replace(editor, "entrypoint:", "entrypiont:")
	tab.Shows("Line 9", "entrypiont")
	tab.Is(`document.querySelector(".gutter .bad").innerText`, "9")
	tab.Press("Line 9")
	tab.Is(`(e => e.value.slice(e.selectionStart, e.selectionEnd))(document.activeElement)`, "entrypiont: python train.py")
	tab.Replace(editor, "entrypiont:", "entrypoint:")
	typed := tab.Value(browser.Field(editor) + ".value")
	tab.Press("Create", "Created job first", "Timeline")

	// The text as Windows saves it, first under a name that is taken, and then where the person may not write.
	tab.Open(s.url+"/new/yaml", "Create from YAML")
	tab.Fill(editor, "\r\n---\r\n"+strings.ReplaceAll(typed, "\n", "\r\n"))
	tab.Press("Create", "a RayJob of this name exists")
	tab.Replace(editor, "namespace: "+team.namespace, "namespace: default")
	tab.Press("Create", `cannot create resource "rayjobs"`)
	tab.Fill(editor, typed+"---\n"+typed)
	tab.Shows("holds 2 objects")
	tab.Fill(editor, strings.Replace(typed, "name: first", "name: second", 1))
	tab.Press("Create", "Created job second")

	// The history keeps no value of a variable, and a copy must not run with the mark in its place.
	second := newJob(team.namespace, "second")
	s.reread(second)
	s.must(end(t.Context(), second, ""))
	s.forget(team, second)
	tab.Open(s.url+"/jobs/"+team.namespace+"/second", "from the history")
	tab.Press("Clone and edit", "has not kept this value")
	tab.Press("Create", "has not kept this value")
	tab.Replace(editor, "[removed]", "5")
	tab.Press("Create", "Created job second-rerun-")
}

func TestAnEditIsPredictedAndLosesNothing(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	cluster := newCluster(team.namespace, "shared")
	cluster.Annotations = map[string]string{rayv1.AnnotationRestart: "2027-01-01T00:00:00Z"}
	s.create(cluster)
	meanwhile := func(path, value string) {
		patch := `[{"op": "add", "path": "/spec/workerGroupSpecs/0/` + path + `", "value": ` + value + `}]`
		s.must(admin.Patch(t.Context(), cluster, client.RawPatch(types.JSONPatchType, []byte(patch))))
	}
	tab := s.signIn(team, "/clusters/"+team.namespace+"/shared", "Groups")
	tab.Press("Edit", "Review the change", "!Apply")
	tab.Press("Review the change", "Nothing: the object is as the text says")
	tab.Replace(editor, "name: shared", "name: other")
	tab.Press("Review the change", "cannot change the kind, the name or the namespace", "!Apply")
	tab.Replace(editor, "name: other", "name: shared")
	tab.Replace(editor, "maxReplicas: 5", "maxReplicas: 8 # for the launch")
	typed := tab.Value(browser.Field(editor) + ".value")

	// Neither a server that is away nor a session that has ended takes the text.
	mend := s.toServer.cut()
	tab.Press("Review the change", "does not answer")
	mend()
	tab.Value(`fetch("signout", {method: "POST"})`)
	tab.Press("Review the change", "You are signed out")
	door := tab.PressForTab("Sign in", "Kubernetes token")
	door.Fill("Kubernetes token", team.token)
	door.Press("Sign in with the token", "Edit cluster shared")
	door.Close()

	meanwhile("replicas", "3")
	tab.Press("Review the change", "What will happen", "spec.workerGroupSpecs[0].maxReplicas", "!Somebody else")
	meanwhile("maxReplicas", "6")
	tab.Press("Apply", "Nothing was applied", "spec.workerGroupSpecs[cpu].maxReplicas Theirs 6 Yours 8")
	tab.Is(browser.Field(editor)+".value", typed)
	tab.Press("Apply, with my values", "Applied the edit of cluster shared", "0 to 8")
	s.reread(cluster)
	if group := cluster.Spec.WorkerGroupSpecs[0]; *group.Replicas != 3 || *group.MaxReplicas != 8 || len(cluster.Annotations) != 1 {
		t.Errorf("the cluster has %v and %+v", cluster.Annotations, group)
	}

	tab.Press("Scale", "It has 3 replicas now")
	tab.Fill("Replicas", "9")
	tab.Press("Scale", `Replicas 9 is above the maximum of group "cpu", 8: lower it, or set the maximum to 9`)
	meanwhile("minReplicas", "2")
	tab.Fill("Maximum", "")
	tab.Press("Scale", "replicas from 3 to 9", "2 or more")
}
