package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

// Local returns the console of a kubeconfig's user, for a port on the loopback address, and the path of its front page.
// The finder has that user's connection, and home is the kubeconfig's namespace.
//
// That path is the secret which keeps out the machine's other users, and the web pages that its browser shows. A cookie would
// not do: a browser sends it to every port of the host, on which anybody can listen.
func Local(ctx context.Context, finder history.Finder, home string, operator preview.Settings) (http.Handler, string, error) {
	config := finder.Config
	caller := signin.Holding(config)
	user, err := caller.Name(ctx)
	if errors.Is(err, signin.ErrUnknown) {
		return nil, "", errors.New("the API server refuses the kubeconfig's credentials: sign in again, or choose another --context")
	} else if err != nil {
		return nil, "", err
	}
	records := func(ctx context.Context, take func(record.Changes) error) error {
		err := finder.Watch(ctx, record.KindJob, take)
		if errors.Is(err, history.ErrNoServer) {
			err = fmt.Errorf("%w: %w", live.ErrNoHistory, err)
		}
		return err
	}
	c, err := New(ctx, Options{Watcher: config, Operator: operator, Records: records, History: finder})
	if err != nil {
		return nil, "", err
	}
	secret := strings.ToLower(rand.Text())
	c.base, c.home, c.owner = "/"+secret+"/", home, &signin.Session{Caller: caller, User: user, Life: ctx}
	return c.Handler(func(pages http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			given, _, below := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
			switch {
			case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 0:
				http.Error(w, "Open the link that raykeeper console has printed. It is another at each start.", http.StatusForbidden)
			case !below:
				http.Redirect(w, r, c.base, http.StatusSeeOther)
			default:
				http.StripPrefix("/"+secret, pages).ServeHTTP(w, r)
			}
		})
	}), c.base, nil
}
