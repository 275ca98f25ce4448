package ray

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// Credential gives a client something secret before each call, so Get should be cheap.
type Credential[T any] interface {
	Get(ctx context.Context) (T, error)
	// Invalidate reports that a call has failed in a way that a newer value might mend, so Get should read it again.
	Invalidate()
}

// access is what a client needs beside an address.
type access struct {
	token  Credential[string]
	tls    Credential[*tls.Config]
	relay  http.RoundTripper
	polled bool
}

// Option changes how a client reaches Ray.
type Option func(*access)

// WithToken sends a token with every call.
func WithToken(token Credential[string]) Option { return func(a *access) { a.token = token } }

// WithTLS speaks TLS to the GCS. Ray's HTTP servers have none.
func WithTLS(config Credential[*tls.Config]) Option { return func(a *access) { a.tls = config } }

// WithRelay hands HTTP requests to another transport. Calls to the GCS are not HTTP requests.
func WithRelay(relay http.RoundTripper) Option { return func(a *access) { a.relay = relay } }

func accessOf(options []Option) (a access) {
	for _, option := range options {
		option(&a)
	}
	return a
}

// Refused reports whether a call failed because Ray wants a token, or another one.
func Refused(err error) bool {
	if reply, answered := errors.AsType[*statusError](err); answered {
		return reply.code == http.StatusUnauthorized || reply.code == http.StatusForbidden
	}
	return status.Code(err) == codes.Unauthenticated
}

func (a access) currentToken(ctx context.Context) (string, error) {
	if a.token == nil {
		return "", nil
	}
	return a.token.Get(ctx)
}

func (a access) noteFailure(err error) {
	if a.token != nil && Refused(err) {
		a.token.Invalidate()
	}
	// A GCS that rejects a certificate only closes the connection.
	if a.tls != nil && status.Code(err) == codes.Unavailable {
		a.tls.Invalidate()
	}
}

// intercept adds the token to a call to the GCS, and tells the credentials when the call fails.
func (a access) intercept(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if a.tls != nil {
		// The dialer gets the config too, but gRPC would reduce its error to text.
		if _, err := a.tls.Get(ctx); err != nil {
			return err
		}
	}
	token, err := a.currentToken(ctx)
	if err != nil {
		return err
	}
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	err = invoke(ctx, method, request, reply, conn, options...)
	a.noteFailure(err)
	return err
}

// shortestHidden is the length from which a token is hidden. Hiding a short one, such as "RUNNING", would
// garble a reply.
const shortestHidden = 16

// hide takes the token out of what Ray says. A job may print its environment, and messages and the
// ends of logs go into status.
func hide(text, token string) string {
	if len(token) < shortestHidden {
		return text
	}
	return strings.ReplaceAll(text, token, "[token]")
}
