package rayservice

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

func (p *pass) observe(ctx context.Context) error {
	service := &p.object.RayService
	p.facts = facts{Settings: p.settings, service: service, now: p.run.Now, suffix: rand.String(desired.SuffixLength), inherited: takeover.Of(service, kindRayService)}
	p.judge(p.object, p.options)
	p.active.name, p.pending.name = service.Status.ActiveServiceStatus.RayClusterName, service.Status.PendingServiceStatus.RayClusterName
	for _, s := range []*side{&p.active, &p.pending} {
		if err := p.observeSide(ctx, s); err != nil {
			return fmt.Errorf("reading RayCluster %s: %w", s.name, err)
		}
	}
	if err := p.listOwned(ctx, &p.clusters, service); err != nil {
		return err
	}
	if err := p.listOwned(ctx, &p.services, service); err != nil {
		return err
	}
	if err := p.addClaimed(ctx); err != nil {
		return err
	}
	p.children = len(p.clusters.Items) + len(p.services.Items)
	if p.active.cluster != nil || p.pending.cluster != nil {
		p.children = max(p.children, 1) // The cache's index may lag behind a create.
	}
	p.weighSpec()
	return nil
}

func (f *facts) judge(service *apiclient.RayService, o desired.Options) {
	f.verdict = reconcile.Judge(service, o)
	f.invalid, f.deferred = f.verdict.Refusal, f.verdict.Deferred
	if f.invalid != nil {
		return
	}
	if config, err := serveconfig.Parse(service.Spec.ServeConfigV2); err == nil {
		f.config = string(config)
	}
}

func (p *pass) listOwned(ctx context.Context, list client.ObjectList, owner client.Object) error {
	return p.client.List(ctx, list, client.InNamespace(owner.GetNamespace()),
		client.MatchingFields{children.ControllerIndex: string(owner.GetUID())}, client.UnsafeDisableDeepCopy)
}

func (p *pass) observeSide(ctx context.Context, s *side) error {
	if s.name == "" {
		return nil
	}
	cluster, key := &apiclient.RayCluster{}, client.ObjectKey{Namespace: p.service.Namespace, Name: s.name}
	err := p.client.Fresh(ctx, key, cluster)
	if apierrors.IsNotFound(err) {
		// A cluster that is taken for gone loses its role, and is then deleted.
		err = p.client.Live.Get(ctx, key, cluster)
	}
	if err != nil || !metav1.IsControlledBy(cluster, p.service) || cluster.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	s.take(cluster)
	var pods corev1.PodList
	if err := p.listOwned(ctx, &pods, cluster); err != nil {
		return err
	}
	s.setPods(pods.Items)
	return nil
}

// confirmPods reads the Pods of both clusters from the API server itself.
func (p *pass) confirmPods(ctx context.Context) error {
	for _, s := range []*side{&p.active, &p.pending} {
		if s.cluster == nil {
			continue
		}
		var pods corev1.PodList
		err := p.client.Live.List(ctx, &pods, client.InNamespace(p.service.Namespace), client.MatchingLabels{rayv1.LabelCluster: s.name})
		if err != nil {
			return fmt.Errorf("listing the Pods of RayCluster %s: %w", s.name, err)
		}
		asked := s.headProcess()
		s.setPods(slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, s.cluster) }))
		if s.headProcess() != asked {
			s.word = nil
		}
	}
	return nil
}

// askRay never waits: it hands the head's follower its orders, and takes any answer so far.
func (p *pass) askRay(pool *raywatch.Pool[orders, word], s *side) error {
	key := client.ObjectKeyFromObject(p.service)
	if !s.headReady() || p.currentPhase() != serving || p.withoutServe() {
		pool.Stop(key)
		return nil
	}
	in, err := p.ordersFor(s)
	if err != nil {
		return fmt.Errorf("writing the Serve config for RayCluster %s: %w", s.name, err)
	}
	at := func(port int32) string { return net.JoinHostPort(s.head.Status.PodIP, strconv.Itoa(int(port))) }
	cluster := s.asStarted()
	dashboard, proxy := at(desired.DashboardListenPort(cluster)), at(desired.ProxyPort(cluster))
	if p.proxyless(s) {
		proxy = ""
	}
	s.order = in.wanted
	if answer, answered := pool.Watch(key, s.headProcess()+"/"+dashboard, in, func() raywatch.Task[orders, word] {
		head := p.heads.Head(cluster, s.head)
		return &follower{head: head, serve: head.Serve(dashboard), proxy: proxy}
	}); answered {
		s.word = &answer
	}
	return nil
}
