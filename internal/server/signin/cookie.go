package signin

import (
	"net/http"
	"strings"
	"time"
)

// Cookie names one that no script can read, and that goes to no other host.
type Cookie string

// SessionCookie holds the id of a session.
const SessionCookie Cookie = "raykeeper-session"

// OverTLS reports whether a browser has sent a request over HTTPS, which ends at the Ingress.
func OverTLS(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https")
}

// name has the prefix by which a browser keeps a sibling host, such as that of a Ray dashboard, from setting the cookie.
// It works only over HTTPS.
func (c Cookie) name(r *http.Request) string {
	if OverTLS(r) {
		return "__Host-" + string(c)
	}
	return string(c)
}

// Get returns the cookie's value, or "". Two of one name count as none, since a sibling host has then planted one.
func (c Cookie) Get(r *http.Request) string {
	if found := r.CookiesNamed(c.name(r)); len(found) == 1 {
		return found[0].Value
	}
	return ""
}

// Set gives the browser a value for so long.
func (c Cookie) Set(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: c.name(r), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: OverTLS(r), SameSite: http.SameSiteLaxMode,
	})
}

// Clear takes the cookie from the browser.
func (c Cookie) Clear(w http.ResponseWriter, r *http.Request) { c.Set(w, r, "", -time.Second) }
