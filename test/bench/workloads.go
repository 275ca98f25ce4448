package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

const (
	dashboardPort, gcsPort = "8265", "6379"
	servicePrefix          = "service-"
	// The stand-in dashboard answers the Serve proxy's health check too.
	servePort = `,"ports":[{"name":"serve","containerPort":` + dashboardPort + `}]`
)

// workloads creates RayJobs and RayServices at once, each with a head and a worker. It leaves them
// running for a while, and then lets all jobs succeed.
func (r *run) workloads(ctx context.Context) error {
	if err := r.warmUp(ctx); err != nil {
		return err
	}
	heads := &standIns{dashboards: map[string]*raytest.Dashboard{}}
	defer heads.close()
	r.kubelet.onStart.Store(new(heads.start))
	jobs, services := r.follow(ctx, "rayjobs"), r.follow(ctx, "rayservices")
	job, service := func(i int) string { return fmt.Sprint("job-", i) }, func(i int) string { return fmt.Sprint(servicePrefix, i) }
	allJobs := func(field, value string) error {
		for i := range r.jobs {
			if err := r.until(ctx, "RayJob "+job(i), func() bool { return status(jobs, job(i))[field] == value }); err != nil {
				return err
			}
		}
		return nil
	}

	jobSpec := `{"submissionMode":"HTTPMode","entrypoint":"python work.py","rayClusterSpec":` + fmt.Sprintf(clusterSpec, "", 1, "") + "}"
	serviceSpec := `{"serveConfigV2":"applications: [{name: web, import_path: 'web:app'}]","rayClusterConfig":` +
		fmt.Sprintf(clusterSpec, servePort, 1, servePort) + "}"
	start := time.Now()
	err := parallel(r.services+r.jobs, func(i int) error {
		if i < r.services {
			return r.create(ctx, "rayservices", manifest("RayService", service(i), serviceSpec))
		}
		return r.create(ctx, "rayjobs", manifest("RayJob", job(i-r.services), jobSpec))
	})
	for i := 0; i < r.services && err == nil; i++ {
		err = r.until(ctx, "RayService "+service(i), func() bool { return status(services, service(i))["serviceStatus"] == "Running" })
	}
	if err != nil {
		return err
	}
	if err := allJobs("jobStatus", string(rayv1.JobRunning)); err != nil {
		return err
	}
	r.out["ready_s"] = time.Since(start).Seconds()
	if err := r.idle(ctx); err != nil {
		return err
	}

	start = time.Now()
	for i := range r.jobs {
		s := status(jobs, job(i))
		dashboard := heads.of(s["rayClusterName"].(string))
		dashboard.SetJob(s["jobId"].(string), ray.Job{Status: string(rayv1.JobSucceeded), Start: start, End: start})
	}
	if err := allJobs("jobDeploymentStatus", "Complete"); err != nil {
		return err
	}
	r.out["complete_s"] = time.Since(start).Seconds()
	r.out["surplus_submissions"] = float64(heads.submissions() - r.jobs)
	return r.recordAndStop(2 * (r.jobs + r.services))
}

// standIns plays Ray in each head Pod, at the Pod's own loopback address.
type standIns struct {
	mu sync.Mutex
	// dashboards is keyed by the cluster's name.
	dashboards map[string]*raytest.Dashboard
	stops      []func()
}

func (s *standIns) start(pod *corev1.Pod, ip string) error {
	if pod.Labels[rayv1.LabelNodeType] != rayv1.NodeTypeHead {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	dashboard, err := raytest.ListenDashboard(net.JoinHostPort(ip, dashboardPort))
	if err != nil {
		return err
	}
	cluster := pod.Labels[rayv1.LabelCluster]
	s.dashboards[cluster], s.stops = dashboard, append(s.stops, dashboard.Close)
	if !strings.HasPrefix(cluster, servicePrefix) {
		return nil
	}
	dashboard.SetProxies(ip)
	gcs, err := raytest.Listen(net.JoinHostPort(ip, gcsPort))
	if err == nil {
		s.stops = append(s.stops, gcs.Close)
	}
	return err
}

func (s *standIns) of(cluster string) *raytest.Dashboard {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dashboards[cluster]
}

func (s *standIns) submissions() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dashboard := range s.dashboards {
		n += len(dashboard.Submissions())
	}
	return n
}

func (s *standIns) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stop := range s.stops {
		stop()
	}
}
