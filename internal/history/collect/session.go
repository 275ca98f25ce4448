package collect

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

const (
	// roundTimeout bounds a round in which the store or the API server hangs.
	roundTimeout = 2 * time.Minute
	// savePause spaces out the writes of a record that changes fast, as when its cluster scales up.
	savePause = 3 * time.Second
)

// session is an open record of a cluster. Only its recorder calls it.
type session struct {
	*Collector
	record *record.Record
	// live holds the Pods that exist, by UID.
	live map[types.UID]*livePod
	// folders holds every folder of logs that has been begun, by key.
	folders map[string]*folder
	// unsaved holds the Pods whose manifests have changed, and forgotten the keys of folders that are to be deleted.
	unsaved   map[types.UID]*snapshot
	forgotten []string
	// versions holds the resource versions of the manifests and the events that the record has.
	versions map[types.UID]string

	shared *shared
	state  *stateCopier

	saved   [sha256.Size]byte
	savedAt time.Time
}

// shared is the part of a session that the copy of Ray's state, which runs beside the rounds, uses too.
type shared struct {
	mu                               sync.Mutex
	lacking                          map[string]string
	rayVersion, raySession, frontEnd string
	secrets                          secrets
}

// lack records a shortfall, or with no text takes it back.
func (s *shared) lack(subject, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text == "" {
		delete(s.lacking, subject)
	} else {
		s.lacking[subject] = text
	}
}

// openSession resumes the cluster's open record, or else begins one if the cluster is to run. It may return nil.
func (c *Collector) openSession(ctx context.Context, seen observed) (*session, error) {
	var r *record.Record
	var err error
	earlier := c.Archive.Of(seen.cluster.UID)
	switch open := slices.IndexFunc(earlier, func(s record.Summary) bool { return s.Open() }); {
	case open >= 0:
		r, err = c.Archive.Record(ctx, earlier[open].ID)
	case seen.deleted() || seen.suspended() || !seen.archived():
		return nil, nil
	default:
		r, err = c.newRecord(ctx, record.KindCluster, seen.cluster)
		if err == nil && len(earlier) > 0 {
			r.Start = earlier[0].End
		}
		if err == nil {
			err = c.Archive.Save(ctx, r)
		}
	}
	if err != nil {
		return nil, err
	}
	s := &session{
		Collector: c, record: r, live: map[types.UID]*livePod{}, folders: map[string]*folder{}, unsaved: map[types.UID]*snapshot{},
		shared: &shared{lacking: map[string]string{}, rayVersion: r.RayVersion, raySession: r.RaySession, frontEnd: r.FrontEnd},
	}
	maps.Copy(s.shared.lacking, r.Lacking)
	if err := s.loadFolders(ctx); err != nil {
		return nil, err
	}
	s.state = newStateCopier(c.Archive, r.ID, s.shared)
	return s, nil
}

func (s *session) loadFolders(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(storesAtOnce)
	for _, pod := range s.record.Pods {
		for _, key := range folderKeys(pod) {
			f := &folder{}
			s.folders[key] = f
			group.Go(func() (err error) {
				f.Folder, err = s.Archive.Folder(ctx, s.record.ID, key)
				return err
			})
		}
	}
	return group.Wait()
}

func folderKeys(pod *record.Pod) []string {
	keys := []string{string(pod.UID)}
	for _, run := range pod.Runs {
		keys = append(keys, run.Key)
	}
	return keys
}

// folder returns the folder with a key, which begins empty.
func (s *session) folder(key string) *folder {
	if s.folders[key] == nil {
		s.folders[key] = &folder{Folder: s.Archive.NewFolder(s.record.ID, key)}
	}
	return s.folders[key]
}

// copy copies from the Pods that are due: in a full round all, and else those that are going or that somebody waits for.
func (s *session) copy(ctx context.Context, requests []*request, full bool) {
	var due []*livePod
	for _, pod := range s.live {
		pod.last = slices.ContainsFunc(requests, func(r *request) bool { return r.last && r.covers(pod.Name) })
		asked := slices.ContainsFunc(requests, func(r *request) bool { return r.covers(pod.Name) })
		if full || asked || pod.hurries() || pod.outputDue {
			due = append(due, pod)
		}
	}
	var state sync.WaitGroup
	switch head := s.head(); {
	case head == nil:
	case head.last:
		state.Go(func() { s.state.copyLast(ctx, head.dashboard) })
	case head.DeletionTimestamp != nil:
	case slices.ContainsFunc(requests, func(r *request) bool { return !r.last }):
		state.Go(func() {
			s.state.refresh(ctx, head.dashboard)
			if full {
				s.state.start(head.dashboard)
			}
		})
	case full:
		s.state.start(head.dashboard)
	}
	s.copyLogs(ctx, due)
	state.Wait()
}

// head returns the session's head while Ray runs in it, or nil.
func (s *session) head() *livePod {
	for _, pod := range s.live {
		if pod.record.Head && pod.run != nil {
			return pod
		}
	}
	return nil
}

func (s *session) anyPod(test func(*livePod) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.live)), test)
}

// hurries reports whether the next round is due soon.
func (s *session) hurries() bool { return s.anyPod((*livePod).hurries) }

// behind reports whether a round has run out of time before it had all that a request is for.
func (s *session) behind(asked *request) bool {
	return s.anyPod(func(pod *livePod) bool { return asked.covers(pod.Name) && pod.behind })
}

// obstacle returns what kept the last round from copying one of a request's Pods, or nil.
func (s *session) obstacle(asked *request) error {
	for _, pod := range s.live {
		if asked.covers(pod.Name) && pod.obstacle != nil {
			return pod.obstacle
		}
	}
	return nil
}

// ending returns the reason for which the session is over, or "".
func (s *session) ending(seen observed, overdue bool) string {
	switch {
	case !seen.archived():
		return rayv1.ReasonHistoryOff
	case s.anyPod(func(pod *livePod) bool { return pod.nextHead }):
		return rayv1.ReasonHeadReplaced
	case seen.gone && (len(s.live) == 0 || overdue):
		return rayv1.ReasonDeleted
	case seen.suspended() && len(s.live) == 0:
		return rayv1.ReasonSuspended
	}
	return ""
}

// close stores the record as ended. If that fails, it stays open, and the next round tries again.
func (s *session) close(ctx context.Context, seen observed, why string) error {
	s.state.stop()
	s.state.noteEnd(headWasWhole(s.record))
	open := s.record.Summary
	conclude(s.record, seen.cluster, why, time.Now().UTC())
	if err := s.save(ctx, true); err != nil {
		s.record.Summary = open
		return err
	}
	s.release()
	return nil
}

// release ends all that the session runs. The session may be nil.
func (s *session) release() {
	if s == nil {
		return
	}
	s.state.stop()
	for _, pod := range s.live {
		pod.hangUp()
	}
}

// save stores the record if it has changed. Unless now is set, it may leave that to a later round.
func (s *session) save(ctx context.Context, now bool) error {
	if !now && time.Since(s.savedAt) < savePause {
		return nil
	}
	if err := s.savePods(ctx); err != nil {
		return err
	}
	r := s.record
	s.shared.mu.Lock()
	r.Lacking = maps.Clone(s.shared.lacking)
	r.RayVersion, r.RaySession, r.FrontEnd = s.shared.rayVersion, s.shared.raySession, s.shared.frontEnd
	s.shared.mu.Unlock()
	var logs []record.Logs
	for _, f := range s.folders {
		logs = append(logs, f.Logs)
	}
	r.Shortfalls = shortfalls(r, logs)

	r.Updated, r.Bytes = time.Time{}, 0
	encoded, err := json.Marshal(r)
	if err != nil || sha256.Sum256(encoded) == s.saved {
		return err
	}
	if err := s.Archive.Save(ctx, r); err != nil {
		return err
	}
	s.saved, s.savedAt = sha256.Sum256(encoded), time.Now()
	return nil
}

// savePods stores the manifests of the Pods that have changed, and deletes the logs of those that were forgotten.
func (s *session) savePods(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(storesAtOnce)
	scrubber := s.shared.scrubber()
	for uid, pod := range s.unsaved {
		group.Go(func() error { return s.Archive.Put(ctx, s.record.ID, archive.OfPod(uid), redacted(pod, scrubber)) })
	}
	for _, key := range s.forgotten {
		group.Go(func() error { return s.Archive.RemoveFolder(ctx, s.record.ID, key) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	clear(s.unsaved)
	s.forgotten = nil
	return nil
}
