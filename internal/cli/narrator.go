package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// narrator keeps a long command's messages, its progress line and a job's log out of each other's way.
type narrator struct {
	stdout, stderr io.Writer
	progress       *progress
	palette        palette
	// record puts the time before each message, and redraws nothing.
	record bool
	// secrets are taken out of messages. The job's log stays as it is.
	secrets *redact.Scrubber

	mu     sync.Mutex
	reason string
}

func newNarrator(cmd *cobra.Command, style, colour string) *narrator {
	stderr := cmd.ErrOrStderr()
	return &narrator{
		stdout: cmd.OutOrStdout(), stderr: stderr, progress: startProgress(stderr), record: style == "record",
		palette: colour == "true" || colour == "auto" && colours(stderr),
	}
}

func (n *narrator) say(text string, paint ...func(string) string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.progress.stop()
	text = n.secrets.Text(clean(text))
	for _, colour := range paint {
		text = colour(text)
	}
	if n.record {
		text = time.Now().Format(time.RFC3339) + " " + text
	}
	_, _ = fmt.Fprintln(n.stderr, text)
}

// wait gives the present reason to wait, or "" when there is none.
func (n *narrator) wait(reason string) {
	reason = n.secrets.Text(reason)
	switch {
	case reason == "":
		n.progress.stop()
	case !n.record:
		n.progress.update(reason)
	case reason != n.reason:
		n.say(oneLine(reason))
	}
	n.reason = reason
}

// Write prints a piece of a job's log.
func (n *narrator) Write(data []byte) (int, error) {
	n.progress.stop()
	_, err := io.WriteString(n.stdout, clean(string(data)))
	return len(data), err
}
