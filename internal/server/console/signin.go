package console

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/a-h/templ"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/server/signin"
)

// maxSignInForm is small, since anybody may send one.
const maxSignInForm = 64 << 10

func (c *Console) addSignIn(mux *http.ServeMux) {
	mux.HandleFunc("GET /signin", func(w http.ResponseWriter, r *http.Request) { c.showDoor(w, r, nil) })
	mux.HandleFunc("POST /signin", c.signInWithToken)
	mux.HandleFunc("POST /signout", func(w http.ResponseWriter, r *http.Request) {
		c.Sessions.End(w, r)
		answer{Next: "signin"}.send(w, http.StatusOK)
	})
	if c.OIDC == nil {
		return
	}
	mux.HandleFunc("GET /signin/oidc", func(w http.ResponseWriter, r *http.Request) {
		provider, err := c.OIDC.Begin(w, r, withinConsole(r.FormValue("next")))
		c.proceed(w, r, provider, err)
	})
	mux.HandleFunc("GET "+signin.CallbackPath, func(w http.ResponseWriter, r *http.Request) {
		next, err := c.OIDC.Finish(w, r, c.Sessions)
		c.proceed(w, r, withinConsole(next), err)
	})
}

func (c *Console) proceed(w http.ResponseWriter, r *http.Request, next string, err error) {
	if err != nil {
		c.showDoor(w, r, err)
		return
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// withinConsole returns the path and query of a page to go on to, and never the address of another host.
func withinConsole(next string) string {
	parsed, err := url.Parse(next)
	if err != nil || parsed.Host != "" || parsed.Scheme != "" || len(next) > 2000 {
		return "/"
	}
	return (&url.URL{Path: path.Join("/", parsed.Path), RawQuery: parsed.RawQuery}).RequestURI()
}

func (c *Console) showDoor(w http.ResponseWriter, r *http.Request, failure error) {
	host := url.URL{Host: r.Host}
	door := pages.Door{Next: r.FormValue("next"), OIDC: c.OIDC != nil, Insecure: !signin.OverTLS(r) && !isLoopback(host.Hostname())}
	status := http.StatusOK
	if failure != nil {
		door.Problem, status = sentence(failure.Error()), http.StatusUnauthorized
	}
	frame := pages.Frame{Base: c.base, Static: staticPath(), Title: "Sign in"}
	templ.Handler(pages.SignIn(frame, door), templ.WithStatus(status)).ServeHTTP(w, r)
}

func (c *Console) signInWithToken(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxSignInForm)
	switch err := c.Sessions.StartWithToken(w, r, r.PostFormValue("token")); {
	case errors.Is(err, signin.ErrUnknown):
		answer{Problem: sentence(strings.TrimPrefix(err.Error(), signin.ErrUnknown.Error()+": "))}.send(w, http.StatusUnauthorized)
	case err != nil:
		answer{Problem: problemOf(err).text}.send(w, problemOf(err).status)
	default:
		answer{Next: withinConsole(r.PostFormValue("next"))}.send(w, http.StatusOK)
	}
}
