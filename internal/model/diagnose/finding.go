// Package diagnose turns observed objects and errors into findings: what is wrong, and the fix.
// It is pure.
package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// maxQuoted bounds text that comes from elsewhere, so that the fix after it is never cut off.
const maxQuoted = 700

// Finding is one cause of an object not being ready.
type Finding struct {
	// Reason is one of the Reason constants of the API.
	Reason string
	// Message names the thing and the cause. It has no full stop.
	Message string
	// Fix is a sentence that says what to do. It is empty when waiting is enough.
	Fix string
}

func (f Finding) String() string { return strings.TrimSpace(f.Message + ". " + f.Fix) }

// About returns a copy whose message begins with what it is about, as in "head: ...".
func (f Finding) About(subject string) Finding {
	f.Message = subject + ": " + f.Message
	return f
}

// Fault reports whether something is wrong, as opposed to under way or paused.
func (f Finding) Fault() bool { return !slices.Contains(harmless, f.Reason) }

// Final reports whether waiting cannot help.
func (f Finding) Final() bool { return slices.Contains(final, f.Reason) }

var (
	harmless = []string{
		rayv1.ReasonStarting, rayv1.ReasonTerminating, rayv1.ReasonRecreating, rayv1.ReasonSchedulingGated,
		rayv1.ReasonSuspending, rayv1.ReasonSuspended, rayv1.ReasonSubmitterEnded,
		rayv1.ReasonAwaitingSubmission, rayv1.ReasonJobPending, rayv1.ReasonJobRunning, rayv1.ReasonRetrying, rayv1.ReasonStopping,
		rayv1.ReasonEnding, rayv1.ReasonQueued,
		rayv1.ReasonServeDeploying, rayv1.ReasonProxiesStarting, rayv1.ReasonShiftingTraffic,
		rayv1.ReasonCertificatePending, rayv1.ReasonRollingOut, rayv1.ReasonHeadUpdatePending,
	}
	final = []string{
		rayv1.ReasonInvalidSpec, rayv1.ReasonNotImplemented, rayv1.ReasonHeadLost,
		rayv1.ReasonAppFailed, rayv1.ReasonSubmissionFailed, rayv1.ReasonDeadline, rayv1.ReasonPreRunningDeadline,
		rayv1.ReasonStatusTimeout, rayv1.ReasonSubmitterOverdue,
		rayv1.ReasonServeRejected, rayv1.ReasonInitializingTimeout,
	}
)

// First returns the first fault, else the first finding, else nil.
func First(findings []Finding) *Finding {
	if len(findings) == 0 {
		return nil
	}
	return &findings[max(0, slices.IndexFunc(findings, Finding.Fault))]
}

// Quote makes another program's text fit into a message: one line, bounded, with no full stop,
// and without what looks like a secret.
func Quote(text string) string {
	return Clip(strings.TrimRight(strings.Join(strings.Fields(redact.Text(text)), " "), "."), maxQuoted)
}

// Clip cuts text to at most limit bytes of valid UTF-8. It takes out secrets before it cuts, since
// half a secret is not recognized.
func Clip(text string, limit int) string {
	const mark = "..."
	if len(text) > limit {
		text = redact.Text(text)
	}
	if len(text) > limit {
		text = text[:limit-len(mark)] + mark
	}
	return strings.ToValidUTF8(text, "")
}

// Count writes a number with its noun, such as "1 Pod" or "2 Pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Abridge takes what looks like a secret out of a program's output, and keeps both ends of a long
// one: a traceback has its cause last.
func Abridge(message string) string {
	const front, back = 200, 450
	message = strings.TrimSpace(redact.Text(message))
	if len(message) > front+back {
		message = message[:front] + " [...] " + message[len(message)-back:]
	}
	return strings.ToValidUTF8(message, "")
}

// Some lists the first three of some names, and counts the others.
func Some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Time writes a moment for a message. It is not relative, so that the status which holds it settles.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }
