package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/server/console"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/preview"
	"github.com/raykeeper/raykeeper/test/browser"
)

const form = "application/x-www-form-urlencoded"

// No other test signs in at the provider, whose queues are shared.
func TestSignInAtAProvider(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	s.create(newJob(team.namespace, "mine"))
	tab := browser.Start(s, *patience).Strict()

	// Kubernetes takes an email only if it is verified, and this token says nothing of one.
	provider.QueueUser(&mockoidc.MockUser{Subject: "nameless"})
	tab.Open(s.url+"/jobs?q=mine", "Sign in")
	tab.Press("Sign in with your organization", "Kubernetes does not accept its token", provider.Issuer())
	tab.Open(s.url+"/signin/callback?code=stolen&state=guessed", "did not begin in this browser")

	// The API server fetches the provider's keys a while after its start.
	s.eventually(func() error {
		provider.QueueUser(&mockoidc.MockUser{Subject: team.namespace, Email: team.email(), EmailVerified: true})
		tab.Open(s.url+"/jobs?q=mine", "Sign in")
		tab.Press("Sign in with your organization")
		tab.Is(`location.pathname !== "/signin" && document.readyState`, "complete")
		if at := tab.Value("location.pathname + location.search"); at != "/jobs?q=mine" {
			return fmt.Errorf("the sign-in has ended at %s: %s", at, tab.Value("document.body.innerText"))
		}
		return nil
	})
	tab.Shows(team.email(), "1–1 of 1")
	tab.Is("document.cookie", "")

	// The API server believes a token for ten seconds more.
	time.Sleep(idTokenLife + 11*time.Second)
	s.create(newJob(team.namespace, "mine-too"))
	tab.Shows("1–2 of 2", "!signed out")
	tab.Press("mine-too", "Timeline")
	tab.Press("Sign out", "Sign in with your organization")
	tab.Open(s.url+"/jobs", "Sign in with your organization")
}

func (s *scene) postToken(token string) reply {
	s.Helper()
	return s.call("", "POST /signin", url.Values{"token": {token}, "next": {"//elsewhere.example.com/"}}.Encode(), "Content-Type", form)
}

// cookieOf signs in without a browser.
func (s *scene) cookieOf(t tenant) string {
	s.Helper()
	signedIn := s.postToken(t.token)
	s.must(signedIn.wants(http.StatusOK, `"next":"/"`))
	cookie, err := http.ParseSetCookie(signedIn.header.Get("Set-Cookie"))
	s.must(err)
	if !strings.HasPrefix(cookie.Name, "__Host-") || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		s.Fatalf("the cookie is %s", cookie)
	}
	return cookie.Name + "=" + cookie.Value
}

func TestTheConsoleAdmitsOnlyItsOwnPagesOfThoseSignedIn(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	cluster := newCluster(team.namespace, "mine")
	s.create(cluster)
	one, confirmed := "/clusters/"+team.namespace+"/mine", "uid="+string(cluster.UID)

	for _, token := range []string{"", "wrong", "two words", strings.Repeat("x", 20<<10)} {
		s.must(s.postToken(token).wants(http.StatusUnauthorized, "token"))
	}
	for _, path := range []string{"/", "/jobs", one, one + "/yaml", one + "/dashboard", "/new/job", "/past/a/b/log.txt", "/unknown"} {
		if got := s.call(team.token, "GET "+path, ""); !strings.HasPrefix(got.header.Get("Location"), "/signin?next=") {
			t.Errorf("%s without a session: got %v", path, got)
		}
	}
	cookie := s.cookieOf(team)
	page := s.call("", "GET "+one, "", "Cookie", cookie)
	s.must(page.wants(http.StatusOK, "<h1>mine</h1>"))
	policy := page.header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	s.must(s.call("", "GET "+team.path("rayclusters"), "", "Cookie", cookie).wants(http.StatusUnauthorized))
	dashboard := "ray-" + strings.Repeat("0", 20) + ".localhost"
	s.must(s.call("", "GET "+one, "", "Cookie", cookie, "Host", dashboard).wants(http.StatusUnauthorized, "with its button"))
	s.must(s.call(team.token, "GET "+team.path("rayclusters"), "", "Host", dashboard).wants(http.StatusUnauthorized, "with its button"))

	remove := func(body string, headers ...string) reply {
		return s.call("", "POST "+one+"/delete", body, append(headers, "Cookie", cookie, "Content-Type", form)...)
	}
	for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://" + dashboard}} {
		s.must(remove(confirmed, from...).wants(http.StatusForbidden))
	}
	s.must(s.call("", "GET "+one+"/delete", "", "Cookie", cookie).wants(http.StatusOK, "Delete cluster mine?"))
	s.must(remove("uid=of-an-earlier-one").wants(http.StatusConflict, "another cluster"))
	s.must(remove(strings.Repeat("x", 13<<20)).wants(http.StatusRequestEntityTooLarge, "12 MiB"))
	s.must(admin.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))

	s.must(s.call("", "POST /signout", "", "Cookie", cookie).wants(http.StatusOK))
	s.must(remove(confirmed).wants(http.StatusUnauthorized, `"signedOut":true`))
}

func TestARevokedTokenEndsAnOpenPage(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	tab := s.signIn(team, "/jobs", "No jobs yet")
	s.must(admin.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: named(team.namespace, "member")}))
	tab.Shows("You are signed out")
	tab.Open(s.url+"/jobs", "Sign in with the token")
}

func TestTheLocalConsoleNeedsItsSecretAndOneNamespace(t *testing.T) {
	s := newScene(t)
	team, other := s.newTenant("editor"), s.newTenant("editor")
	s.create(newCluster(team.namespace, "mine"), newCluster(other.namespace, "theirs"))
	config := rest.AnonymousClientConfig(plane.Config)
	config.BearerToken = team.token
	finder := history.Finder{Config: config, ConfigMaps: corev1client.NewForConfigOrDie(config)}
	handler, front, err := console.Local(t.Context(), finder, "default", preview.Settings{})
	s.must(err)
	local := httptest.NewServer(handler)
	t.Cleanup(func() { local.CloseClientConnections(); local.Close() })
	s.url = local.URL
	for _, path := range []string{"/", "/clusters", "/static/", front[:len(front)-2] + "/clusters", "/x" + front} {
		s.must(s.call("", "GET "+path, "").wants(http.StatusForbidden, "!"+front))
	}
	s.must(s.call("", "POST "+front+"new/yaml", "", "Sec-Fetch-Site", "cross-site").wants(http.StatusForbidden))

	// The kubeconfig names another namespace, and the user may list none.
	tab := browser.Start(s, *patience).Strict()
	tab.Open(local.URL+front+"clusters", "You may not see this")
	tab.Fill("Your namespace", team.namespace)
	tab.Press("Open", "mine")
	s.create(newCluster(team.namespace, "later"))
	tab.Shows("later")
	tab.Fill("Namespace", "")
	tab.Shows("mine "+team.namespace, "!theirs")
}
