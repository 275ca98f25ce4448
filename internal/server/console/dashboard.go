package console

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// relayLife is how long a tunnel to a head is used before the head is found, and the person's rights are tried, again.
const relayLife = 10 * time.Second

// openDashboard leads to the dashboard of the object's cluster: the live one, or else that of the object's latest record.
func openDashboard(v *visit, o *object) error {
	head, absent := v.head(v.ctx(), o.typed)
	if absent != nil {
		past, err := v.recordOf(v.ctx(), o)
		if err != nil || past.Open() {
			return absent
		}
		return v.enterPast(past, jobPage(o.job))
	}
	source := &liveDashboard{ray: v.ray, cluster: head.Cluster}
	reply, err := source.RoundTrip((&http.Request{URL: &url.URL{Path: "/api/version"}}).WithContext(v.ctx()))
	if errors.Is(err, portforward.ErrNoToken) {
		return refuse(http.StatusForbidden, "Cluster %s wants a token that you cannot read, and the console sends your own "+
			"credential to no Pod. Ask for the right to get its Secret, or run: raykeeper session %[1]s -n %s",
			head.Cluster.Name, o.Namespace)
	} else if err != nil {
		return err
	}
	_ = reply.Body.Close()
	return v.enter(string(head.Cluster.UID), source, jobPage(o.job))
}

// jobPage is where Ray's dashboard shows a job, or for nil its front page.
func jobPage(job *rayv1.RayJob) string {
	if job == nil || job.Status.JobStatus == "" {
		return ""
	}
	return "/jobs/" + url.PathEscape(job.Status.JobID)
}

func openPastDashboard(v *visit, past *history.Past) error { return v.enterPast(past, "") }

func (v *visit) enterPast(past *history.Past, page string) error {
	session, err := past.Session(v.ctx())
	if err != nil {
		return err
	}
	return v.enter(session.ID, session, page)
}

// enter sends the browser to the origin of one cluster or past session, with a code that admits it once.
func (v *visit) enter(identity string, source http.RoundTripper, page string) error {
	here := url.URL{Host: v.r.Host}
	domain, scheme := v.DashboardDomain, "http"
	if signin.OverTLS(v.r) {
		scheme = "https"
	}
	if isLoopback(here.Hostname()) {
		domain = "localhost"
	} else if domain == "" {
		return refuse(http.StatusNotImplemented, "Ray's dashboard is code of the cluster's owner, so it needs a host of its own. "+
			"Set the Helm value server.ingress.dashboardDomain, or reach the console through kubectl port-forward.")
	}
	digest := sha256.Sum256([]byte(identity))
	label := fmt.Sprintf("ray-%x", digest[:10])
	there := url.URL{Scheme: scheme, Host: label + "." + domain, Path: entryPath}
	if here.Port() != "" {
		there.Host = net.JoinHostPort(there.Host, here.Port())
	}
	there.RawQuery = "code=" + v.dashboards.invite(&admission{label: label, session: v.session, source: source, page: page})
	http.Redirect(v.w, v.r, there.String(), http.StatusSeeOther)
	return nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// liveDashboard reaches whichever Pod is the head of one cluster, with one person's rights.
type liveDashboard struct {
	ray     portforward.Ray
	cluster *rayv1.RayCluster

	mu    sync.Mutex
	relay *ray.Relay
	found time.Time
}

func (d *liveDashboard) RoundTrip(r *http.Request) (*http.Response, error) {
	relay, err := d.current(r.Context())
	if err != nil {
		return nil, err
	}
	return relay.RoundTrip(r)
}

func (d *liveDashboard) current(ctx context.Context) (*ray.Relay, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.found) < relayLife {
		return d.relay, nil
	}
	head, why, err := portforward.FindHead(ctx, d.ray.Reader, d.cluster)
	switch {
	case err != nil:
		return nil, err
	case head == nil:
		return nil, errors.New(why)
	case head.Cluster.UID != d.cluster.UID:
		return nil, errors.New("the cluster has been replaced by another of its name: open that from the console")
	}
	relay, err := d.ray.Relay(ctx, head)
	if err != nil {
		return nil, err
	}
	if d.relay != nil {
		d.relay.Close()
	}
	d.relay, d.found = relay, time.Now()
	return relay, nil
}
