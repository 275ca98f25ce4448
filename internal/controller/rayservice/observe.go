package rayservice

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// observe reads the service's children, and what their heads last replied. It writes nothing.
func (r *reconciler) observe(ctx context.Context, pass *reconcile.Pass, service *apiclient.RayService) (*observation, error) {
	seen := newObservation(service, r.Options, r.settings, pass.Now)
	seen.suffix = rand.String(desired.SuffixLength)
	if err := r.listChildren(ctx, seen); err != nil {
		return nil, err
	}
	for _, c := range seen.both() {
		if err := r.readCluster(ctx, seen.service, c); err != nil {
			return nil, fmt.Errorf("reading RayCluster %s: %w", c.name, err)
		}
	}
	seen.compareSpec()
	for _, c := range seen.both() {
		var err error
		c.watch, err = seen.watchOf(c)
		if err != nil {
			return nil, fmt.Errorf("writing the Serve config for RayCluster %s: %w", c.name, err)
		}
		if c.watch != nil {
			c.reply = r.watchers.pools[c.role].Latest(client.ObjectKeyFromObject(service), c.watch.id)
		}
	}
	return seen, r.observeTrial(ctx, seen)
}

// observeTrial comes last, since a trial holds copies of its clusters.
func (r *reconciler) observeTrial(ctx context.Context, seen *observation) error {
	t := seen.currentTrial()
	if t == nil {
		return nil
	}
	if t.old.name == seen.previous.name {
		var pods corev1.PodList
		if err := r.listOwned(ctx, &pods, t.old.cluster); err != nil {
			return err
		}
		t.old.setPods(pods.Items)
	}
	t.take(r.watchers.meters.Latest(client.ObjectKeyFromObject(seen.service), t.id()))
	seen.trial = t
	return nil
}

func (r *reconciler) listChildren(ctx context.Context, seen *observation) error {
	var labelled, clusters apiclient.RayClusterList
	var services corev1.ServiceList
	// The list by label comes first, so that a cluster whose adoption reaches the cache meanwhile is not missed by both.
	origin := client.MatchingLabels{rayv1.LabelOriginKind: kindRayService, rayv1.LabelOriginName: seen.service.Name}
	if err := r.Client.List(ctx, &labelled, client.InNamespace(seen.service.Namespace), origin, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if err := r.listOwned(ctx, &clusters, seen.service); err != nil {
		return err
	}
	if err := r.listOwned(ctx, &services, seen.service); err != nil {
		return err
	}
	seen.labelled, seen.clusters, seen.services = labelled.Items, clusters.Items, services.Items
	for i := range seen.clusters {
		if r.Client.Behind(&seen.clusters[i]) {
			seen.stale = append(seen.stale, seen.clusters[i].Name)
		}
	}
	return r.addClaimedServices(ctx, seen)
}

func (r *reconciler) listOwned(ctx context.Context, list client.ObjectList, owner client.Object) error {
	return r.Client.List(ctx, list, cache.ChildrenOf(owner), client.UnsafeDisableDeepCopy)
}

// readCluster fills in the cluster and its Pods, unless it is going or is not the service's.
func (r *reconciler) readCluster(ctx context.Context, service *rayv1.RayService, c *clusterState) error {
	if c.name == "" {
		return nil
	}
	cluster, key := &apiclient.RayCluster{}, children.Key(service, c.name)
	// Absence is confirmed, since a cluster that is taken for gone loses its role and is then deleted.
	err := r.Client.Find(ctx, key, cluster)
	if err != nil || !metav1.IsControlledBy(cluster, service) || cluster.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	var pods corev1.PodList
	if err := r.listOwned(ctx, &pods, cluster); err != nil {
		return err
	}
	c.setCluster(cluster)
	c.setPods(pods.Items)
	return nil
}

// withLivePods returns the observation with the Pods that the API server itself lists.
func (r *reconciler) withLivePods(ctx context.Context, seen observation) (*observation, error) {
	for _, c := range seen.both() {
		if c.cluster == nil {
			continue
		}
		var pods corev1.PodList
		err := r.Client.Live.List(ctx, &pods, client.InNamespace(c.cluster.Namespace), client.MatchingLabels{rayv1.LabelCluster: c.name})
		if err != nil {
			return nil, fmt.Errorf("listing the Pods of RayCluster %s: %w", c.name, err)
		}
		replied := c.headProcess()
		c.setPods(slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, c.cluster) }))
		if c.headProcess() != replied {
			c.reply = nil
		}
	}
	return &seen, nil
}
