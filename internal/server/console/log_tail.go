package console

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	// tailLines and tailBytes bound what waits to be sent. Older lines are counted and dropped, as the viewer would drop them.
	tailLines, tailBytes = 5000, 1 << 20
	// longestLine is the length at which a line is broken.
	longestLine = 16 << 10
	maxPattern  = 1000
	// mostMarks is the most matches that are marked in one line.
	mostMarks = 50
)

var (
	// workerLine matches the start of a line that is printed as POD/FILE:LINE:TEXT.
	workerLine = regexp.MustCompile(`^([^:]+):\d+:`)
	// longID matches that of a worker in the name of its file.
	longID = regexp.MustCompile(`([0-9a-f]{8})[0-9a-f]{48}`)
	// raysMark matches the lines by which Ray notes what a worker does.
	raysMark = regexp.MustCompile(`^:(job_id|task_name|actor_name|task_attempt_start|task_attempt_end|info_message):`)
)

// logLine is a line of the log, or something that is said about it.
type logLine struct {
	// Every second one of the pieces is a match of the search.
	Pieces []string `json:"pieces,omitempty"`
	From   string   `json:"from,omitempty"`
	Said   string   `json:"said,omitempty"`
	size   int
}

// logLines is what the viewer gets at a time.
type logLines struct {
	Lines []logLine `json:"lines,omitempty"`
	// Skipped counts those before them that were dropped.
	Skipped int    `json:"skipped,omitempty"`
	Waiting string `json:"waiting,omitempty"`
}

// tail is a Writer that keeps the latest lines which match a search, until they are taken. It is safe for concurrent use.
type tail struct {
	// search is nil for all lines.
	search    *regexp.Regexp
	ofWorkers bool

	mu      sync.Mutex
	partial []byte
	pending logLines
	size    int
	changed bool
}

// newTail takes a text to find in any case, or a regular expression between slashes.
func newTail(search string, ofWorkers bool) (t *tail, err error) {
	t = &tail{ofWorkers: ofWorkers, changed: true}
	pattern := "(?i)" + regexp.QuoteMeta(search)
	switch {
	case search == "":
		return t, nil
	case len(search) > maxPattern:
		return nil, refuse(http.StatusBadRequest, "The search is too long: give at most %d bytes.", maxPattern)
	case len(search) > 2 && search[0] == '/' && search[len(search)-1] == '/':
		pattern = search[1 : len(search)-1]
	}
	if t.search, err = regexp.Compile(pattern); err != nil {
		return nil, refuse(http.StatusBadRequest, "The search is no regular expression (%v). Without the slashes it is plain text.", err)
	}
	return t, nil
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for rest := data; len(rest) > 0; {
		room := rest[:min(len(rest), longestLine-len(t.partial))]
		line, _, ended := bytes.Cut(room, []byte("\n"))
		t.partial, rest = append(t.partial, line...), rest[len(line):]
		if ended {
			rest = rest[1:]
		}
		if ended || len(t.partial) == longestLine {
			t.endLine()
		}
	}
	return len(data), nil
}

func (t *tail) endLine() {
	text := strings.TrimRight(redact.Uncoloured(string(t.partial)), "\r")
	t.partial = t.partial[:0]
	var from string
	if start := workerLine.FindStringSubmatch(text); t.ofWorkers && start != nil {
		from, text = longID.ReplaceAllString(start[1], "$1…"), text[len(start[0]):]
		if raysMark.MatchString(text) {
			return
		}
	}
	// A progress bar draws itself again after a carriage return.
	text = text[strings.LastIndexByte(text, '\r')+1:]
	if t.search == nil || t.search.MatchString(text) || from != "" && t.search.MatchString(from) {
		t.add(logLine{Pieces: t.pieces(text), From: from, size: len(text) + len(from)})
	}
}

func (t *tail) pieces(text string) (pieces []string) {
	done := 0
	if t.search != nil {
		for _, match := range t.search.FindAllStringIndex(text, mostMarks) {
			pieces, done = append(pieces, text[done:match[0]], text[match[0]:match[1]]), match[1]
		}
	}
	return append(pieces, text[done:])
}

func (t *tail) add(line logLine) {
	lines := append(t.pending.Lines, line)
	t.size, t.changed = t.size+line.size, true
	for len(lines) > tailLines || t.size > tailBytes {
		if lines[0].Said == "" {
			t.pending.Skipped++
		}
		t.size, lines[0], lines = t.size-lines[0].size, logLine{}, lines[1:]
	}
	t.pending.Lines = lines
}

func (t *tail) say(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(logLine{Said: redact.Text(text)})
}

func (t *tail) wait(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	reason = redact.Text(reason)
	t.changed, t.pending.Waiting = t.changed || reason != t.pending.Waiting, reason
}

// take returns what has come since the last call. The last one also gives a line that has no end.
func (t *tail) take(last bool) (lines logLines, changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last && len(t.partial) > 0 {
		t.endLine()
	}
	lines, changed = t.pending, t.changed
	t.pending, t.size, t.changed = logLines{Waiting: lines.Waiting}, 0, false
	return lines, changed
}
