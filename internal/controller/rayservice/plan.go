package rayservice

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

const (
	defaultDeletionDelaySeconds = 60
	// shortestDrain gives a new selector the time to reach every node.
	shortestDrain = 2 * time.Second
	// abandonedMark is the rayv1.AnnotationRetireAt of a pending cluster that needs no drain. It is stored
	// before the status drops the cluster, so that a crash does not cost it the deletion delay. It has no
	// effect while the status names the cluster.
	abandonedMark = "1970-01-01T00:00:00Z"
)

// plan is what one pass does. Apply takes its fields in their order.
type plan struct {
	service  *rayv1.RayService
	decision *decisionUpdate
	routes   routes
	// deleteNow holds the clusters that take no traffic, whatever the routes are.
	deleteNow []client.Object
	create    *rayv1.RayCluster
	updates   []clusterUpdate
	labels    []headLabel
	watches   [roleCount]*watch
	trial     *trial
	// retire and deleteOnceRouted wait until the routes are in place.
	retire           []retirement
	deleteOnceRouted []client.Object
	// due is when the next retiring cluster goes, or the zero time.
	due time.Time

	// next is the step to store if all of the above succeeds.
	next step
}

// clusterUpdate is a patch of the active or the pending cluster.
type clusterUpdate struct {
	cluster *apiclient.RayCluster
	changes []apiclient.Change
	// marksAbandoned means that the patch stores abandonedMark.
	marksAbandoned bool
	events         []event
}

// headLabel puts a head into the serve Service, or takes it out.
type headLabel struct {
	pod   *corev1.Pod
	value string
}

// makePlan decides what a pass does. It is pure.
func makePlan(seen *observation) plan {
	p := plan{service: seen.service, next: nextStep(seen, outcome{})}
	if p.next.phase != serving {
		p.planShutdown(seen)
		return p
	}
	p.decision, p.trial = seen.planDecisions(), seen.trial
	p.routes = planRoutes(seen, p.next)
	if p.next.createsPending {
		p.create = seen.newPending()
	}
	for _, c := range seen.both() {
		if c.cluster != nil {
			p.planUpdate(seen, c)
			p.planHeadLabel(seen, c)
			p.watches[c.role] = c.watch
		}
	}
	for i := range seen.clusters {
		p.planRetirement(seen, &seen.clusters[i])
	}
	return p
}

// planShutdown deletes every child, once the status says why. The shutdown then completes whatever happens next.
func (p *plan) planShutdown(seen *observation) {
	if !seen.shutdownIsStored() {
		return
	}
	// The Gateway goes first, since the status forgets it when the other children are gone.
	p.routes.obsoleteGateway = seen.gatewayInStatus()
	for i := range seen.services {
		p.deleteOnceRouted = append(p.deleteOnceRouted, &seen.services[i])
	}
	for i := range seen.clusters {
		p.deleteOnceRouted = append(p.deleteOnceRouted, &seen.clusters[i])
	}
}

func (p *plan) planUpdate(seen *observation, c *clusterState) {
	have, want := c.cluster, seen.synced(c)
	update := clusterUpdate{cluster: have}
	// A cluster that is wanted again loses a mark that an earlier pass left.
	delete(want.Annotations, rayv1.AnnotationRetireAt)
	if c.role == rolePending && p.next.skipsDrain {
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, rayv1.AnnotationRetireAt, abandonedMark)
		update.marksAbandoned = have.Annotations[rayv1.AnnotationRetireAt] != abandonedMark
	}
	delete(want.Annotations, rayv1.AnnotationRolledBack)
	if seen.aborted() && c.name == seen.decided.Cluster {
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, rayv1.AnnotationRolledBack, "true")
	}
	change := func(path string, have, want any) (differs bool) {
		differs = !equality.Semantic.DeepEqual(have, want)
		if differs {
			update.changes = append(update.changes, apiclient.Change{Path: path, Value: want})
		}
		return differs
	}
	change("/metadata/labels", have.Labels, want.Labels)
	change("/metadata/annotations", have.Annotations, want.Annotations)
	if change("/spec", have.Spec, want.Spec) {
		update.events = append(update.events, event{"UpdatedRayCluster", "updated RayCluster " + c.name + " in place"})
	}
	if len(update.changes) == 0 {
		return
	}
	record := seen.nextServeRecord(c)
	if record.Digest != "" && (record.Config != c.serve.Config || record.Session != c.serve.Session) {
		update.events = append(update.events, event{"UpdatedServeApplications", "sent the Serve config to RayCluster " + c.name})
	}
	p.updates = append(p.updates, update)
}

// planHeadLabel keeps the head in the serve Service while its proxy is healthy. In doubt, it stays where it is.
func (p *plan) planHeadLabel(seen *observation, c *clusterState) {
	excluded := seen.service.Spec.ExcludeHeadPodFromServeSvc
	proxyKnown := c.reply != nil && (c.reply.proxyUp || c.reply.proxyDown)
	if c.head == nil || (!excluded && !proxyKnown) {
		return
	}
	value := strconv.FormatBool(!excluded && c.reply.proxyUp)
	if c.head.Labels[rayv1.LabelServe] != value {
		p.labels = append(p.labels, headLabel{c.head, value})
	}
}
