// Package collect copies what Kubernetes and Ray know of clusters and jobs into the archive, while they run.
//
// It needs nothing in Ray's Pods. Each cluster has a recorder, which works in rounds: it notes the cluster's objects,
// fetches from each node's agent what the logs have gained, and now and then asks the head's dashboard for Ray's state.
// It writes nothing to Kubernetes or to Ray.
package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const startsPerSecond, startsAtOnce = 250, 25

// ErrNotRunning is the answer to a request for a copy while the collector is starting or stopping.
var ErrNotRunning = errors.New("raykeeper-server is starting or stopping")

// Collector records every cluster and job in its namespaces.
type Collector struct {
	Archive *archive.Archive
	Dynamic dynamic.Interface
	Core    corev1client.CoreV1Interface
	Heads   *raywatch.Dialer
	// Namespaces is empty for all.
	Namespaces []string
	// SessionBytes caps the logs of one session, counted before compression.
	SessionBytes int64

	clusters, jobs, services, pods, events watches

	// starts spreads out the recorders' first rounds, which would all come at once when the server starts.
	starts *rate.Limiter

	mu sync.Mutex
	// recorders is by the cluster's UID. It is nil unless the collector runs.
	recorders map[types.UID]*recorder
	running   sync.WaitGroup
}

// Run records until ctx ends.
func (c *Collector) Run(ctx context.Context) error {
	defer c.running.Wait()
	if !c.startWatches(ctx) {
		return nil
	}
	c.closeUnseen(ctx)
	c.starts = rate.NewLimiter(startsPerSecond, startsAtOnce)
	c.setRecorders(map[types.UID]*recorder{})
	defer c.setRecorders(nil)
	jobs := newJobRecorder(c)
	err := errors.Join(
		c.clusters.onChange(func(cluster *snapshot, gone bool) { c.clusterChanged(ctx, cluster, gone) }),
		c.pods.onChange(c.podChanged),
		c.jobs.onChange(jobs.changed),
	)
	if err == nil {
		jobs.run(ctx)
	}
	return err
}

// Ready reports whether the collector has read all objects, and runs.
func (c *Collector) Ready() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recorders != nil
}

func (c *Collector) setRecorders(recorders map[types.UID]*recorder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recorders = recorders
}

// startWatches returns once they have all been listed, or false if ctx ends first.
func (c *Collector) startWatches(ctx context.Context) bool {
	namespaces := c.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	ofRay := func(resource string) watches {
		return newWatches(c.Dynamic, namespaces, rayv1.GroupVersion.WithResource(resource), metav1.ListOptions{})
	}
	ofCore := func(resource string, selection metav1.ListOptions) watches {
		return newWatches(c.Dynamic, namespaces, corev1.SchemeGroupVersion.WithResource(resource), selection)
	}
	c.clusters, c.jobs, c.services = ofRay("rayclusters"), ofRay("rayjobs"), ofRay("rayservices")
	c.pods = ofCore("pods", metav1.ListOptions{LabelSelector: rayv1.LabelIsRayNode + "=yes"})
	// No selector tells the events of Ray's Pods from those of others, so of these only the warnings are followed.
	c.events = slices.Concat(
		ofCore("events", metav1.ListOptions{FieldSelector: "involvedObject.apiVersion=" + rayv1.GroupVersion.String()}),
		ofCore("events", metav1.ListOptions{FieldSelector: "involvedObject.kind=Pod,type=Warning"}),
	)
	all := slices.Concat(c.clusters, c.jobs, c.services, c.pods, c.events)
	for _, informer := range all {
		c.running.Go(func() { informer.RunWithContext(ctx) })
	}
	return cache.WaitForCacheSync(ctx.Done(), all.synced)
}

// closeUnseen ends the records whose objects went while no server ran.
func (c *Collector) closeUnseen(ctx context.Context) {
	for _, s := range c.Archive.Select((*record.Summary).Open) {
		live := slices.Concat(c.clusters.about(s.UID), c.jobs.identified(identity{s.Namespace, s.Name, s.UID}))
		if slices.ContainsFunc(live, isArchived) {
			continue
		}
		r, err := c.Archive.Record(ctx, s.ID)
		if err == nil {
			r.Result, r.Reason, r.End = record.Ended, rayv1.ReasonEndNotSeen, r.Updated
			r.Shortfalls = append(r.Shortfalls,
				fmt.Sprintf("raykeeper-server did not see the end. The record stops at about %s.", diagnose.Time(r.End)))
			err = c.Archive.Save(ctx, r)
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "cannot close a record", "id", s.ID)
		}
	}
}

func (c *Collector) clusterChanged(ctx context.Context, cluster *snapshot, gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.recorders[cluster.UID]; r != nil {
		r.deliver(func(in *inbox) { in.cluster, in.gone = cluster, gone })
	} else if !gone {
		c.startRecorder(ctx, cluster)
	}
}

// startRecorder is called with the lock held.
func (c *Collector) startRecorder(ctx context.Context, cluster *snapshot) {
	if c.recorders == nil || !cluster.archived {
		return
	}
	r := &recorder{Collector: c, inbox: inbox{cluster: cluster}, wake: make(chan struct{}, 1), done: make(chan struct{})}
	c.recorders[cluster.UID] = r
	c.running.Go(func() {
		defer close(r.done)
		_ = c.starts.Wait(ctx) // It fails only when the server stops, and run returns then.
		r.run(log.IntoContext(ctx, log.FromContext(ctx).WithValues("namespace", cluster.Namespace, "cluster", cluster.Name)))
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.recorders, cluster.UID)
		// The cluster may have opted in again meanwhile.
		if in := r.take(); !in.gone && ctx.Err() == nil {
			c.startRecorder(ctx, in.cluster)
		}
	})
}

func (c *Collector) podChanged(pod *snapshot, _ bool) {
	c.tell(pod.subject, func(in *inbox) { in.pods = append(in.pods, pod) })
}

// tell changes the inbox of a cluster's recorder, if it has one.
func (c *Collector) tell(cluster types.UID, change func(*inbox)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.recorders[cluster]; r != nil {
		r.deliver(change)
	}
}

// LastCopy stores all that some Pods of a cluster hold, or with none all of its Pods. It does nothing for a cluster
// that is not recorded.
func (c *Collector) LastCopy(ctx context.Context, cluster types.UID, pods []string) error {
	return c.ask(ctx, cluster, &request{last: true, pods: pods})
}

// Refresh brings the logs of a running cluster up to date.
func (c *Collector) Refresh(ctx context.Context, cluster types.UID) error {
	return c.ask(ctx, cluster, &request{})
}

func (c *Collector) ask(ctx context.Context, cluster types.UID, asked *request) error {
	c.mu.Lock()
	r, running := c.recorders[cluster], c.recorders != nil
	c.mu.Unlock()
	// A recorder is started a moment after its cluster is known.
	if !running || (r == nil && slices.ContainsFunc(c.clusters.about(cluster), isArchived)) {
		return ErrNotRunning
	} else if r == nil {
		return nil
	}
	asked.reply, asked.abandoned = make(chan error, 1), ctx.Done()
	r.deliver(func(in *inbox) { in.requests = append(in.requests, asked) })
	select {
	case err := <-asked.reply:
		return err
	case <-r.done:
		return ErrNotRunning
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isArchived(object *snapshot) bool { return object.archived }

// newRecord begins the record of an object.
func (c *Collector) newRecord(ctx context.Context, kind string, object metav1.Object) (*record.Record, error) {
	namespace, err := c.Core.Namespaces().Get(ctx, object.GetNamespace(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if namespace.CreationTimestamp.After(object.GetCreationTimestamp().Time) {
		return nil, errEarlierNamespace
	}
	r := &record.Record{Summary: record.Summary{
		ID: archive.NewID(), Object: record.Object{Kind: kind, Name: object.GetName(), UID: object.GetUID()},
		Namespace: namespace.Name, NamespaceUID: namespace.UID, Result: record.Running, Start: object.GetCreationTimestamp().UTC(),
	}}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		r.Owner = record.Object{Kind: owner.Kind, Name: owner.Name, UID: owner.UID}
	}
	return r, nil
}

var errEarlierNamespace = errors.New("the object was in an earlier namespace of the same name")
