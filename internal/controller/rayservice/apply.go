package rayservice

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	defaultDeletionDelay = 60
	// shortestDrain gives a new selector the time to reach every node.
	shortestDrain = 2 * time.Second
)

// apply returns no error: a failed action becomes a finding, and is tried again with back-off.
func (p *pass) apply(ctx context.Context, plan plan) {
	if plan.removeAll {
		p.removeEverything(ctx)
	}
	if plan.phase != serving {
		return
	}
	if plan.createPending {
		p.keep(ctx, &apiclient.RayCluster{RayCluster: *p.newPending()})
	}
	for _, s := range []*side{&p.active, &p.pending} {
		if s.cluster != nil {
			p.syncCluster(ctx, s)
			p.labelHead(ctx, s)
		}
	}
	for i := range p.clusters.Items {
		if cluster := &p.clusters.Items[i]; cluster.Name != p.active.name && cluster.Name != p.pending.name && cluster.DeletionTimestamp == nil {
			p.retire(ctx, cluster.DeepCopyObject().(*apiclient.RayCluster))
		}
	}
}

// write is try for a request that a watch event follows if it loses a race.
func (p *pass) write(ctx context.Context, attempt string, do func() error) {
	p.run.Try(ctx, attempt, "", func() *diagnose.Finding {
		if err := do(); !apiclient.Overtaken(err) {
			return diagnose.Refused(attempt, err)
		}
		return nil
	})
}

func (p *pass) keep(ctx context.Context, want client.Object) (have client.Object, blocked *diagnose.Finding) {
	name := children.Kind(want) + " " + want.GetName()
	blocked = p.run.Try(ctx, name, "", func() *diagnose.Finding {
		object, action, err := p.ensureChild(ctx, want)
		have = object
		if err == nil && action == children.Create {
			p.run.Note(ctx, "Created"+children.Kind(want), "created %s", name)
		}
		if meta.IsNoMatchError(err) {
			return new(noGatewayAPI)
		}
		return diagnose.Refused("cannot keep "+name, err)
	})
	return have, blocked
}

func (p *pass) remove(ctx context.Context, object client.Object) {
	name := children.Kind(object) + " " + object.GetName()
	p.write(ctx, "cannot delete "+name, func() error {
		deleted, err := p.run.Delete(ctx, object)
		if deleted {
			p.run.Note(ctx, "Deleted"+children.Kind(object), "deleted %s", name)
		}
		return err
	})
}

// removeEverything takes the Gateway first: nothing else would remember it.
func (p *pass) removeEverything(ctx context.Context) {
	if p.removeGateway(ctx) != nil {
		return
	}
	for i := range p.services.Items {
		p.remove(ctx, &p.services.Items[i])
	}
	for i := range p.clusters.Items {
		p.remove(ctx, &p.clusters.Items[i])
	}
}

func (p *pass) syncCluster(ctx context.Context, s *side) {
	have, want := s.cluster, p.synced(s)
	var changes []apiclient.Change
	for _, part := range []struct {
		path       string
		have, want any
	}{{"/metadata/labels", have.Labels, want.Labels}, {"/metadata/annotations", have.Annotations, want.Annotations}, {"/spec", have.Spec, want.Spec}} {
		if !equality.Semantic.DeepEqual(part.have, part.want) {
			changes = append(changes, apiclient.Change{Path: part.path, Value: part.want})
		}
	}
	if len(changes) == 0 {
		return
	}
	p.write(ctx, "cannot update RayCluster "+s.name, func() error {
		err := p.client.PatchFields(ctx, have, changes...)
		if err == nil && changes[len(changes)-1].Path == "/spec" {
			p.run.Note(ctx, "UpdatedRayCluster", "updated RayCluster %s in place", s.name)
		}
		if record := p.nextServeRecord(s); err == nil && (record.Config != s.serve.Config || record.Session != s.serve.Session) && record.Digest != "" {
			p.run.Note(ctx, "UpdatedServeApplications", "sent the Serve config to RayCluster %s", s.name)
		}
		return err
	})
}

// labelHead puts the head into the serve Service while its proxy is healthy. In doubt, it stays where it is.
func (p *pass) labelHead(ctx context.Context, s *side) {
	excluded := p.service.Spec.ExcludeHeadPodFromServeSvc
	if s.head == nil || (!excluded && (s.word == nil || (!s.word.proxyUp && !s.word.proxyDown))) {
		return
	}
	if value := strconv.FormatBool(!excluded && s.word.proxyUp); s.head.Labels[rayv1.LabelServe] != value {
		p.write(ctx, "cannot label Pod "+s.head.Name, func() error { return p.client.LabelPod(ctx, s.head, rayv1.LabelServe, value) })
	}
}

// retire deletes a cluster that status no longer names, some time after traffic has left it.
func (p *pass) retire(ctx context.Context, cluster *apiclient.RayCluster) {
	if p.paused() && p.inherited == nil {
		p.remove(ctx, cluster) // No Pod may run on, and this cluster will not resume.
		return
	}
	if p.routing != nil || p.invalid != nil || p.client.Behind(cluster) {
		return
	}
	due, err := time.Parse(time.RFC3339, cluster.Annotations[rayv1.AnnotationRetireAt])
	if err != nil {
		delay := time.Duration(ptr.Deref(p.service.Spec.RayClusterDeletionDelaySeconds, defaultDeletionDelay)) * time.Second
		at := p.now.Add(max(delay, shortestDrain)).UTC().Format(time.RFC3339Nano)
		p.write(ctx, fmt.Sprintf("cannot retire RayCluster %s", cluster.Name), func() error {
			return p.client.PatchFields(ctx, cluster, apiclient.Annotation(cluster, rayv1.AnnotationRetireAt, at))
		})
		return
	}
	if p.now.Before(due) {
		p.run.WakeAt(due)
		return
	}
	p.remove(ctx, cluster)
}
