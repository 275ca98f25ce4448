package logs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/raykeeper/raykeeper/internal/task/history"
)

// PrintPast prints the driver's log of a past job's attempt, counted from 1, or with 0 of its last. Where the history
// has none, it prints what it has of the submitter's output.
func (f *Follower) PrintPast(ctx context.Context, past *history.Past, attempt int) error {
	details, err := past.Details(ctx)
	if err != nil {
		return err
	}
	log, err := past.DriverLog(ctx, attempt)
	if err != nil && details.SubmitterLog != "" && attempt == 0 {
		f.Say(fmt.Sprintf("This is the log of the submitter, from %s, since %v.", past.Describe(), err))
		_, err = io.WriteString(f.Log, details.SubmitterLog)
		return err
	} else if err != nil {
		return fmt.Errorf("%w; see why with: raykeeper doctor rayjob/%s -n %s --history=%s", err, past.Name, past.Namespace, past.ID)
	}
	defer func() { _ = log.Close() }()
	f.Say(fmt.Sprintf("This is the log from %s.", past.Describe()))
	if err := copyLines(f.Log, log); err != nil {
		return err
	}
	sayShortfalls(f.Say, details.Shortfalls)
	return nil
}

// PrintPastWorkers prints all that the history has of a job's workers, as POD/FILE:LINE:TEXT.
func (f *Follower) PrintPastWorkers(ctx context.Context, past *history.Past) error {
	workers := *f
	workers.Log = &withoutDriver{to: f.Log}
	if err := workers.SearchPast(ctx, past, "^"); !errors.Is(err, ErrNoMatch) {
		return err
	}
	return nil
}

var driverLine = regexp.MustCompile(`^[^/]+/(?:[^/:]+/)?job-driver-`)

// withoutDriver leaves out of a search's result the lines of the driver. Each write is of whole lines.
type withoutDriver struct{ to io.Writer }

func (w *withoutDriver) Write(lines []byte) (int, error) {
	var kept []byte
	for line := range bytes.Lines(lines) {
		if !driverLine.Match(line) {
			kept = append(kept, line...)
		}
	}
	_, err := w.to.Write(kept)
	return len(lines), err
}

func sayShortfalls(say func(string), shortfalls []string) {
	for _, shortfall := range shortfalls {
		say("The record is not whole: " + shortfall)
	}
}

// SavePast writes the logs of a past record's Pods into a directory of each Pod's name.
func (s Saver) SavePast(ctx context.Context, past *history.Past, nodeType, dir string) error {
	details, err := past.Details(ctx)
	if err != nil {
		return err
	}
	if nodeType == AllNodes {
		nodeType = ""
	}
	packed, err := past.Logs(ctx, nodeType)
	if err != nil {
		return err
	}
	defer func() { _ = packed.Close() }()
	root, err := openDir(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	s.Waiting("reading " + past.Describe())
	files, skipped, err := unpack(root, packed, limits{maxBytes, maxEntries})
	sayShortfalls(s.Note, details.Shortfalls)
	if len(skipped) > 0 {
		s.Note(skippedNote(skipped))
	}
	if err != nil {
		return fmt.Errorf("%w; %s holds what had arrived", err, dir)
	} else if files == 0 {
		_ = os.Remove(dir) // One that holds anything stays.
		return fmt.Errorf("%s holds no logs of such Pods", past.Describe())
	}
	s.Say(fmt.Sprintf("%s: %d files, from %s", dir, files, past.Describe()))
	return nil
}
