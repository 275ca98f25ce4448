package ray

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// An anchor is a job that only sleeps, on one node.
//
// A draining raylet exits the moment that its last task ends, and counts its objects only ten times a second. So it
// takes that task's result with it, if the result is too large to go with the reply. With an anchor there, the node
// outlasts its last task. Once the anchor is lifted, Ray waits for the node's objects as it should.
const anchorPrefix = "raykeeper-drain-"

func anchorID(node Node) string { return fmt.Sprintf("%s%x", anchorPrefix, node.ID[:8]) }

// IsAnchor reports whether a submission id is that of an anchor.
func IsAnchor(id string) bool { return strings.HasPrefix(id, anchorPrefix) }

// IsAnchor reports whether the actor is the supervisor of an anchor.
func (a Actor) IsAnchor() bool {
	return IsAnchor(strings.TrimPrefix(a.Name, "_ray_internal_job_actor_"))
}

// Anchor puts an anchor on a node for at most so long, unless the node has had one. It reports whether that is still starting.
func (w *Work) Anchor(ctx context.Context, node Node, lifetime time.Duration) (starting bool, err error) {
	jobs := Jobs{w.dashboard}
	job, err := jobs.Get(ctx, anchorID(node))
	if job != nil || err != nil {
		return job != nil && job.Status == "PENDING", err
	}
	for name := range node.Total {
		if !isAddress(name) {
			continue
		}
		request, _ := json.Marshal(map[string]any{ // Strings and numbers always encode.
			"submission_id":        anchorID(node),
			"entrypoint":           fmt.Sprintf("sleep %.0f", lifetime.Seconds()),
			"entrypoint_resources": map[string]float64{name: 0.001},
			"metadata":             map[string]string{"purpose": "keeps the results of Pod " + node.Pod + " while raykeeper drains it"},
		})
		return true, jobs.Submit(ctx, request)
	}
	return false, nil
}

// LiftAnchor ends the node's anchor, if it has one.
func (w *Work) LiftAnchor(ctx context.Context, node Node) error {
	return (&Jobs{w.dashboard}).Stop(ctx, anchorID(node))
}

// isAddress reports whether a resource is the one that Ray names after a node's address.
func isAddress(resource string) bool {
	return strings.HasPrefix(resource, "node:") && !strings.HasPrefix(resource, "node:__internal")
}

// objectStore is the resource that a node's objects take.
const objectStore = "object_store_memory"

// Stored returns the bytes of the objects that only this node holds.
func (n Node) Stored() float64 { return max(n.Total[objectStore]-n.Available[objectStore], 0) }

// Unused reports whether all of the node's resources are free, but for those that objects and an anchor take.
func (n Node) Unused() bool {
	for name, total := range n.Total {
		if name != objectStore && !isAddress(name) && n.Available[name] < total {
			return false
		}
	}
	return true
}
