package console

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/relay"
)

const (
	// entryPath is where a dashboard's host trades a code for a cookie of its own. The console's cookie never gets there.
	entryPath                     = "/.raykeeper/enter"
	dashboardCookie signin.Cookie = "raykeeper-dashboard"
	codeLife                      = time.Minute
	maxAdmissions                 = 1024
)

var dashboardHost = regexp.MustCompile(`^(ray-[0-9a-f]{20})\.`)

// dashboardLabel returns the first label of a host that is a dashboard's, or "". Such a host serves nothing else.
func dashboardLabel(host string) string {
	if match := dashboardHost.FindStringSubmatch(host); match != nil {
		return match[1]
	}
	return ""
}

// admission lets one browser read one dashboard, for as long as its session with the console lasts.
type admission struct {
	label   string
	session *signin.Session
	source  http.RoundTripper
	// page is where the dashboard opens.
	page string
}

// dashboards serves the hosts of Ray's dashboards. Their pages are code of the clusters' owners, and so each has an origin
// that it shares with no other, and not with the console.
type dashboards struct {
	redeeming sync.Mutex
	// Both hold admissions: invited by their codes, and admitted by their cookies.
	invited, admitted *cache.LRUExpireCache
}

func newDashboards() *dashboards {
	return &dashboards{invited: cache.NewLRUExpireCache(maxAdmissions), admitted: cache.NewLRUExpireCache(maxAdmissions)}
}

func (d *dashboards) invite(a *admission) (code string) {
	code = rand.Text()
	d.invited.Add(code, a, codeLife)
	return code
}

func (d *dashboards) serve(w http.ResponseWriter, r *http.Request, label string) {
	w.Header().Set("Content-Security-Policy", record.InertPolicy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	find := func(among *cache.LRUExpireCache, key string) *admission {
		found, _ := among.Get(key)
		if a, _ := found.(*admission); a != nil && a.label == label && a.session.Life.Err() == nil {
			return a
		}
		http.Error(w, "Open this dashboard with its button in the console.", http.StatusUnauthorized)
		return nil
	}
	switch {
	case r.Method != http.MethodGet:
		http.Error(w, "Through the console, a dashboard can only be read.", http.StatusMethodNotAllowed)
	case r.URL.Path == entryPath:
		code, cookie := r.URL.Query().Get("code"), rand.Text()
		d.redeeming.Lock()
		defer d.redeeming.Unlock()
		if a := find(d.invited, code); a != nil {
			d.invited.Remove(code)
			d.admitted.Add(cookie, a, signin.SessionLife)
			dashboardCookie.Set(w, r, cookie, signin.SessionLife)
			w.Header().Set("Location", "/#"+a.page)
			w.WriteHeader(http.StatusSeeOther)
		}
	default:
		if a := find(d.admitted, dashboardCookie.Get(r)); a != nil {
			relay.Serve(w, r, a.source, relay.PagePolicy)
		}
	}
}
