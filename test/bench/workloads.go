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
	// youngJobs is how long the operator asks about a new job more often.
	youngJobs = 20 * time.Second
	// The stand-in dashboard answers the Serve proxy's health check too.
	servePort = `,"ports":[{"name":"serve","containerPort":` + dashboardPort + `}]`
)

// workloads creates RayJobs and RayServices at once, each with a head and a worker. It leaves them
// running for a while, and then lets all jobs succeed.
func (r *run) workloads() {
	r.warmUp()
	var dashboards sync.Map // It is keyed by the cluster's name.
	r.kubelet.onHead.Store(new(func(pod *corev1.Pod, ip string) {
		cluster := pod.Labels[rayv1.LabelCluster]
		dashboards.Store(cluster, r.playHead(pod, ip))
	}))
	jobs, services := r.follow("rayjobs"), r.follow("rayservices")
	job, service := func(i int) string { return fmt.Sprint("job-", i) }, func(i int) string { return fmt.Sprint(servicePrefix, i) }
	allJobs := func(field, value string) {
		for i := range r.jobs {
			r.until("RayJob "+job(i), func() bool { return status(jobs, job(i))[field] == value })
		}
	}

	jobSpec := `{"submissionMode":"HTTPMode","entrypoint":"python work.py","rayClusterSpec":` + clusterSpec(1, "") + "}"
	serviceSpec := `{"serveConfigV2":"applications: [{name: web, import_path: 'web:app'}]","rayClusterConfig":` +
		clusterSpec(1, servePort) + "}"
	start := time.Now()
	r.parallel(r.services+r.jobs, func(i int) {
		if i < r.services {
			r.createRay("RayService", namespace, service(i), serviceSpec)
		} else {
			r.createRay("RayJob", namespace, job(i-r.services), jobSpec)
		}
	})
	for i := range r.services {
		r.until("RayService "+service(i), func() bool { return status(services, service(i))["serviceStatus"] == "Running" })
	}
	allJobs("jobStatus", string(rayv1.JobRunning))
	r.out["ready_s"] = time.Since(start).Seconds()
	r.usageAfter(youngJobs)
	r.idle()

	start = time.Now()
	for i := range r.jobs {
		s := status(jobs, job(i))
		dashboard, _ := dashboards.Load(s["rayClusterName"])
		dashboard.(*raytest.Dashboard).SetJob(s["jobId"].(string), ray.Job{Status: string(rayv1.JobSucceeded), Start: start, End: start})
	}
	allJobs("jobDeploymentStatus", "Complete")
	r.out["complete_s"] = time.Since(start).Seconds()
	submissions := 0
	for _, dashboard := range dashboards.Range {
		submissions += len(dashboard.(*raytest.Dashboard).Submissions())
	}
	r.out["surplus_submissions"] = float64(submissions - r.jobs)
	r.recordAndStop(2 * (r.jobs + r.services))
}

// playHead plays Ray at a head Pod's own loopback address, until the scenario ends.
func (r *run) playHead(pod *corev1.Pod, ip string) *raytest.Dashboard {
	dashboard, err := raytest.ListenDashboard(net.JoinHostPort(ip, dashboardPort))
	r.must(err)
	context.AfterFunc(r.ctx, dashboard.Close)
	if strings.HasPrefix(pod.Labels[rayv1.LabelCluster], servicePrefix) {
		dashboard.SetProxies(ip)
	}
	head := ray.Node{ID: raytest.ID(pod.Name), Pod: pod.Name, Status: ray.NodeRunning}
	r.playGCS(ip).Update(func(state *ray.State) { state.Nodes = append(state.Nodes, head) })
	return dashboard
}

func (r *run) playGCS(ip string) *raytest.GCS {
	gcs, err := raytest.Listen(net.JoinHostPort(ip, gcsPort))
	r.must(err)
	context.AfterFunc(r.ctx, gcs.Close)
	return gcs
}
