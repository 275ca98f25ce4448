// Package top says what clusters hold, what they use, and for how long they have been idle.
package top

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/task/list"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// headsAtOnce bounds the port-forwards, which all pass through the API server.
const headsAtOnce = 16

// Report is the answer for some clusters.
type Report struct {
	Clusters []Cluster `json:"clusters"`
	// Namespaces has a total for each namespace with a cluster.
	Namespaces []Total `json:"namespaces"`
	Total      Total   `json:"total"`
}

// Amount is one resource.
type Amount struct {
	// Held is what the Pods that have not ended request.
	Held float64 `json:"held"`
	// Used is nil if it is not known.
	Used *float64 `json:"used"`
}

// Usage is the resources of one cluster, or of several. CPUs and GPUs count as used while Ray has them reserved for
// work. Memory is in bytes, and is measured.
type Usage struct {
	Pods   int    `json:"pods"`
	CPUs   Amount `json:"cpus"`
	GPUs   Amount `json:"gpus"`
	Memory Amount `json:"memory"`
}

// Amounts returns the CPUs, the GPUs and the memory.
func (u *Usage) Amounts() []*Amount { return []*Amount{&u.CPUs, &u.GPUs, &u.Memory} }

// Activity says whether a cluster has work.
type Activity string

// The activities. An empty cluster has no Pods.
const (
	Active    Activity = "active"
	Idle      Activity = "idle"
	Suspended Activity = "suspended"
	Empty     Activity = "empty"
	Unknown   Activity = "unknown"
)

// Cluster is one RayCluster.
type Cluster struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Usage
	// PendingPods are those of Pods that have not started. Their requests count as held.
	PendingPods int      `json:"pendingPods"`
	Activity    Activity `json:"activity"`
	// IdleSince is set while the activity is Idle.
	IdleSince time.Time `json:"idleSince,omitzero"`
	// Unknown gives the causes for what is not known.
	Unknown []string `json:"unknown,omitempty"`
}

// Measure reports on the clusters of a query. Each head has so long to answer.
func Measure(ctx context.Context, q list.Query, heads portforward.Ray, timeout time.Duration) (*Report, error) {
	clusters, pods, err := list.ClustersWithPods(ctx, q)
	if err != nil {
		return nil, err
	}
	if q.Name == "" || q.Namespace == "" {
		// The user's own token is for one cluster, and whoever runs another could keep it.
		heads.Token = ""
	}
	rows := make([]Cluster, len(clusters))
	var asking errgroup.Group
	asking.SetLimit(headsAtOnce)
	for i, cluster := range clusters {
		asking.Go(func() error {
			rows[i] = measure(ctx, heads, cluster, pods[client.ObjectKeyFromObject(cluster)], timeout)
			return nil
		})
	}
	_ = asking.Wait() // A failure is a cause in its row.
	if ctx.Err() != nil {
		return nil, wait.ErrInterrupted
	}
	return Summarize(rows), nil
}

// held returns a cluster's row without what only Ray can tell.
func held(cluster *rayv1.RayCluster, pods []corev1.Pod) Cluster {
	row := Cluster{Namespace: cluster.Namespace, Name: cluster.Name, Activity: Unknown}
	for i := range pods {
		pod := &pods[i]
		if diagnose.PodEnded(pod) {
			continue
		}
		row.Pods++
		if pod.Status.Phase == corev1.PodPending {
			row.PendingPods++
		}
		for name, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
			switch amount := quantity.AsApproximateFloat64(); {
			case name == corev1.ResourceCPU:
				row.CPUs.Held = add(row.CPUs.Held, amount)
			case name == corev1.ResourceMemory:
				row.Memory.Held += amount
			case startcmd.IsGPU(string(name)):
				row.GPUs.Held += amount
			}
		}
	}
	return row
}
