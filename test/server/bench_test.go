package server

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/wait"
	"github.com/raykeeper/raykeeper/test/browser"
)

var program = flag.String("program", "", "the raykeeper-server that BenchmarkConsole runs")

const (
	benchNamespaces, benchClusters, benchJobs = 50, 2000, 10_000
	benchPages, benchChanges                  = 100, 40
)

// BenchmarkConsole runs the real program, which also records the history of all the objects. Each of 100 people has a page open:
// half of them may see all namespaces, and the others one. Meanwhile ten jobs change each second.
func BenchmarkConsole(b *testing.B) {
	if *program == "" {
		b.Skip("it needs -program: run make bench-console")
	}
	s := &scene{TB: b, address: freeAddress(b)}
	s.url, s.client = "http://"+s.address, &http.Client{Transport: &http.Transport{}}
	jobs := s.populate()
	viewers, store := s.viewers(), b.TempDir()
	process := s.startProgram(store)
	s.eventually(func() error {
		records, err := os.ReadDir(filepath.Join(store, "v1/summaries"))
		if len(records) < benchJobs+benchClusters {
			time.Sleep(time.Second)
			return fmt.Errorf("the history has %d records: %w", len(records), err)
		}
		return s.call("", "GET /readyz", "").wants(http.StatusOK)
	})
	before := mebibytes(s, process, "VmRSS")

	// The newest job heads every list of jobs, also that of the tenants.
	probe, arrivals := newJob("bench-0", "probe"), make(chan string, benchPages*benchChanges)
	s.create(probe)
	paths, listening := []string{"/jobs", "/jobs?state=Failed", "/jobs?q=probe", "/clusters?sort=name", "/"}, 0
	for i, viewer := range viewers {
		path := paths[i/2%len(paths)]
		s.keepOpen(viewer, path, arrivals)
		if path != "/clusters?sort=name" {
			listening++
		}
	}
	defer s.churn(jobs)()

	tab := s.signIn(viewers[0], "/")
	var shown, delays []time.Duration
	for b.Loop() {
		for i := range benchChanges {
			mark, began := fmt.Sprintf("change-%d.", i), time.Now()
			s.must(end(b.Context(), probe, mark))
			for heard := 0; heard < listening; {
				if <-arrivals == mark {
					heard++
				}
			}
			delays = append(delays, time.Since(began))
			shown = append(shown, timeToShow(s, tab, []string{"/jobs", "/clusters", "/jobs?sort=-name&page=100", "/jobs?q=job-99"}[i%4]))
		}
	}
	for name, times := range map[string][]time.Duration{"list": shown, "change": delays} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Milliseconds()), name+"-median-ms")
		b.ReportMetric(float64(times[len(times)-1].Milliseconds()), name+"-max-ms")
	}
	b.ReportMetric(before, "MiB-before-pages")
	b.ReportMetric(mebibytes(s, process, "VmRSS"), "MiB-with-pages")
	b.ReportMetric(mebibytes(s, process, "RssFile"), "MiB-of-it-the-program")
	b.ReportMetric(mebibytes(s, process, "VmHWM"), "MiB-peak")
	b.ReportMetric(0, "ns/op")
}

// timeToShow is Chromium's own time from the start of a navigation to the first paint, which has the rows.
func timeToShow(s *scene, tab *browser.Tab, path string) time.Duration {
	tab.Do(chromedp.Navigate(s.url + path))
	tab.Shows(" of ")
	milliseconds, err := strconv.ParseFloat(tab.Value(`performance.getEntriesByName("first-contentful-paint")[0].startTime`), 64)
	s.must(err)
	return time.Duration(milliseconds * float64(time.Millisecond))
}

// populate creates ready clusters without Pods, and jobs that have ended, each with the spec of a cluster of its own.
func (s *scene) populate() []*rayv1.RayJob {
	namespace := func(i int) string { return fmt.Sprint("bench-", i%benchNamespaces) }
	for i := range benchNamespaces {
		s.create(&corev1.Namespace{ObjectMeta: named("", namespace(i))})
	}
	jobs := make([]*rayv1.RayJob, benchJobs)
	group, ctx := errgroup.WithContext(s.Context())
	group.SetLimit(8)
	for i := range benchClusters {
		group.Go(func() error {
			cluster := newCluster(namespace(i), fmt.Sprint("cluster-", i))
			err := admin.Create(ctx, cluster)
			cluster.Status = rayv1.RayClusterStatus{State: rayv1.ClusterReady, ReadyWorkerReplicas: 1, Conditions: []metav1.Condition{
				{Type: rayv1.ConditionReady, Status: metav1.ConditionTrue, Reason: "AllPodsReady", LastTransitionTime: metav1.Now()},
			}}
			return errors.Join(err, admin.Status().Update(ctx, cluster))
		})
	}
	for i := range jobs {
		group.Go(func() error {
			jobs[i] = newJob(namespace(i), fmt.Sprint("job-", i))
			jobs[i].Spec.ClusterSelector, jobs[i].Spec.RayClusterSpec = nil, &newCluster("", "").Spec
			failure := ""
			if i%10 == 0 {
				failure = "Job entrypoint command failed with exit code 1: ValueError: bad shard " + jobs[i].Name
			}
			return errors.Join(admin.Create(ctx, jobs[i]), end(ctx, jobs[i], failure))
		})
	}
	s.must(group.Wait())
	return jobs
}

func (s *scene) startProgram(store string) *os.Process {
	config, err := clientcmd.Load(plane.KubeConfig)
	s.must(err)
	for _, user := range config.AuthInfos {
		user.ClientCertificateData, user.ClientKeyData, user.Token = nil, nil, s.token(releaseNamespace, "raykeeper-server")
	}
	kubeconfig := filepath.Join(s.TempDir(), "kubeconfig")
	s.must(clientcmd.WriteToFile(*config, kubeconfig))
	server := exec.CommandContext(s.Context(), *program, "--kubeconfig", kubeconfig, "--address", s.address, "--store", "file://"+store)
	server.Stderr = os.Stderr
	s.must(server.Start())
	s.Cleanup(func() { _ = server.Wait() }) // The end of the benchmark kills it.
	return server.Process
}

// viewers returns people of whom every second one has rights only in the first namespace.
func (s *scene) viewers() (all []tenant) {
	var subjects [2][]rbacv1.Subject
	for i := range benchPages {
		name := fmt.Sprint("viewer-", i)
		s.create(&corev1.ServiceAccount{ObjectMeta: named("bench-0", name)})
		subjects[i%2] = append(subjects[i%2], rbacv1.Subject{Kind: "ServiceAccount", Namespace: "bench-0", Name: name})
		all = append(all, tenant{"bench-0", s.token("bench-0", name)})
	}
	for _, name := range []string{"system:aggregate-to-view", "raykeeper-viewer"} {
		role := rbacv1.RoleRef{Kind: "ClusterRole", Name: name}
		s.create(&rbacv1.ClusterRoleBinding{ObjectMeta: named("", "bench-"+name), RoleRef: role, Subjects: subjects[0]},
			&rbacv1.RoleBinding{ObjectMeta: named("bench-0", name), RoleRef: role, Subjects: subjects[1]})
	}
	return all
}

var changeMark = regexp.MustCompile(`change-\d+\.`)

// keepOpen loads a page and follows it, as its script would. It reports each change of the probe that the page comes to show.
func (s *scene) keepOpen(viewer tenant, path string, arrivals chan<- string) {
	cookie, _, _ := strings.Cut(s.postToken(viewer.token).header.Get("Set-Cookie"), ";")
	s.must(s.call("", "GET "+path, "", "Cookie", cookie).wants(http.StatusOK))
	stream := s.open("", "GET "+path, "", "Cookie", cookie, "Accept", "text/event-stream") //nolint:bodyclose // Its reader does.
	go func() {
		defer stream.Body.Close()
		lines, last := bufio.NewScanner(stream.Body), ""
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			if mark := string(changeMark.Find(lines.Bytes())); mark != "" && mark != last {
				last = mark
				arrivals <- mark
			}
		}
	}()
}

func (s *scene) churn(jobs []*rayv1.RayJob) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var changing sync.WaitGroup
	changing.Go(func() {
		for i := len(jobs) - 1; wait.Pause(ctx, 100*time.Millisecond); i-- {
			if err := end(ctx, jobs[i], ""); err != nil && ctx.Err() == nil {
				s.Error(err)
			}
		}
	})
	return func() { cancel(); changing.Wait() }
}

func mebibytes(s *scene, process *os.Process, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	s.must(err)
	kibibytes, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	s.must(err)
	return kibibytes / 1024
}
