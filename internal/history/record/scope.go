package record

import (
	"slices"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// Scope says which of a cluster's logs are those of one RayJob.
type Scope struct {
	// Own means that the cluster ran nothing else.
	Own bool
	// Submissions and Drivers hold the job's two ids in Ray, for each attempt.
	Submissions, Drivers []string
}

// Covers reports whether a file in Ray's log folder is the job's. driver is that of ray.JobOfLog.
func (s Scope) Covers(name, driver string) bool {
	if s.Own {
		return ray.UserLog(name) || driver != ""
	}
	isDrivers := func(submission string) bool { return name == ray.DriverLog(submission) }
	return slices.ContainsFunc(s.Submissions, isDrivers) || (driver != "" && slices.Contains(s.Drivers, driver))
}
