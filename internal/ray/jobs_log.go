package ray

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

const logBufferSize = 32 << 10

var logStart = regexp.MustCompile(`^\s*\{\s*"logs"\s*:\s*"$`)

// LogTail returns the end of a job's log, as LastLines would. Ray can only send the whole log, so
// the time taken grows with it, but the memory does not.
func (j *Jobs) LogTail(ctx context.Context, id string, limit int) (string, error) {
	reply, err := j.open(ctx, http.MethodGet, jobPath(id)+"/logs", nil)
	if err != nil {
		return "", err
	}
	defer reply.Close()
	// The margin keeps the cut from leaving half a token.
	tail, err := readLogTail(bufio.NewReaderSize(reply, logBufferSize), max(limit, 0)+len(reply.token))
	if err != nil {
		return "", fmt.Errorf("reading the job's log: %w", err)
	}
	return LastLines(hide(tail, reply.token), limit), nil
}

// readLogTail reads {"logs": "..."}. The json package holds a whole string in memory, so this keeps
// only the end of the string's source, and decodes that.
func readLogTail(in *bufio.Reader, limit int) (string, error) {
	var start []byte
	for !logStart.Match(start) {
		c, err := in.ReadByte()
		if err != nil {
			return "", err
		}
		start = append(start, c)
		if len(start) > 64 {
			return "", errors.New("the reply is not Ray's")
		}
	}
	// A byte takes at most six in JSON. The margin keeps a split character outside the limit.
	source, err := stringEnd(in, 6*(limit+8))
	if err != nil {
		return "", err
	}
	var log string
	if err := json.Unmarshal([]byte(`"`+string(source)+`"`), &log); err != nil {
		return "", err
	}
	return LastLines(log, limit), nil
}

// stringEnd reads up to a JSON string's closing quote. It returns at least the last keep bytes
// before it, from a point outside any escape.
func stringEnd(in *bufio.Reader, keep int) ([]byte, error) {
	var older, newer []byte
	// hexDigits counts the bytes that the present \u escape still needs.
	hexDigits, escaped := 0, false
	for {
		c, err := in.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case err != nil:
			return nil, err
		case escaped:
			escaped = false
			if c == 'u' {
				hexDigits = 4
			}
		case hexDigits > 0:
			hexDigits--
		case c == '"':
			return append(older, newer...), nil
		default:
			escaped = c == '\\'
			if len(newer) >= keep {
				older, newer = newer, older[:0]
			}
		}
		newer = append(newer, c)
	}
}
