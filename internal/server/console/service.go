package console

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/a-h/templ"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// meteredPods is the most of one cluster whose requests are counted.
const meteredPods = 16

// servingCluster is one cluster of a service.
type servingCluster struct {
	rayv1.ServeClusterStatus
	role    string
	traffic int32
	// requests is nil if they are not known. recent means that they are those by which the operator judges an upgrade.
	requests *canary.Counts
	recent   bool
	// apps is what Ray has just said, and unasked why it has not.
	apps    map[string]ray.ServeApp
	unasked error
}

// servingClusters returns the active cluster, and that of an upgrade. One that the active cluster has just replaced is
// known while the two are compared.
func servingClusters(service *rayv1.RayService) (clusters []*servingCluster) {
	status := &service.Status
	pendingShare := ptr.Deref(status.PendingServiceStatus.TrafficRoutedPercent, 0)
	if active := status.ActiveServiceStatus; active.RayClusterName != "" {
		clusters = append(clusters, &servingCluster{ServeClusterStatus: active, role: "Active", traffic: 100 - pendingShare})
	}
	if pending := status.PendingServiceStatus; pending.RayClusterName != "" {
		clusters = append(clusters, &servingCluster{ServeClusterStatus: pending, role: "New", traffic: pendingShare})
	}
	for _, counted := range status.RecentRequests {
		i := slices.IndexFunc(clusters, func(c *servingCluster) bool { return c.RayClusterName == counted.RayClusterName })
		if i < 0 {
			i = len(clusters)
			clusters = append(clusters, &servingCluster{role: "Retired"})
			clusters[i].RayClusterName = counted.RayClusterName
		}
		clusters[i].requests, clusters[i].recent = &canary.Counts{Requests: counted.Requests, Failed: counted.Failed}, true
	}
	return clusters
}

func (v *visit) serviceParts(o *object) []part {
	asked := v.about(o, "serving", unwatched, func(ctx context.Context, o *object) (templ.Component, error) {
		clusters := servingClusters(o.service)
		var asking sync.WaitGroup
		for _, c := range clusters {
			if c.role != "Retired" {
				asking.Go(func() { c.unasked = o.secrets.Error(v.askServe(ctx, o.Namespace, c)) })
			}
		}
		asking.Wait()
		return serving(o, clusters), nil
	})
	return []part{v.about(o, "facts", 0, serviceFacts), slow(asked, serving(o, servingClusters(o.service)))}
}

func serviceFacts(_ context.Context, o *object) (templ.Component, error) {
	strategy, limit, hold := rayv1.ServiceUpgradeNewCluster, "", ""
	if chosen := o.service.Spec.UpgradeStrategy; chosen != nil && chosen.Type != "" {
		strategy = chosen.Type
	}
	if percent, judged := canary.Limit(o.service); judged {
		limit = pages.Amount(percent) + "%"
	}
	if percent, holds := canary.HoldAt(o.service); holds {
		hold = fmt.Sprintf("%d%% of the traffic", percent)
	}
	return pages.Card("", pages.Facts(
		pages.Is("Endpoints", pages.Text(fmt.Sprint(o.Ready))),
		pages.Is("Ray", pages.Text(o.service.Spec.RayClusterConfig.RayVersion)),
		pages.Is("Upgrades", pages.Text(string(strategy))),
		pages.Is("Holds at", pages.Text(hold)),
		pages.Is("Highest error rate", pages.Text(limit)),
		pages.Is("Created", pages.Ago(o.Created)),
	)), nil
}

// askServe fills in the replicas, which the status lacks, and the requests unless the operator counts them.
func (v *visit) askServe(ctx context.Context, namespace string, c *servingCluster) error {
	ctx, cancel := context.WithTimeout(ctx, rayTimeout)
	defer cancel()
	head, err := v.head(ctx, &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: c.RayClusterName}})
	if err != nil {
		return err
	}
	serve, err := v.ray.Serve(ctx, head)
	if err != nil {
		return err
	}
	defer serve.Close()
	status, err := serve.Status(ctx)
	if err != nil {
		return err
	}
	c.apps = status.Apps
	if !c.recent {
		c.requests, err = v.countRequests(ctx, head, status.Proxies)
	}
	return err
}

// countRequests adds up what the proxies have answered since they started.
func (v *visit) countRequests(ctx context.Context, head *portforward.Head, proxies []string) (*canary.Counts, error) {
	pods, err := v.podsOf(ctx, head.Pod.Namespace, head.Cluster.Name)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !slices.Contains(proxies, pod.Status.PodIP) })
	byPod := make([]map[string]ray.Requests, min(len(pods), meteredPods))
	var asking errgroup.Group
	for i := range byPod {
		asking.Go(func() (err error) {
			byPod[i], err = v.ray.ServeRequests(ctx, head.Cluster, &pods[i])
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	var sum canary.Counts
	for _, byProxy := range byPod {
		for _, requests := range byProxy {
			sum = sum.Plus(canary.Counts{Requests: requests.Total, Failed: requests.Failed})
		}
	}
	return &sum, nil
}

func serving(o *object, clusters []*servingCluster) templ.Component {
	table := pages.NewTable("The service has no cluster.", "Cluster", "Role", "Traffic", "Capacity", "Error rate", "Requests")
	var cards []templ.Component
	for _, c := range clusters {
		tone := map[string]pages.Tone{"Active": pages.Good, "New": pages.Busy, "Retired": pages.Quiet}[c.role]
		capacity, rate, requests := "", "", ""
		if c.TargetCapacity != nil {
			capacity = fmt.Sprintf("%d%%", *c.TargetCapacity)
		}
		if c.requests != nil {
			requests = fmt.Sprintf("%d failed of %d since its Pods started", c.requests.Failed, c.requests.Requests)
			if c.recent {
				requests = fmt.Sprintf("%d failed of the last %d", c.requests.Failed, c.requests.Requests)
			}
			if c.requests.Requests > 0 {
				rate = pages.Amount(c.requests.Percent()) + "%"
			}
		}
		table.Add(clusterLink(o.Namespace, c.RayClusterName), pages.Badge(tone, c.role),
			pages.Bar(tone, float64(c.traffic), 100, fmt.Sprintf("%d%%", c.traffic)),
			pages.Text(capacity), pages.Text(rate), pages.Text(requests))
		if c.role != "Retired" {
			cards = append(cards, c.applications())
		}
	}
	return pages.Stack(append([]templ.Component{pages.Card("Clusters", table.Show())}, cards...)...)
}

func (c *servingCluster) applications() templ.Component {
	table := pages.NewTable("No application is deployed yet.", "Application", "Deployment", "State", "Replicas", "Why")
	for _, name := range slices.Sorted(maps.Keys(c.ApplicationStatuses)) {
		app := c.ApplicationStatuses[name]
		table.Add(pages.Text(name), templ.NopComponent, serveState(app.Status), templ.NopComponent, serveCause(app.Message))
		for _, deployed := range slices.Sorted(maps.Keys(app.ServeDeploymentStatuses)) {
			d, replicas := app.ServeDeploymentStatuses[deployed], templ.Component(templ.NopComponent)
			if counts, known := c.apps[name].Deployments[deployed]; known {
				replicas = countBar(counts.Running, counts.Target)
			}
			table.Add(pages.Muted(name), pages.Text(deployed), serveState(d.Status), replicas, serveCause(d.Message))
		}
	}
	note := ""
	if c.unasked != nil && len(table.Rows) > 0 {
		note = "Replicas or requests are not known. " + problemOf(c.unasked).text
	}
	return pages.Card("Applications on "+c.RayClusterName, table.Show(), footnote(note))
}

func serveState(status string) templ.Component {
	switch status {
	case "RUNNING", "HEALTHY":
		return pages.Badge(pages.Good, status)
	case "DEPLOY_FAILED", "UNHEALTHY":
		return pages.Badge(pages.Bad, status)
	}
	return pages.Badge(pages.Busy, status)
}

func serveCause(message string) templ.Component {
	if message == "" {
		return templ.NopComponent
	}
	return pages.Cause("", diagnose.ServeCause(message))
}
