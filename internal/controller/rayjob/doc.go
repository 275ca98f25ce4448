// Package rayjob is the RayJob controller. It acts through the objects that it creates, and through
// Ray's Jobs API.
//
// An attempt is one try at running the entrypoint, with one cluster and one job id. Each pass moves
// it by at most one state, which docs/jobs.md describes:
//
//   - observe reads the job's children, and the latest reply of the follower that polls its head.
//   - makePlan is pure. It has a file for each stage: plan_start.go, plan_running.go and so on.
//   - apply writes the children and the job's own metadata.
//   - report stores what nextStatus builds, and writes an event about it.
//
// Every attempt starts in planner.begin, so that is where a job is held back or let go.
package rayjob
