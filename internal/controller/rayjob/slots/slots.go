// Package slots lets no more RayJobs onto a cluster than its raykeeper.io/max-jobs allows.
//
// A Book follows the watch of RayJobs, and keeps each cluster's queue sorted, so that a move wakes only the jobs at
// its front. It hands out a slot before the job stores that it has one, and counts the slot from then on. So neither
// two passes at once nor a stale cache admit too many. A new leader fills its book from a fresh list.
package slots

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/queue"
)

// Book holds the queues of all clusters. Its zero value is empty, and it is safe for concurrent use.
type Book struct {
	mu    sync.Mutex
	jobs  map[types.UID]*booking
	lines map[types.NamespacedName]*line
}

// booking is one job, as the watch last showed it.
type booking struct {
	queue.Entry
	version string
	// granted is set from when the job is given a slot, until the watch shows that it holds one or wants none.
	granted bool
}

func (b *booking) holds() bool { return b.granted || b.Stage == queue.Holding }

// line is the queue of one cluster.
type line struct {
	held int
	// waiting is sorted by queue.Compare.
	waiting []*booking
}

func (l *line) index(entry queue.Entry) int {
	i, _ := slices.BinarySearchFunc(l.waiting, entry, func(b *booking, e queue.Entry) int { return queue.Compare(b.Entry, e) })
	return i
}

func (l *line) free(limit int) int { return max(limit-l.held, 0) }

// Turn is where a job stands. The zero Turn lets it go on.
type Turn struct {
	// Place is from 1 for a job that has to wait, and 0 if it has a slot or one is free for it.
	Place int
	// Ungranted means that the job may not take the slot that is free for it in this pass.
	Ungranted bool
}

// Ask says where a job stands under a limit. With take, a slot that is free for the job becomes its own.
func (b *Book) Ask(job *rayv1.RayJob, limit int, take bool) Turn {
	b.mu.Lock()
	defer b.mu.Unlock()
	entry, booked := b.entryOf(job), b.jobs[job.UID]
	selected := types.NamespacedName{Namespace: job.Namespace, Name: job.Spec.ClusterSelector[rayv1.LabelCluster]}
	// Until the book has this very version, an older event could yet undo a grant.
	current := booked != nil && booked.version == job.ResourceVersion
	if booked != nil && booked.holds() && booked.Cluster == selected {
		return Turn{Ungranted: !current}
	}
	ahead, free := 0, limit
	if l := b.lines[selected]; l != nil {
		ahead, free = l.index(entry), l.free(limit)
	}
	if ahead >= free {
		return Turn{Place: ahead - free + 1}
	}
	if !take || !current || booked.holds() {
		return Turn{Ungranted: true}
	}
	b.remove(job.UID)
	booked.granted = true
	b.add(booked)
	return Turn{}
}

// Arrival returns what orders a job among those that were created in the same second.
func (b *Book) Arrival(job *rayv1.RayJob) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.entryOf(job).Arrival
}

// entryOf keeps a new job's arrival through the writes that come before its first status.
func (b *Book) entryOf(job *rayv1.RayJob) queue.Entry {
	entry := queue.EntryOf(job)
	if booked := b.jobs[job.UID]; booked != nil && job.Status.JobDeploymentStatus == "" {
		entry.Arrival = booked.Arrival
	}
	return entry
}

// note takes in a version of a job, and returns the clusters whose queues it may have moved.
func (b *Book) note(job *rayv1.RayJob) (moved []types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := &booking{Entry: b.entryOf(job), version: job.ResourceVersion}
	if old := b.remove(job.UID); old != nil {
		next.granted = old.granted && next.Stage == queue.Starting && next.Cluster == old.Cluster
		moved = append(moved, old.Cluster)
	}
	if next.Stage != queue.Outside {
		b.add(next)
		moved = append(moved, next.Cluster)
	}
	return slices.Compact(moved)
}

// forget is note for a job that is gone.
func (b *Book) forget(job types.UID) (moved []types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if old := b.remove(job); old != nil {
		moved = append(moved, old.Cluster)
	}
	return moved
}

func (b *Book) add(job *booking) {
	if b.jobs == nil {
		b.jobs, b.lines = map[types.UID]*booking{}, map[types.NamespacedName]*line{}
	}
	l := b.lines[job.Cluster]
	if l == nil {
		l = &line{}
		b.lines[job.Cluster] = l
	}
	b.jobs[job.UID] = job
	if job.holds() {
		l.held++
	} else {
		l.waiting = slices.Insert(l.waiting, l.index(job.Entry), job)
	}
}

// remove returns the job's booking, or nil if it had none.
func (b *Book) remove(uid types.UID) *booking {
	job := b.jobs[uid]
	if job == nil {
		return nil
	}
	delete(b.jobs, uid)
	l := b.lines[job.Cluster]
	if job.holds() {
		l.held--
	} else {
		i := l.index(job.Entry)
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	if l.held == 0 && len(l.waiting) == 0 {
		delete(b.lines, job.Cluster)
	}
	return job
}

// misplaced names the jobs that wait although a slot is free for them, and the one that has just lost such a slot.
func (b *Book) misplaced(cluster types.NamespacedName, limit int) (names []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.lines[cluster]
	if l == nil {
		return nil
	}
	free := l.free(limit)
	for i, job := range l.waiting[:min(free+1, len(l.waiting))] {
		if hasSlot := i < free; hasSlot != (job.Stage == queue.Starting) {
			names = append(names, job.Name)
		}
	}
	return names
}

// waiting names all the jobs that want a slot of a cluster, in their order.
func (b *Book) waiting(cluster types.NamespacedName) (names []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if l := b.lines[cluster]; l != nil {
		for _, job := range l.waiting {
			names = append(names, job.Name)
		}
	}
	return names
}
