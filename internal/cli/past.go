package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/task/history"
)

// latestRecord is the value of a bare --history.
const latestRecord = "latest"

func (s *apiServer) history() history.Finder {
	return history.Finder{Config: s.Config, ConfigMaps: s.Typed.CoreV1(), Chosen: os.Getenv(history.EnvServer)}
}

// pastFlag is --history, of the commands that also work on what has gone.
type pastFlag struct{ id string }

func addPast(cmd *cobra.Command) *pastFlag {
	f := &pastFlag{}
	cmd.Flags().StringVar(&f.id, "history", "", "read the history even if the object exists: its latest record, or with =`ID` that one")
	cmd.Flag("history").NoOptDefVal = latestRecord
	return f
}

func (f *pastFlag) given() bool { return f.id != "" }

// open returns the record that the flag names, or else the object's latest.
func (f *pastFlag) open(ctx context.Context, server *apiServer, named target) (*history.Past, error) {
	query := record.Query{Namespace: server.Namespace, Kind: named.Kind, Name: named.Name}
	if f.id != latestRecord {
		query.ID = f.id
	}
	return server.history().Latest(ctx, query)
}

// choose returns the record to read in place of a live object, or nil for the object itself. unread is the error of
// reading that: one that is missing is sought in the history, as is one that a reader of logs may not see.
func (f *pastFlag) choose(ctx context.Context, server *apiServer, named target, unread error) (*history.Past, error) {
	switch {
	case server == nil:
		return nil, unread
	case f.given():
		return f.open(ctx, server, named)
	case !apierrors.IsNotFound(unread) && !apierrors.IsForbidden(unread):
		return nil, unread
	}
	past, err := f.open(ctx, server, named)
	return orCause(past, err, unread)
}

// recordOf returns the latest record of an object that exists, and never that of an earlier one of its name.
func (s *apiServer) recordOf(ctx context.Context, kind string, object metav1.Object) (*history.Past, error) {
	return s.history().Latest(ctx, record.Query{Namespace: object.GetNamespace(), Kind: kind, Name: object.GetName(), UID: object.GetUID()})
}

// pastOfLive is recordOf for a command that has a cause to report if there is no record.
func pastOfLive(ctx context.Context, found withHead, cause error) (*history.Past, error) {
	past, err := found.server.recordOf(ctx, found.named.Kind, found.object)
	return orCause(past, err, cause)
}

// orCause returns a record that was found, or else the reason for which it was sought.
func orCause(past *history.Past, err, cause error) (*history.Past, error) {
	switch {
	case errors.Is(err, history.ErrNoServer):
		return nil, cause
	case errors.Is(err, history.ErrNotFound):
		return nil, fmt.Errorf("%w. The history has no record of it", cause)
	case err != nil:
		return nil, fmt.Errorf("%w. The history cannot be read: %w", cause, err)
	}
	return past, nil
}

// missing says that an object does not exist, in words of our own.
type missing struct {
	message string
	cause   error
}

func (m missing) Error() string { return m.message }
func (m missing) Unwrap() error { return m.cause }
