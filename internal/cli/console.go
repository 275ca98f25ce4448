package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// console keeps a long command's messages, its progress line and a job's log out of each other's way.
type console struct {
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

func newConsole(cmd *cobra.Command, style, colour string) *console {
	stderr := cmd.ErrOrStderr()
	return &console{
		stdout: cmd.OutOrStdout(), stderr: stderr, progress: startProgress(stderr), record: style == "record",
		palette: colour == "true" || colour == "auto" && colours(stderr),
	}
}

func (c *console) message(text string) { c.show(text, func(plain string) string { return plain }) }

func (c *console) show(text string, paint func(string) string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.stop()
	text = paint(c.secrets.Text(clean(text)))
	if c.record {
		text = time.Now().Format(time.RFC3339) + " " + text
	}
	_, _ = fmt.Fprintln(c.stderr, text)
}

// wait gives the present reason to wait, or "" when there is none.
func (c *console) wait(reason string) {
	reason = c.secrets.Text(reason)
	switch {
	case reason == "":
		c.progress.stop()
	case !c.record:
		c.progress.update(reason)
	case reason != c.reason:
		c.message(oneLine(reason))
	}
	c.reason = reason
}

// Write prints a piece of a job's log.
func (c *console) Write(data []byte) (int, error) {
	c.progress.stop()
	_, err := io.WriteString(c.stdout, clean(string(data)))
	return len(data), err
}
