package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	// listedMark is what both versions of Ray's autoscaler log each time they have listed the Pods.
	listedMark = "Fetched pod data at resource version"
	// supervisorMark starts the lines in which the supervisor says that it restarts the autoscaler.
	supervisorMark = "raykeeper:"

	// A failure is over after this many listings without it. One is too few, since version 1 goes
	// on with a round after some errors. A write comes after a listing or two.
	listingsAfterError = 2
	listingsAfterWrite = 5
)

var (
	exceptionLine = regexp.MustCompile(`^[A-Za-z_][\w.]*(: .*)?$`)
	patchFrame    = regexp.MustCompile(`, in (_?patch|_?submit_scale_request)$`)
)

// SidecarLog is what the tail of the sidecar's log shows.
type SidecarLog struct {
	// Progress changes with each round in which the autoscaler reads the cluster. It is empty if
	// the tail shows none.
	Progress string

	// last is the newest failure, unless the autoscaler has recovered from it.
	last *failure
}

// failure is a Python exception, or else the last line of a process that keeps exiting.
type failure struct {
	text string
	// patching and readingManifest say where it was raised: in a write, or while making sense of the manifest.
	patching, readingManifest bool
}

// ReadSidecarLog reads the tail of the log of the autoscaler container, which may start anywhere.
func ReadSidecarLog(tail string) SidecarLog {
	var (
		log                SidecarLog
		trace              *failure
		lastLine           string
		listings, restarts int
	)
	for line := range strings.Lines(tail) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.Contains(line, listedMark):
			log.Progress, restarts = strings.Clone(Clip(line, maxQuoted)), 0
			listings++
			if log.last != nil && listings >= log.last.overAfter() {
				log.last = nil
			}
		case strings.HasPrefix(line, supervisorMark):
			// One restart is routine: it follows each new token.
			restarts++
			if restarts > 1 && lastLine != "" && (log.last == nil || listings > 0) {
				log.last, listings = &failure{text: lastLine}, 0
			}
			trace, lastLine = nil, ""
			continue
		case strings.HasPrefix(line, `  File "`):
			trace = cmp.Or(trace, &failure{})
			trace.addFrame(line)
		case trace != nil && exceptionLine.MatchString(line):
			trace.text = line
			log.last, trace, listings = trace, nil, 0
		}
		if strings.TrimSpace(line) != "" {
			lastLine = line
		}
	}
	return log
}

func (f *failure) addFrame(line string) {
	f.patching = f.patching || patchFrame.MatchString(line)
	f.readingManifest = f.readingManifest || strings.HasSuffix(line, "in _derive_autoscaling_config_from_ray_cr")
}

// overAfter returns how many listings show that the autoscaler has recovered from the failure.
func (f *failure) overAfter() int {
	if f.patching {
		return listingsAfterWrite
	}
	return listingsAfterError
}

// Failing reports whether the log ends in a failure that the autoscaler has not recovered from.
func (l SidecarLog) Failing() bool { return l.last != nil }

// Unauthorized reports whether that failure is a 401.
func (l SidecarLog) Unauthorized() bool { return l.Failing() && l.last.status() == "401" }

// CannotRead reports whether that failure is of a read from the API server. No round gets past
// one, so a new report from the autoscaler proves it over.
func (l SidecarLog) CannotRead() bool {
	return l.Failing() && !l.last.patching && strings.HasPrefix(l.last.text, "requests.exceptions.")
}

var (
	httpError = regexp.MustCompile(`HTTPError: (\d{3}) .* for url: https?://[^/\s]+([^?\s]*)`)
	// changing is what differs between two occurrences of one error: times, addresses in memory,
	// ids, query strings, and long or fractional numbers.
	changing = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ][\d:.,]+Z?|\b0x[0-9a-f]+|\b[0-9a-f]{8}[0-9a-f-]{8,}\b` +
		`|\?\w+=\S*|\b\d{5,}\b|\b\d+\.\d+ ?(?:s|ms|seconds)\b`)
)

// status returns the HTTP status that the failure reports, or "".
func (f *failure) status() string {
	if match := httpError.FindStringSubmatch(f.text); match != nil {
		return match[1]
	}
	return ""
}

// request returns the method and path of a failure that has a status.
func (f *failure) request() string {
	path := Quote(httpError.FindStringSubmatch(f.text)[2])
	if f.patching {
		return "PATCH " + path
	}
	return "GET " + path
}

// quote returns the failure's text without secrets, and the same for each occurrence.
func (f *failure) quote() string {
	return Quote(changing.ReplaceAllString(redact.Text(f.text), "_"))
}

func (f *failure) mentions(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(f.text, phrase) })
}

// Failure returns the text of the failure that the log ends in, without secrets, or "".
func (l SidecarLog) Failure() string {
	if !l.Failing() {
		return ""
	}
	return l.last.quote()
}
