package collect

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	// maxSecrets bounds the values that every log is searched for. The latest are kept.
	maxSecrets = 100
	// maskBuffer is the longest line in which a secret is sure to be found.
	maskBuffer = 128 << 10
)

// secrets are the values that a session's manifests and jobs have given under names such as PASSWORD, and its token.
type secrets struct {
	values   []string
	scrubber *redact.Scrubber
}

// learn adds the secrets of an object.
func (s *shared) learn(object map[string]any) { s.learnValues(redact.Values(object)...) }

func (s *shared) learnValues(found ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := slices.Clone(s.secrets.values)
	for _, value := range found {
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) == len(s.secrets.values) {
		return
	}
	values = values[max(0, len(values)-maxSecrets):]
	named := make([]any, len(values))
	for i, value := range values {
		named[i] = map[string]any{"secret": value}
	}
	s.secrets = secrets{values, redact.Of(named...)}
}

// learnToken adds a cluster's token, which may be empty.
func (s *shared) learnToken(token string) { s.learn(map[string]any{"token": token}) }

func (s *shared) known() secrets {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets
}

func (s *shared) scrubber() *redact.Scrubber { return s.known().scrubber }

// redacted returns a manifest without the values of its variables, and without any other secret. A reader of the
// history need not have the right to read the object itself.
func redacted(manifest *snapshot, known *redact.Scrubber) json.RawMessage {
	object := *decode[map[string]any](manifest)
	redact.NewSecrets(desired.SetByOperator).RemoveFrom(object)
	known.Object(object)
	encoded, _ := json.Marshal(object) // It has just been decoded.
	return encoded
}

// masked writes over the secrets in a log as it is read. It works on whole lines, so that none is split in two.
type masked struct {
	from   io.Reader
	values []string
	// raysOwn marks a log that Ray writes. What the user's code prints loses only the values that are known.
	raysOwn bool

	buffer []byte
	// ready has been masked, and rest is the beginning of the next line.
	ready, rest []byte
	err         error
}

// mask takes the length of the log's part, so that a short one gets a short buffer.
func (s secrets) mask(from io.Reader, length int64, raysOwn bool) io.Reader {
	if !raysOwn && len(s.values) == 0 {
		return from
	}
	return &masked{from: from, values: s.values, raysOwn: raysOwn, buffer: make([]byte, min(length+1, maskBuffer))}
}

func (m *masked) Read(into []byte) (int, error) {
	for len(m.ready) == 0 {
		if m.err != nil {
			return 0, m.err
		}
		m.refill()
	}
	n := copy(into, m.ready)
	m.ready = m.ready[n:]
	return n, nil
}

func (m *masked) refill() {
	filled := copy(m.buffer, m.rest)
	for filled < len(m.buffer) && m.err == nil {
		var n int
		n, m.err = m.from.Read(m.buffer[filled:])
		filled += n
	}
	// After a failure the unfinished line is left for the next round.
	end := bytes.LastIndexByte(m.buffer[:filled], '\n') + 1
	if m.err == io.EOF || (end == 0 && m.err == nil) { //nolint:errorlint // A reader returns io.EOF itself.
		end = filled
	}
	m.ready, m.rest = m.buffer[:end], m.buffer[end:filled]
	redact.MaskValues(m.ready, m.values)
	if m.raysOwn {
		redact.MaskRayLog(m.ready)
	}
}
