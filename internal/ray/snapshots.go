package ray

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// maxSiblings bounds the fields that Rows keeps from beside the rows.
const maxSiblings = 32

var errMalformed = errors.New("the dashboard's reply is not Ray's, or was cut off")

// Snapshots is a client that reads what a head's dashboard shows, for keeping. It sets no deadlines.
type Snapshots struct{ *dashboard }

// NewSnapshots returns a client of the dashboard at HOST:PORT. It connects on first use.
func NewSnapshots(address string, options ...Option) *Snapshots {
	return &Snapshots{dashboard: newDashboard(address, options)}
}

// Token returns the token that the client sends, or "". Whoever keeps the replies must keep it out of them.
func (d *dashboard) Token(ctx context.Context) (string, error) { return d.currentToken(ctx) }

// File returns the reply to a path as it is.
func (s *Snapshots) File(ctx context.Context, path string) ([]byte, error) {
	reply, err := s.open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	return readAtMost(reply, s.maxReply)
}

// Document returns the decoded reply to a path. Its numbers stay as Ray wrote them.
func (s *Snapshots) Document(ctx context.Context, path string) (document any, err error) {
	data, err := s.File(ctx, path)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&document) != nil {
		return nil, errMalformed
	}
	return document, nil
}

// Rows visits the objects in the list or map that the keys of at lead to, one at a time, so that a reply of any
// length takes little memory. A row's key is its index in a list. The result holds the fields beside the rows.
func (s *Snapshots) Rows(ctx context.Context, path string, at []string, visit RowVisitor) (map[string]any, error) {
	reply, err := s.open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	r := rowReader{limited: &io.LimitedReader{R: reply, N: maxDashboardReply}, visit: visit}
	r.decoder = json.NewDecoder(r.limited)
	r.decoder.UseNumber()
	siblings, err := r.descend(at)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return siblings, err
}

// RowVisitor takes one row, which it may keep and change.
type RowVisitor func(key string, row map[string]any) error

type rowReader struct {
	decoder *json.Decoder
	limited *io.LimitedReader
	visit   RowVisitor
}

func (r rowReader) descend(at []string) (siblings map[string]any, err error) {
	if len(at) == 0 {
		return nil, r.each(func(key string) error {
			var row map[string]any
			r.limited.N = maxDashboardReply
			if r.decoder.Decode(&row) != nil {
				return errMalformed
			}
			return r.visit(key, row)
		})
	}
	here, found := map[string]any{}, false
	err = r.each(func(key string) (err error) {
		if key == at[0] {
			found = true
			siblings, err = r.descend(at[1:])
			return err
		}
		var value any
		if len(here) == maxSiblings || r.decoder.Decode(&value) != nil {
			return errMalformed
		}
		here[key] = value
		return nil
	})
	switch {
	case err == nil && !found:
		return nil, errMalformed
	case len(at) == 1:
		return here, err
	}
	return siblings, err
}

// each has read called for each value of the list or map that comes next.
func (r rowReader) each(read func(key string) error) error {
	start, _ := r.decoder.Token()
	if start != json.Delim('[') && start != json.Delim('{') {
		return errMalformed
	}
	for i := 0; r.decoder.More(); i++ {
		key := strconv.Itoa(i)
		if start == json.Delim('{') {
			name, _ := r.decoder.Token() // After an error, the read of the value fails.
			key = fmt.Sprint(name)
		}
		if err := read(key); err != nil {
			return err
		}
	}
	if _, err := r.decoder.Token(); err != nil {
		return errMalformed
	}
	return nil
}
