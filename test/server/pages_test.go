package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/test/browser"
)

const firstName = `document.querySelector("tbody .name").innerText`

// forget deletes a job once the history has its end.
func (s *scene) forget(owner tenant, job *rayv1.RayJob) {
	s.Helper()
	s.eventually(func() error {
		return s.call(owner.token, "GET /history/v1/records?name="+job.Name, "").wants(http.StatusOK, `"end":`)
	})
	s.must(admin.Delete(s.Context(), job))
}

func TestListsFollowTheCluster(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	tab := s.signIn(team, "/jobs", "No jobs yet")
	tab.Value(`window.requests = new Set(),
		new PerformanceObserver(list => list.getEntries().forEach(e => requests.add(e.name))).observe({type: "resource"})`)
	jobs := make([]*rayv1.RayJob, 60)
	for i := range jobs {
		jobs[i] = newJob(team.namespace, fmt.Sprintf("job-%02d", i))
		s.create(jobs[i])
	}
	tab.Shows("1–50 of 60", "Starting 60")
	s.must(end(t.Context(), jobs[7], "ValueError: bad shard"))
	s.must(end(t.Context(), jobs[8], ""))
	s.forget(team, jobs[7])
	tab.Shows("All 60", "Failed 1", "Succeeded 1")
	// Only the page's icon may have been fetched late.
	tab.Is(`[...requests].filter(name => !name.endsWith(".svg"))`, "")

	tab.Press("Name", "1–50 of 60")
	tab.Is(firstName, "job-00")
	tab.Press("Next", "51–60 of 60", "job-59", "!job-49")
	tab.Press("Name", "1–50 of 60")
	tab.Is(firstName, "job-59")
	tab.Keys("/")
	tab.Is("document.activeElement.name", "q")
	tab.Fill("Search jobs", "job-0")
	tab.Shows("1–10 of 10")
	tab.Press("Failed 1", "job-07 past", "ValueError: bad shard", "!job-08")
	tab.Is("location.search", "?q=job-0&sort=-name&state=Failed")

	// The focus stays on its row while others come before it.
	tab.Press("All 10", "1–10 of 10")
	tab.Value(`document.querySelector("a[href$=job-03]").focus()`)
	s.create(newJob(team.namespace, "job-0z"))
	tab.Shows("1–11 of 11")
	tab.Is("document.activeElement.innerText", "job-03")
	tab.Fill("Search jobs", "nothing of the kind")
	tab.Shows("Nothing matches")

	tab.Open(s.url+"/jobs/"+team.namespace+"/job-07", "from the history", "AppFailed", "ValueError: bad shard", "Timeline")
	tab.Press("YAML", "entrypoint: python train.py")
	tab.Press("Overview", "Timeline")
	tab.Open(s.url+"/", "Needs attention", "job-07", "No cluster holds anything")
	tab.Open(s.url+"/jobs?page=x", "give a number from 1")
	tab.Open(s.url+"/services/"+team.namespace+"/absent", "has no service absent")
}

func TestTenantsSeeNothingOfEachOther(t *testing.T) {
	s := newScene(t)
	red, blue := s.newTenant("editor"), s.newTenant("viewer")
	for name, team := range map[string]tenant{"red": red, "blue": blue} {
		past := newJob(team.namespace, name+"-past")
		s.create(newCluster(team.namespace, name+"-cluster"), newJob(team.namespace, name+"-job"), past)
		s.must(end(t.Context(), past, "it broke"))
		s.forget(team, past)
	}
	redTab := s.signIn(red, "/jobs", "red-job", "red-past past", "!blue")
	blueTab := s.signIn(blue, "/jobs", "blue-job", "blue-past past", "!red-")
	s.create(newJob(blue.namespace, "blue-later"), newJob(red.namespace, "red-later"))
	blueTab.Shows("blue-later", "!red-")
	redTab.Shows("red-later", "!blue")
	redTab.Is(browser.Field("Namespace")+".innerText", "All namespaces\n"+red.namespace)
	record := blueTab.Value(`document.querySelector("a[href^=past]").pathname`)

	redTab.Open(s.url+"/", "red-past", "!blue", "!"+blue.namespace)
	theirs := "/clusters/" + blue.namespace + "/blue-cluster"
	for _, path := range []string{
		"/jobs?namespace=" + blue.namespace, "/?namespace=" + blue.namespace, theirs, theirs + "/yaml", theirs + "/edit",
		theirs + "/delete",
		theirs + "/dashboard", "/jobs/" + blue.namespace + "/blue-past", record, record + "/log.txt", record + "/dashboard",
	} {
		redTab.Open(s.url+path, "You may not see this", "!it broke", "!rayproject")
	}

	// A viewer is offered no action, and Kubernetes refuses one that is asked for all the same.
	blueTab.Open(s.url+theirs, "Groups", "!Delete", "!Edit", "!Scale")
	blueTab.Open(s.url+theirs+"/delete", "Delete cluster blue-cluster?")
	blueTab.Press("Delete cluster", `cannot delete resource "rayclusters"`)

	// A right that is taken away closes a page that is open.
	blueTab.Open(s.url+"/clusters", "blue-cluster")
	s.must(admin.Delete(t.Context(), &rbacv1.RoleBinding{ObjectMeta: named(blue.namespace, "raykeeper-viewer")}))
	blueTab.Shows("You may not list rayclusters")
}

func TestPagesSayWhenTheyAreCutOff(t *testing.T) {
	s := newScene(t)
	team := s.newTenant("editor")
	s.create(newCluster(team.namespace, "first"))
	tab := s.signIn(team, "/clusters", "first")
	for name, cut := range map[string]*hop{"server": s.toServer, "kubernetes": s.toKubernetes} {
		mend := cut.cut()
		tab.Is(`document.getElementById("connection").hidden`, "false")
		tab.Shows("first")
		s.create(newCluster(team.namespace, "without-"+name))
		mend()
		tab.Shows("without-" + name)
		tab.Is(`document.getElementById("connection").hidden`, "true")
	}
	tab.Press("first", "Groups")
	s.must(admin.Delete(t.Context(), newCluster(team.namespace, "first")))
	tab.Shows("It may have been deleted", "Groups")
}

func TestEveryPageKeepsTextAsTextAndFitsANarrowScreen(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script><b id="planted">`
	s := newScene(t)
	team := s.newTenant("editor")
	job, cluster := newJob(team.namespace, "a-job-with-a-name-that-is-as-long-as-any-can-be"), newCluster(team.namespace, "shared")
	job.Spec.Entrypoint, job.Annotations = "</textarea>"+markup, map[string]string{"note": markup}
	cluster.Spec.RayVersion, cluster.Spec.HeadGroupSpec.Template.Spec.Containers[0].Image = markup, markup
	schedule := &rayv1.RayCronJob{ObjectMeta: named(team.namespace, "nightly")}
	schedule.Spec = rayv1.RayCronJobSpec{Schedule: markup, JobTemplate: job.Spec}
	service := &rayv1.RayService{ObjectMeta: named(team.namespace, "chat"), Spec: rayv1.RayServiceSpec{RayClusterConfig: cluster.Spec}}
	s.create(job, cluster, schedule, service)
	s.must(end(t.Context(), job, markup))
	service.Status.ActiveServiceStatus = rayv1.ServeClusterStatus{
		RayClusterName: "javascript:alert(1)", ApplicationStatuses: map[string]rayv1.ApplicationStatus{markup: {Status: markup}},
	}
	s.must(admin.Status().Update(t.Context(), service))
	about := corev1.ObjectReference{Kind: "RayJob", Namespace: team.namespace, Name: job.Name, UID: job.UID}
	s.create(&corev1.Event{ObjectMeta: named(team.namespace, "event"), InvolvedObject: about, Reason: "Noted", Message: markup})

	tab := s.signIn(team, "/")
	tab.Do(chromedp.EmulateViewport(360, 740))
	own := "/jobs/" + team.namespace + "/" + job.Name
	for path, phrase := range map[string]string{
		"/": "<img", "/jobs": "<img", "/clusters": "<img", "/schedules": "<img", "/services": "javascript:",
		own: "1 line. This is the end", own + "/events": "<img", own + "/yaml": "<img", own + "/clone": "Clone job",
		own + "/delete": "Cancel",
		"/clusters/" + team.namespace + "/shared": "Ray's demand is not known", "/schedules/" + team.namespace + "/nightly": "<img",
		"/services/" + team.namespace + "/chat": "<img", "/new/job": "Entrypoint", "/new/cluster": "Workers", "/new/yaml": "Create",
		"/jobs?q=%22%3E%3Cb+id%3Dplanted%3E": "Nothing matches", "/jobs/" + team.namespace + "/%3Cb%20id=planted%3E": "<b id",
	} {
		tab.Open(s.url+path, phrase)
		tab.Is(`location.pathname + " " + document.querySelectorAll("img, #planted, body script, [href^=javascript]").length`,
			tab.Value("location.pathname")+" 0")
		tab.Is(`document.documentElement.scrollWidth <= innerWidth || location.pathname + " is wider than the screen"`, "true")
		tab.Is(`[...document.querySelectorAll("a, button, input:not([type=hidden]), select, textarea")].filter(e =>
			e.checkVisibility() && !(e.innerText.trim() || e.ariaLabel || e.labels?.length)).map(e => e.outerHTML)`, "")
		tab.Is(`performance.getEntriesByType("resource").map(e => e.name).filter(name => !name.startsWith(location.origin))`, "")
	}

	const background = `getComputedStyle(document.body).backgroundColor`
	light := tab.Value(background)
	tab.Press("Switch between light and dark")
	tab.Open(s.url+own, "Timeline")
	if tab.Value(background) == light {
		t.Error("the dark theme has not stayed")
	}
	tab.Keys(kb.Tab + kb.Enter)
	tab.Is("document.activeElement.id", "main")
	tab.Press("Delete", "cannot be brought back")
	tab.Is("document.activeElement.innerText", "Cancel")
	tab.Keys(kb.Escape)
	tab.Is("document.activeElement.innerText", "Delete")
}
