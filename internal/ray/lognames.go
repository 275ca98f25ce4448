package ray

import (
	"regexp"
	"strings"
)

// LogStart is how much of a file's beginning tells whose it is.
const LogStart = 256

var (
	// workerLog matches the output of a worker process: its id, its job's if it had one at its start, and its PID.
	workerLog = regexp.MustCompile(`^worker-([0-9a-f]+)-(?:([0-9a-f]{8})-)?\d+\.(out|err)$`)
	setupLog  = regexp.MustCompile(`^runtime_env_setup-([0-9a-f]{8})\.log$`)
	// jobMark is the line with which a worker that was started ahead of time says whose it has become.
	jobMark = regexp.MustCompile(`(?m)^:job_id:([0-9a-f]{8})$`)
)

// LogName returns the name that a file in the log folder had at first. Ray moves the logs of workers that have ended to old/.
func LogName(path string) string { return strings.TrimPrefix(path, "old/") }

// DriverLog names the file with the output of a submitted job's entrypoint.
func DriverLog(submission string) string { return "job-driver-" + submission + ".log" }

// UserLog reports whether a file in Ray's log folder holds what the user's own code prints.
func UserLog(name string) bool {
	return strings.HasPrefix(name, "job-driver-") || strings.HasPrefix(name, "serve/") || workerLog.MatchString(name)
}

// WorkerOfLog returns the id of the worker process whose output a file is, and "out" or "err". Both are empty for
// any other file.
func WorkerOfLog(name string) (worker, stream string) {
	if match := workerLog.FindStringSubmatch(name); match != nil {
		return match[1], match[3]
	}
	return "", ""
}

// JobOfLog returns the driver's id of the job for which a worker, or the setup of a runtime environment, wrote a
// file, or "". start is the beginning of the file.
func JobOfLog(name string, start []byte) string {
	if match := setupLog.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	match := workerLog.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	if mark := jobMark.FindSubmatch(start); mark != nil {
		return string(mark[1])
	}
	return match[2]
}
