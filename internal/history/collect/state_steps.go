package collect

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

const (
	// Ray's state API gives at most 10,000 rows at once.
	stateQuery = "?detail=1&limit=10000"
	failedOnly = "&filter_keys=state&filter_predicates=%3D&filter_values=FAILED"

	maxTasksOfJob = 10_000
	maxRows       = 100_000
	// jobsPerCopy and nodesPerCopy bound what one copy asks about one by one. The rest wait for the next.
	jobsPerCopy  = 10
	nodesPerCopy = 10
	// nodePeriod is how often a node's processes are copied.
	nodePeriod = 5 * time.Minute
	// taskReportTime is a little more than the second that a worker may take to report its tasks.
	taskReportTime = 1200 * time.Millisecond

	settledJobs = "ray/settled-jobs.json"
)

// stateRows leads to the rows in a reply of the state API.
var stateRows = []string{"data", "result", "result"}

// rayState is what the steps have learnt for the steps after them.
type rayState struct {
	// jobs are those that had a driver, and settled marks the drivers whose tasks were copied after their end.
	jobs    []record.Job
	settled map[string]bool
	// tasksCopied holds when those of each other driver were.
	tasksCopied map[string]time.Time
	// nodes holds when each living node's details were copied.
	nodes map[string]time.Time
	// classes holds those of the living actors.
	classes map[string]bool
	// failuresCut means that the cluster has more failed tasks than Ray gives at once.
	failuresCut bool
}

// copyAll takes the steps in the order of their worth, in case a last copy runs out of time.
func (c *stateCopier) copyAll(ctx context.Context) {
	c.step(ctx, "jobs", c.copyJobs)
	if c.last {
		c.awaitTaskReports(ctx)
	}
	c.step(ctx, "failed tasks", c.copyFailedTasks)
	c.step(ctx, "nodes", c.copyNodes)
	c.step(ctx, "actors", c.copyActors)
	c.copyOnce(ctx)
	c.step(ctx, "tasks", c.copyTasksOfJobs)
	c.step(ctx, "autoscaler status", c.document(archive.ClusterStatus, "/api/cluster_status?format=1"))
	c.step(ctx, "events", c.document(archive.RayEvents, "/events?"+c.uncached()))
	c.step(ctx, "placement groups", func(ctx context.Context) error {
		_, err := c.copyTable(ctx, archive.PlacementGroups, maxRows, "/api/v0/placement_groups"+stateQuery,
			stateRows, field("placement_group_id"))
		return err
	})
	// Asking makes the dashboard load Serve, and join the cluster as a driver.
	if c.seen.classes["ServeController"] {
		c.step(ctx, "Serve applications", c.document(archive.Serve, "/api/serve/applications/"))
	}
	c.step(ctx, "details of nodes", c.copyNodeDetails)
}

// uncached returns a query that gets past the dashboard's cache. Ray 2.39 has no such option, and answers with its
// reply to the previous request of the same address, however old. It keeps a reply for each address, so only a last
// copy takes a new one.
func (c *stateCopier) uncached() string {
	if c.last {
		return fmt.Sprint("nocache=1&at=", time.Now().UnixMilli())
	}
	return "nocache=1"
}

// copyOnce takes the steps whose result never changes.
func (c *stateCopier) copyOnce(ctx context.Context) {
	c.shared.mu.Lock()
	done := c.shared.frontEnd != ""
	c.shared.mu.Unlock()
	if done {
		return
	}
	c.step(ctx, "metadata", c.document(archive.Metadata, "/api/v0/cluster_metadata"))
	c.step(ctx, "time zone", c.document(archive.Timezone, "/timezone"))
	c.step(ctx, "web pages", func(ctx context.Context) error {
		files, err := c.dashboard.FrontEnd(ctx)
		if err != nil {
			return err
		}
		digest, err := c.archive.PutFrontEnd(ctx, files)
		c.shared.mu.Lock()
		defer c.shared.mu.Unlock()
		c.shared.frontEnd = digest
		return err
	})
}

func (c *stateCopier) copyJobs(ctx context.Context) error {
	var jobs []record.Job
	_, err := c.copyTable(ctx, archive.Jobs, maxRows, "/api/jobs/", nil, func(_ string, row map[string]any) string {
		job := record.Job{Submission: text(row["submission_id"]), Driver: text(row["job_id"]), Status: text(row["status"])}
		job.Start, job.End = number(row["start_time"]), number(row["end_time"])
		if !c.seen.settled[job.Driver] {
			c.shared.learn(map[string]any{"env": row["runtime_env"], "entrypoint": row["entrypoint"]})
		}
		if job.Driver != "" && len(jobs) < maxRows {
			jobs = append(jobs, job)
		}
		if job.Submission != "" {
			return "submission " + job.Submission
		}
		return "driver " + job.Driver
	})
	if err == nil {
		c.seen.jobs = jobs
	}
	return err
}

// awaitTaskReports gives the tasks of a job that has only just ended the time to show their end.
func (c *stateCopier) awaitTaskReports(ctx context.Context) {
	var pause time.Duration
	for _, job := range c.seen.jobs {
		if job.Over() {
			pause = max(pause, time.Until(time.UnixMilli(job.End).Add(taskReportTime)))
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(min(pause, taskReportTime)):
	}
}

func (c *stateCopier) copyNodes(ctx context.Context) error {
	alive := map[string]time.Time{}
	beside, err := c.copyTable(ctx, archive.Nodes, maxRows, "/nodes?view=summary&"+c.uncached(), []string{"data", "summary"},
		func(_ string, row map[string]any) string {
			raylet, _ := row["raylet"].(map[string]any)
			id := text(raylet["nodeId"])
			if raylet["state"] == "ALIVE" && len(alive) < maxRows {
				alive[id] = c.seen.nodes[id]
			}
			return id
		})
	if err != nil {
		return err
	}
	c.seen.nodes = alive
	return c.put(ctx, archive.NodeResources, beside["nodeLogicalResources"])
}

// copyNodeDetails takes the nodes that have waited longest.
func (c *stateCopier) copyNodeDetails(ctx context.Context) error {
	nodes := c.seen.nodes
	ids := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int { return nodes[a].Compare(nodes[b]) })
	for _, id := range ids[:min(len(ids), nodesPerCopy)] {
		if !c.last && time.Since(nodes[id]) < nodePeriod {
			break
		}
		nodes[id] = time.Now()
		if err := c.document(archive.OfNode(id), "/nodes/"+url.PathEscape(id)+"?"+c.uncached())(ctx); err != nil {
			return err
		}
		delete(c.digests, archive.OfNode(id))
	}
	return nil
}

func (c *stateCopier) copyActors(ctx context.Context) error {
	classes := map[string]bool{}
	_, err := c.copyTable(ctx, archive.Actors, maxRows, "/logical/actors?"+c.uncached(), []string{"data", "actors"},
		func(id string, row map[string]any) string {
			if class := text(row["className"]); row["state"] == "ALIVE" && (class == "ServeController" || class == "_StatsActor") {
				classes[class] = true
			}
			return id
		})
	if err == nil {
		c.seen.classes = classes
	}
	return err
}
