package redact

import (
	"slices"

	"github.com/go-logr/logr"
)

// Error returns an error whose text is scrubbed, and which still wraps err. Nil stays nil.
func (s *Scrubber) Error(err error) error {
	if err == nil {
		return nil
	}
	if text := s.Text(err.Error()); text != err.Error() {
		return &scrubbedError{text, err}
	}
	return err
}

type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.cause }

// Logger returns a logger that scrubs each line's message, errors and texts. It calls known only for
// a line that is written. If known is nil, no value is known.
func Logger(to logr.Logger, known func() *Scrubber) logr.Logger {
	if to.GetSink() == nil {
		return to
	}
	if known == nil {
		known = func() *Scrubber { return nil }
	}
	return to.WithSink(sink{LogSink: to.GetSink(), known: known})
}

type sink struct {
	logr.LogSink
	known func() *Scrubber
	// values go with each line. Every reconcile adds some, and few write a line, so they are encoded only then.
	values []any
}

// Init leaves the sink within as it is: its own logger has set it up, and others may be using it.
func (sink) Init(logr.RuntimeInfo) {}

func (l sink) Info(level int, message string, pairs ...any) {
	s := l.known()
	l.LogSink.Info(level, s.Text(message), s.pairs(l.values, pairs)...)
}

func (l sink) Error(err error, message string, pairs ...any) {
	s := l.known()
	l.LogSink.Error(s.Error(err), s.Text(message), s.pairs(l.values, pairs)...)
}

func (l sink) WithName(name string) logr.LogSink {
	return sink{l.LogSink.WithName(name), l.known, l.values}
}

func (l sink) WithValues(pairs ...any) logr.LogSink {
	return sink{l.LogSink, l.known, slices.Concat(l.values, pairs)}
}

func (s *Scrubber) pairs(standing, own []any) []any {
	pairs := slices.Concat(standing, own)
	for i := 1; i < len(pairs); i += 2 {
		switch value := pairs[i].(type) {
		case string:
			pairs[i] = s.Text(value)
		case error:
			pairs[i] = s.Error(value)
		}
	}
	return pairs
}
