package collect

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// maxEndedPods bounds the record of a cluster that scales up and down for months.
const maxEndedPods = 2000

// livePod is a Pod that exists, and the clients that reach it.
type livePod struct {
	*corev1.Pod
	record *record.Pod
	// run, files and a head's dashboard are nil unless Ray runs.
	run       *record.Run
	files     *ray.LogFiles
	dashboard *ray.Snapshots
	// nextHead marks a head that runs, and that is not the session's own.
	nextHead bool

	// last is set while somebody waits for the Pod's last copy.
	last bool
	// copied is when the latest round began that had all of the logs. behind and obstacle say why the last had not.
	copied   time.Time
	behind   bool
	obstacle error
	// outputDue is set when a container has changed its state, and outputCopied is when their output was last read.
	outputDue    bool
	outputCopied time.Time
}

func (p *livePod) hurries() bool {
	return p.run != nil && (p.behind || (p.DeletionTimestamp != nil && p.obstacle == nil))
}

// hangUp ends the present run, if there is one.
func (p *livePod) hangUp() {
	if p.run == nil {
		return
	}
	if p.copied.After(p.run.Copied) {
		p.run.Copied = p.copied
	}
	p.files.Close()
	if p.dashboard != nil {
		p.dashboard.Close()
	}
	p.run, p.files, p.dashboard, p.copied, p.behind, p.obstacle = nil, nil, nil, time.Time{}, false, nil
}

// note brings the record up to date with what Kubernetes shows. It makes no request.
func (s *session) note(seen observed) {
	now, before := time.Now().UTC(), s.versions
	s.versions = map[types.UID]string{}
	changed := func(object *snapshot) bool {
		s.versions[object.UID] = object.ResourceVersion
		return before[object.UID] != object.ResourceVersion
	}
	s.noteManifests(seen.manifests, changed)
	subjects := []types.UID{seen.cluster.UID}
	if s.record.Owner.Kind != record.KindJob {
		subjects = append(subjects, s.record.Owner.UID) // A job has a record of its own.
	}
	for _, change := range seen.changes {
		s.noteState(change, now)
		subjects = append(subjects, change.UID)
	}
	exists := map[types.UID]bool{}
	for _, pod := range seen.pods {
		if live := s.live[pod.UID]; live == nil || live.ResourceVersion != pod.ResourceVersion {
			s.notePod(seen, pod, now)
		}
		exists[pod.UID], subjects = true, append(subjects, pod.UID)
	}
	for _, pod := range s.record.Pods {
		if !exists[pod.UID] {
			s.endPod(pod, now)
		}
	}
	s.forgetOldPods()
	for _, subject := range subjects {
		events := slices.DeleteFunc(s.events.about(subject), func(event *snapshot) bool { return !changed(event) })
		if addEvents(s.record, events, s.shared.scrubber()) {
			s.shared.lack("events", tooManyEvents)
		}
	}
	if head := s.head(); head == nil || head.DeletionTimestamp != nil || diagnose.Unreachable(head.Pod) {
		noteHeadLoss(s.record, seen.deleted() || seen.suspended())
	} else {
		s.record.Reason, s.record.Message = "", "" // A lost node may come back.
	}
}

// noteManifests keeps the last state of an owner that has gone before its cluster.
func (s *session) noteManifests(manifests []*snapshot, changed func(*snapshot) bool) {
	for i, manifest := range manifests {
		if !changed(manifest) {
			continue
		}
		s.shared.learn(*decode[map[string]any](manifest))
		if i == len(s.record.Manifests) {
			s.record.Manifests = append(s.record.Manifests, nil)
		}
		s.record.Manifests[i] = redacted(manifest, s.shared.scrubber())
	}
}

// noteState notes what one state of a Pod says of its faults. The Pod may have moved on since.
func (s *session) noteState(state *snapshot, now time.Time) *corev1.Pod {
	pod := decode[corev1.Pod](state)
	noteFaults(s.podRecord(pod), pod, now, s.shared.scrubber())
	s.unsaved[pod.UID] = state
	return pod
}

// notePod follows a Pod into its present state.
func (s *session) notePod(seen observed, state *snapshot, now time.Time) {
	pod := s.noteState(state, now)
	live := s.live[pod.UID]
	if live == nil {
		live = &livePod{Pod: &corev1.Pod{}, record: s.podRecord(pod)}
		s.live[pod.UID] = live
	}
	if containerStates(live.Pod) != containerStates(pod) {
		live.outputDue = true
	}
	live.Pod = raypod.Trim(pod)

	key := fmt.Sprintf("%s-%d", pod.UID, diagnose.Restarts(pod))
	runs := diagnose.RayRuns(pod) && pod.Status.PodIP != "" && !diagnose.PodEnded(pod)
	live.nextHead = runs && live.record.Head && s.record.Head != "" && s.record.Head != key && pod.DeletionTimestamp == nil
	if live.run != nil && (!runs || live.run.Key != key) {
		live.hangUp()
	}
	if runs && live.run == nil && (!live.record.Head || cmp.Or(s.record.Head, key) == key) {
		s.beginRun(seen, live, pod, key)
	}
	if live.run != nil && live.record.Head && diagnose.RayContainer(pod).Ready {
		s.record.Head = key
	}
}

func (s *session) podRecord(pod *corev1.Pod) *record.Pod {
	if known := lookup.Find(s.record.Pods, func(p *record.Pod) bool { return p.UID == pod.UID }); known != nil {
		return *known
	}
	added := &record.Pod{
		Name: pod.Name, UID: pod.UID, Group: raypod.Group(pod), Head: raypod.IsHead(pod), Start: pod.CreationTimestamp.UTC(),
	}
	s.record.Pods = append(s.record.Pods, added)
	return added
}

// beginRun also takes up a run that an earlier server was following.
func (s *session) beginRun(seen observed, live *livePod, pod *corev1.Pod, key string) {
	runs := live.record.Runs
	if !slices.ContainsFunc(runs, func(run *record.Run) bool { return run.Key == key }) {
		started := diagnose.RayContainer(pod).State.Running.StartedAt.UTC()
		live.record.Runs = append(runs, &record.Run{Key: key, IP: pod.Status.PodIP, Start: started})
	}
	live.run = *lookup.Find(live.record.Runs, func(run *record.Run) bool { return run.Key == key })
	address := func(port int32) string { return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port))) }
	dialed := s.Heads.Head(seen.cluster, pod)
	live.files = dialed.LogFiles(address(desired.AgentPort(pod)))
	if live.record.Head {
		live.dashboard = dialed.Snapshots(address(desired.DashboardListenPort(desired.AsStarted(seen.cluster, pod))))
	}
}

// containerStates changes whenever a container starts, becomes ready or ends, and when the Pod is deleted.
func containerStates(pod *corev1.Pod) string {
	states := fmt.Sprint(pod.DeletionTimestamp != nil)
	for _, status := range diagnose.Statuses(pod) {
		states += fmt.Sprint(status.Ready, status.RestartCount, status.State.Running != nil, status.State.Terminated != nil)
	}
	return states
}

func (s *session) endPod(pod *record.Pod, now time.Time) {
	pod.End = cmp.Or(pod.End, now)
	if live := s.live[pod.UID]; live != nil {
		live.hangUp()
		delete(s.live, pod.UID)
	}
}

func (s *session) forgetOldPods() {
	excess := len(s.record.Pods) - len(s.live) - maxEndedPods
	s.record.Pods = slices.DeleteFunc(s.record.Pods, func(pod *record.Pod) bool {
		if excess <= 0 || pod.End.IsZero() || pod.Head {
			return false
		}
		excess--
		for _, key := range folderKeys(pod) {
			delete(s.folders, key)
			s.forgotten = append(s.forgotten, key)
		}
		s.shared.lack("pods", fmt.Sprintf("Only the last %d Pods that have gone are kept, with their logs.", maxEndedPods))
		return true
	})
}
