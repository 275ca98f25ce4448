package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

const (
	maxPattern = 1 << 10
	// maxLine is the length beyond which a line is searched in pieces.
	maxLine = 256 << 10
)

// Search prints the lines of logs that match a pattern, as grep does.
type Search struct {
	pattern *regexp.Regexp
	lines   *bufio.Reader
}

// NewSearch takes a regular expression in the syntax of RE2.
func NewSearch(pattern string) (*Search, error) {
	if pattern == "" || len(pattern) > maxPattern {
		return nil, fmt.Errorf("give a regular expression of 1 to %d bytes", maxPattern)
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf(`%w; write \ before a character such as ( or [ to find it`, err)
	}
	return &Search{pattern: compiled, lines: bufio.NewReaderSize(nil, maxLine)}, nil
}

// In writes each line of a log that matches, after the log's name and the line's number.
func (s *Search) In(to io.Writer, name string, log io.Reader) error {
	s.lines.Reset(log)
	for number := 1; ; {
		line, err := s.lines.ReadSlice('\n')
		if text := bytes.TrimRight(line, "\r\n"); len(line) > 0 && s.pattern.Match(text) {
			if _, err := fmt.Fprintf(to, "%s:%d:%s\n", name, number, text); err != nil {
				return err
			}
		}
		switch {
		case err == nil:
			number++
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}
