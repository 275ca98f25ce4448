package rayservice

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	webApp   = "applications: [{name: web, import_path: 'web:app'}]\n"
	manifest = `
metadata: {name: shop, namespace: ns, generation: 1}
spec:
  serveConfigV2: "applications: [{name: web, import_path: 'web:app'}]"
  rayClusterConfig:
    enableInTreeAutoscaling: true
    headGroupSpec:
      template: {spec: {containers: [{name: ray, image: first}]}}
    workerGroupSpecs:
    - groupName: pool
      replicas: 1
      minReplicas: 1
      maxReplicas: 10
      template: {spec: {containers: [{name: ray, image: first}]}}
`
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a service and its children, in memory. Tests edit it, and then look at the plan or run passes.
// Its clusters are named shop-old, shop-new and shop-third, in the order in which they are created.
type world struct {
	t        *testing.T
	service  *apiclient.RayService
	settings Settings
	now      time.Time
	clusters map[string]*fakeCluster
	services map[string]corev1.Service
	// applied is what each apply reports.
	applied outcome
	created int
	// reading is what the meter last said.
	reading *reading
	// events holds each event as "Reason: message".
	events []string
}

// fakeCluster is a RayCluster with its Pods and its Serve.
type fakeCluster struct {
	*apiclient.RayCluster
	pods []corev1.Pod
	// reply is nil while the head has yet to answer.
	reply *reply
	// busy keeps Serve from accepting a request, and sent holds those that it has accepted.
	busy bool
	sent []*deployRequest
}

type change func(*world)

// emptyWorld is a service that has had no pass.
func emptyWorld(t *testing.T, changes ...change) *world {
	t.Helper()
	w := &world{
		t: t, service: &apiclient.RayService{}, now: start,
		clusters: map[string]*fakeCluster{}, services: map[string]corev1.Service{},
	}
	if err := yaml.UnmarshalStrict([]byte(manifest), &w.service.RayService); err != nil {
		t.Fatal(err)
	}
	return w.change(changes...)
}

// starting is a service whose first cluster is pending, and healthy.
func starting(t *testing.T, changes ...change) *world {
	t.Helper()
	return emptyWorld(t, changes...).startCluster()
}

// running is a service that has settled on its first cluster.
func running(t *testing.T, changes ...change) *world {
	t.Helper()
	return emptyWorld(t, changes...).settle()
}

// upgrading is a service between two healthy clusters.
func upgrading(t *testing.T, changes ...change) *world {
	t.Helper()
	return running(t, changes...).change(image("second")).startCluster()
}

func (w *world) change(changes ...change) *world {
	for _, apply := range changes {
		apply(w)
	}
	return w
}

// startCluster runs the pass that names a new cluster, and the one that creates it.
func (w *world) startCluster() *world {
	w.pass()
	w.pass()
	w.deploy()
	return w
}

func (w *world) old() *fakeCluster  { return w.clusters["shop-old"] }
func (w *world) next() *fakeCluster { return w.clusters["shop-new"] }

func (w *world) observe() *observation {
	w.t.Helper()
	seen := newObservation(w.service, desired.Options{}, w.settings, w.now)
	seen.suffix = []string{"old", "new", "third", "fourth"}[w.created]
	for _, name := range slices.Sorted(maps.Keys(w.clusters)) {
		seen.clusters = append(seen.clusters, *w.clusters[name].RayCluster)
	}
	for _, name := range slices.Sorted(maps.Keys(w.services)) {
		seen.services = append(seen.services, w.services[name])
	}
	for _, c := range seen.both() {
		if fake := w.clusters[c.name]; fake != nil {
			c.setCluster(fake.RayCluster)
			c.setPods(fake.pods)
		}
	}
	seen.compareSpec()
	for _, c := range seen.both() {
		watch, err := seen.watchOf(c)
		if err != nil {
			w.t.Fatal(err)
		}
		if watch != nil {
			c.watch, c.reply = watch, w.clusters[c.name].reply
		}
	}
	seen.trial = seen.currentTrial()
	if seen.trial != nil {
		seen.trial.take(w.reading)
	}
	return seen
}

// deploy has each Serve accept what its watcher would send, and puts that on the cluster's record.
func (w *world) deploy() {
	seen := w.observe()
	for _, c := range seen.both() {
		fake, wanted := w.clusters[c.name], c.wantedRequest()
		if wanted == nil || fake.reply == nil || fake.busy || fake.reply.accepted.digest == wanted.digest {
			continue
		}
		fake.reply.accepted = acceptedRequest{config: wanted.config, digest: wanted.digest}
		fake.sent = append(fake.sent, wanted)
		fake.Annotations[rayv1.AnnotationServe] = encode(seen.nextServeRecord(c))
	}
}

// plan returns the next plan, and applies none of it.
func (w *world) plan() plan {
	w.deploy()
	return makePlan(w.observe())
}

// pass applies the next plan and stores its status. It reports whether anything changed.
func (w *world) pass() (changed bool) {
	w.deploy()
	before, seen := w.snapshot(), w.observe()
	w.apply(makePlan(seen))
	next := nextStep(seen, w.applied)
	status, cause := buildStatus(seen, next, w.applied)
	w.record(next.events)
	w.record(newWarnings(w.service.Status.Conditions, status.Conditions, cause, w.applied.blocked))
	w.service.Status = *status
	return w.snapshot() != before
}

func (w *world) snapshot() string { return encode([]any{w.service, w.clusters, w.services}) }

// settle runs passes until one changes nothing. No time goes by.
func (w *world) settle() *world {
	w.t.Helper()
	for range 50 {
		if !w.pass() {
			return w
		}
	}
	w.t.Fatalf("the passes do not end: %+v", w.service.Status)
	return nil
}

func (w *world) record(events []event) {
	for _, e := range events {
		w.events = append(w.events, e.reason+": "+e.message)
	}
}

func (w *world) apply(p plan) {
	if p.decision != nil {
		w.storeDecision(*p.decision)
	}
	if p.routes.preview != nil {
		w.services[p.routes.preview.Name] = *p.routes.preview
	}
	for _, service := range p.routes.services {
		w.services[service.Name] = *service
	}
	for _, service := range p.routes.obsoleteServices {
		delete(w.services, service.Name)
	}
	if p.create != nil {
		w.add(p.create)
	}
	for _, update := range p.updates {
		w.clusters[update.cluster.Name].patch(update.changes)
		w.record(update.events)
	}
	for _, label := range p.labels {
		label.pod.Labels[rayv1.LabelServe] = label.value
	}
	deleted := p.deleteNow
	if w.applied.routing == nil && p.routes.held == nil {
		for _, old := range p.retire {
			w.clusters[old.cluster.Name].Annotations[rayv1.AnnotationRetireAt] = old.at.Format(time.RFC3339)
		}
		deleted = append(deleted, p.deleteOnceRouted...)
	}
	for _, object := range deleted {
		delete(w.clusters, object.GetName())
		delete(w.services, object.GetName())
	}
}

func (w *world) storeDecision(update decisionUpdate) {
	delete(w.service.Annotations, rayv1.AnnotationRollout)
	if update.warning != nil {
		w.change(annotate(rayv1.AnnotationRollout, update.value)).record([]event{*update.warning})
	}
}

// add stores a cluster that is healthy at once.
func (w *world) add(cluster *rayv1.RayCluster) {
	c := &fakeCluster{RayCluster: &apiclient.RayCluster{RayCluster: *cluster}}
	c.run()
	w.clusters[c.Name] = c
	w.created++
}

func (c *fakeCluster) patch(changes []apiclient.Change) {
	c.RayCluster = c.DeepCopyObject().(*apiclient.RayCluster)
	for _, change := range changes {
		switch change.Path {
		case "/metadata/labels":
			c.Labels = change.Value.(map[string]string)
		case "/metadata/annotations":
			c.Annotations = change.Value.(map[string]string)
		default:
			c.Spec = change.Value.(rayv1.RayClusterSpec)
		}
	}
}

// run gives the cluster a ready head and worker, and a Serve whose application runs.
func (c *fakeCluster) run() {
	c.pods = []corev1.Pod{readyPod(rayv1.NodeTypeHead), readyPod(rayv1.NodeTypeWorker)}
	c.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionReady, Status: metav1.ConditionTrue}}
	c.reply = &reply{status: &ray.ServeStatus{}, proxyUp: true}
	c.says("RUNNING", 1, 1)
}

func readyPod(nodeType string) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: nodeType, UID: types.UID(nodeType), Labels: map[string]string{rayv1.LabelNodeType: nodeType, rayv1.LabelServe: "true"},
		},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: nodeType + "-ip",
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}

func (c *fakeCluster) head() *corev1.Pod   { return &c.pods[0] }
func (c *fakeCluster) worker() *corev1.Pod { return &c.pods[1] }

// says sets the state of the one application, and the replicas that its deployment wants and has.
func (c *fakeCluster) says(status string, target, running int) {
	deployment := ray.ServeDeployment{Target: target, Running: running, Autoscaling: []byte(`{"min_replicas":1,"max_replicas":9}`)}
	c.reply.status.Apps = map[string]ray.ServeApp{"web": {Status: status, Deployments: map[string]ray.ServeDeployment{"Model": deployment}}}
}

// configs lists the user's configs that Serve has accepted, without repeats.
func (c *fakeCluster) configs() (configs []string) {
	for _, request := range c.sent {
		configs = append(configs, request.config)
	}
	return slices.Compact(configs)
}

// Changes to a cluster.

func appIs(status, message string) func(*fakeCluster) {
	return func(c *fakeCluster) { c.reply.status.Apps["web"] = ray.ServeApp{Status: status, Message: message} }
}

func unready(pod *corev1.Pod) { pod.Status.Conditions[0].Status = corev1.ConditionFalse }

func loseAllPods(c *fakeCluster) { c.pods = nil }

func noReply(c *fakeCluster) { c.reply = nil }

func noEndpoints(c *fakeCluster) {
	c.reply.proxyUp = false
	for i := range c.pods {
		c.pods[i].Labels[rayv1.LabelServe] = "false"
	}
}

func notReadyFor(reason, message string) func(*fakeCluster) {
	return func(c *fakeCluster) {
		ready := metav1.Condition{Type: rayv1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message}
		c.Status.Conditions = []metav1.Condition{ready}
	}
}

// Changes to the world.

func onOld(do func(*fakeCluster)) change { return func(w *world) { do(w.old()) } }
func onNew(do func(*fakeCluster)) change { return func(w *world) { do(w.next()) } }

func gone(name string) change { return func(w *world) { delete(w.clusters, name) } }

func after(d time.Duration) change { return func(w *world) { w.now = start.Add(d) } }

func onePass(w *world) { w.pass() }

func settled(w *world) { w.settle() }

func edit(do func(*rayv1.RayServiceSpec)) change {
	return func(w *world) {
		do(&w.service.Spec)
		w.service.Generation++
	}
}

func editPool(do func(*rayv1.WorkerGroupSpec)) change {
	return edit(func(spec *rayv1.RayServiceSpec) { do(&spec.RayClusterConfig.WorkerGroupSpecs[0]) })
}

func image(name string) change {
	return edit(func(spec *rayv1.RayServiceSpec) {
		spec.RayClusterConfig.HeadGroupSpec.Template.Spec.Containers[0].Image = name
	})
}

func serveConfig(text string) change {
	return edit(func(spec *rayv1.RayServiceSpec) { spec.ServeConfigV2 = text })
}

func annotate(key, value string) change {
	return func(w *world) { metav1.SetMetaDataAnnotation(&w.service.ObjectMeta, key, value) }
}

func strategy(s rayv1.ServiceUpgradeStrategy) change {
	return edit(func(spec *rayv1.RayServiceSpec) { spec.UpgradeStrategy = s.DeepCopy() })
}

var (
	revert      = image("first")
	otherApp    = serveConfig(strings.Replace(webApp, "web:app", "other:app", 1))
	invalid     = serveConfig("[")
	suspend     = edit(func(spec *rayv1.RayServiceSpec) { spec.Suspend = true })
	excludeHead = edit(func(spec *rayv1.RayServiceSpec) { spec.ExcludeHeadPodFromServeSvc = true })
	fixedSize   = edit(func(spec *rayv1.RayServiceSpec) { spec.RayClusterConfig.EnableInTreeAutoscaling = nil })
	noUpgrades  = strategy(rayv1.ServiceUpgradeStrategy{Type: rayv1.ServiceUpgradeNone})
	allAtOnce   = strategy(rayv1.ServiceUpgradeStrategy{Type: rayv1.ServiceUpgradeNewCluster})
	inSteps     = strategy(rayv1.ServiceUpgradeStrategy{
		Type: rayv1.ServiceUpgradeIncremental,
		ClusterUpgradeOptions: &rayv1.ClusterUpgradeOptions{
			GatewayClassName: "edge", MaxSurgePercent: new(int32(50)), StepSizePercent: 30, IntervalSeconds: 3600,
		},
	})
)

// Checks.

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// roles words the active cluster and then the pending one, each as "name" or "name traffic/capacity".
func roles(active, pending rayv1.ServeClusterStatus) string {
	var parts []string
	for _, status := range []rayv1.ServeClusterStatus{active, pending} {
		part := strings.TrimPrefix(status.RayClusterName, "shop-")
		if status.TargetCapacity != nil {
			part += fmt.Sprintf(" %d/%d", *status.TrafficRoutedPercent, *status.TargetCapacity)
		}
		parts = append(parts, part)
	}
	return strings.TrimSuffix(strings.Join(parts, ", "), ", ")
}

// wantStep checks the roles of the next step, and returns it.
func (w *world) wantStep(want string) step {
	w.t.Helper()
	w.deploy()
	next := nextStep(w.observe(), w.applied)
	if got := roles(next.activeStatus, next.pendingStatus); got != want {
		w.t.Errorf("got %q, want %q; the cause is %+v", got, want, next.cause)
	}
	return next
}

func (w *world) wantClusters(want ...string) {
	w.t.Helper()
	w.equal("clusters", slices.Sorted(maps.Keys(w.clusters)), want)
}

// wantCondition takes "Status Reason", or "" for a condition that must be absent.
func (w *world) wantCondition(kind, want string, phrases ...string) {
	w.t.Helper()
	var got, message string
	if c := meta.FindStatusCondition(w.service.Status.Conditions, kind); c != nil {
		got, message = string(c.Status)+" "+c.Reason, c.Message
	}
	if got != want || !containsAll(message, phrases) {
		w.t.Errorf("%s is %q: %s; want %q with %q", kind, got, message, want, phrases)
	}
}

func (w *world) wantEvent(phrases ...string) {
	w.t.Helper()
	if !slices.ContainsFunc(w.events, func(e string) bool { return containsAll(e, phrases) }) {
		w.t.Errorf("no event has %q: %q", phrases, w.events)
	}
}

func containsAll(text string, phrases []string) bool {
	return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
}
