package signin

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const (
	// SessionLife is how long a person stays signed in, unless the credential ends first.
	SessionLife = 12 * time.Hour
	// maxSessionsPerUser keeps one user from filling the server's memory. A further one ends that user's oldest.
	maxSessionsPerUser = 20
)

// Session is one browser of one person.
type Session struct {
	*Caller
	User string
	// Life is done once the session has ended.
	Life context.Context //nolint:containedctx // Streams outlast the request that signed in, and must end with the session.

	id  string
	end context.CancelFunc
}

// Sessions holds the credentials of those who are signed in, in memory only. A browser gets just a random id.
type Sessions struct {
	Door *Door

	mu     sync.Mutex
	byID   map[string]*Session
	byUser map[string][]*Session
}

// StartWithToken signs in the holder of a Kubernetes token, as it was pasted.
func (s *Sessions) StartWithToken(w http.ResponseWriter, r *http.Request, pasted string) error {
	token := strings.TrimPrefix(strings.Trim(strings.TrimSpace(pasted), `"'`), "Bearer ")
	if !wellFormed(token) {
		return fmt.Errorf("%w: a token is one line without spaces, of at most %d KiB", ErrUnknown, maxToken>>10)
	}
	return s.start(w, r, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))
}

func (s *Sessions) start(w http.ResponseWriter, r *http.Request, tokens oauth2.TokenSource) error {
	config := rest.CopyConfig(s.Door.anonymous)
	config.Wrap(transport.TokenSourceWrapTransport(tokens))
	caller := Holding(config)
	user, err := caller.Name(r.Context())
	if err != nil {
		return err
	}
	if earlier, err := s.Of(r); err == nil {
		earlier.end()
	}
	session := &Session{Caller: caller, User: user, id: rand.Text()}
	session.Life, session.end = context.WithTimeout(context.Background(), SessionLife)
	s.add(session)
	context.AfterFunc(session.Life, func() { s.forget(session) })
	SessionCookie.Set(w, r, session.id, SessionLife)
	return nil
}

func (s *Sessions) add(session *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID, s.byUser = map[string]*Session{}, map[string][]*Session{}
	}
	own := append(s.byUser[session.User], session)
	if len(own) > maxSessionsPerUser {
		own[0].end()
		own = own[1:]
	}
	s.byID[session.id], s.byUser[session.User] = session, own
}

func (s *Sessions) forget(session *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byID, session.id)
	s.byUser[session.User] = slices.DeleteFunc(s.byUser[session.User], func(other *Session) bool { return other == session })
	if len(s.byUser[session.User]) == 0 {
		delete(s.byUser, session.User)
	}
}

// Of returns the session of the browser that has sent a request.
func (s *Sessions) Of(r *http.Request) (*Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.byID[SessionCookie.Get(r)]; session != nil && session.Life.Err() == nil {
		return session, nil
	}
	return nil, ErrUnknown
}

// End signs out the browser that has sent a request.
func (s *Sessions) End(w http.ResponseWriter, r *http.Request) {
	if session, err := s.Of(r); err == nil {
		session.end()
	}
	SessionCookie.Clear(w, r)
}
