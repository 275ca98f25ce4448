package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// progress says what a long wait is for. A terminal gets one line, redrawn with the time spent.
// Anything else gets a line for each new reason.
type progress struct {
	w       io.Writer
	width   int
	started time.Time

	mu     sync.Mutex
	reason string
	redraw *time.Timer
}

func startProgress(w io.Writer) *progress {
	return &progress{w: w, width: terminalWidth(w), started: time.Now()}
}

// update gives the current reason. It may follow stop.
func (p *progress) update(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reason = oneLine(reason)
	if reason == p.reason || reason == "" {
		return
	}
	p.reason = reason
	if p.width == 0 {
		_, _ = fmt.Fprintln(p.w, p.line())
		return
	}
	if p.redraw == nil {
		p.redraw = time.AfterFunc(time.Second, p.tick)
	}
	p.draw(p.line())
}

// stop clears the line, so that other output can follow.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reason = ""
	if p.redraw != nil {
		p.redraw.Stop()
		p.redraw = nil
		p.draw("")
	}
}

func (p *progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.redraw != nil {
		p.draw(p.line())
		p.redraw.Reset(time.Second)
	}
}

func (p *progress) line() string {
	return fmt.Sprintf("[%s] %s", time.Since(p.started).Truncate(time.Second), p.reason)
}

// draw stays off the last column: a line that wraps cannot be drawn over.
func (p *progress) draw(line string) {
	runes := []rune(line + strings.Repeat(" ", p.width))
	_, _ = fmt.Fprintf(p.w, "\r%s\r", string(runes[:p.width-1]))
}
