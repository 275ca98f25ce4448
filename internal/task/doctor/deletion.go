package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const (
	// stuckAfter is how long a finalizer may hold an object before that is reported.
	stuckAfter = 30 * time.Second
	// cleanupTime is how long a known finalizer counts as a warning, since it waits for work to be done.
	cleanupTime = 6 * time.Minute
)

// finalizerTasks says what the known finalizers wait for.
var finalizerTasks = map[string]string{
	rayv1.FinalizerJob:               "the operator to stop the job in Ray",
	rayv1.FinalizerService:           "the operator",
	rayv1.FinalizerRedisCleanup:      "the operator's Job that removes the cluster's keys from Redis",
	rayv1.FinalizerTick:              "the operator to record the run in its RayCronJob",
	metav1.FinalizerDeleteDependents: "the objects that this one owns to go",
}

// stuck explains an object that a finalizer keeps from going, or returns nil.
func (e *exam) stuck(kind string, object metav1.Object) *Finding {
	deleted, finalizers := object.GetDeletionTimestamp(), object.GetFinalizers()
	if deleted == nil || len(finalizers) == 0 || e.now.Sub(deleted.Time) < stuckAfter {
		return nil
	}
	// An unknown finalizer is the likelier cause.
	i := max(0, slices.IndexFunc(finalizers, func(name string) bool { return finalizerTasks[name] == "" }))
	name := finalizers[i]
	// The test keeps the patch from removing another finalizer if the list has changed.
	path := fmt.Sprint("/metadata/finalizers/", i)
	patch := fmt.Sprintf(`[{"op":"test", "path":%q, "value":%q}, {"op":"remove", "path":%[1]q}]`, path, strings.ReplaceAll(name, "'", ""))
	f := fault(refTo(kind, object), ReasonStuckFinalizer,
		fmt.Sprintf("it was deleted %s ago, and the finalizer %s still holds it", e.age(deleted.Time), name),
		"Get the controller that owns the finalizer running. If it is gone for good, remove the finalizer, which skips its clean-up:",
		"metadata.finalizers: "+strings.Join(finalizers, ", "))
	f.Commands = []string{
		fmt.Sprintf("kubectl -n %s patch %s %s --type=json -p '%s'", f.Object.Namespace, strings.ToLower(kind), f.Object.Name, patch),
	}
	if task := finalizerTasks[name]; task != "" {
		f.Evidence = append(f.Evidence, "it waits for "+task)
		allowed := cleanupTime
		if timeout, _ := rayspec.DeletionTimeout(object.GetAnnotations()); name == rayv1.FinalizerRedisCleanup {
			allowed = max(allowed, timeout)
		}
		if e.now.Sub(deleted.Time) < allowed {
			f.Severity = Warning
		}
	}
	return &f
}

// deleting reports whether the object is being deleted, and if so says so in its node.
func (e *exam) deleting(node *Node, object metav1.Object) bool {
	if object.GetDeletionTimestamp() == nil {
		return false
	}
	node.Health, node.State = Waiting, "being deleted"
	if f := e.stuck(node.Kind, object); f != nil {
		e.find(*f)
	}
	return true
}
