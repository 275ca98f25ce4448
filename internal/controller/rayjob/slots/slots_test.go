package slots

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"math/rand/v2"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/queue"
)

var pool = types.NamespacedName{Name: "pool"}

// server stands for the API server, with a watch that lags behind it.
type server struct {
	book    Book
	version int
	jobs    map[string]*rayv1.RayJob
	// events holds the versions that the book has yet to get, and cached the ones that a pass would read.
	events []*rayv1.RayJob
	cached map[string]*rayv1.RayJob
	woken  sets.Set[string]
	limit  int
}

func newServer(limit int) *server {
	return &server{jobs: map[string]*rayv1.RayJob{}, cached: map[string]*rayv1.RayJob{}, woken: sets.New[string](), limit: limit}
}

func (s *server) store(job *rayv1.RayJob) {
	s.version++
	job.ResourceVersion = strconv.Itoa(s.version)
	s.jobs[job.Name], s.events = job, append(s.events, job)
}

func (s *server) create(name string, priority int) {
	job := &rayv1.RayJob{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	job.Annotations = map[string]string{rayv1.AnnotationPriority: strconv.Itoa(priority)}
	job.Spec.ClusterSelector = map[string]string{rayv1.LabelCluster: pool.Name}
	s.store(job)
}

func (s *server) edit(name string, do func(*rayv1.RayJob)) {
	job := s.jobs[name].DeepCopy()
	do(job)
	s.store(job)
}

func finish(job *rayv1.RayJob) { job.Status.JobDeploymentStatus = rayv1.JobDeploymentComplete }

// deliver passes on one event, and wakes the jobs that the handlers would.
func (s *server) deliver() {
	job := s.events[0]
	s.events = s.events[1:]
	if cached := s.cached[job.Name]; cached == nil || !slices.Contains(s.events, cached) {
		s.cached[job.Name] = job
	}
	s.book.note(job)
	s.woken.Insert(job.Name).Insert(s.book.misplaced(pool, s.limit)...)
}

// pass does with the book's answer what the RayJob controller does. A lost write is tried again.
func (s *server) pass(name string, writeIsLost bool) {
	s.woken.Delete(name)
	job := s.cached[name].DeepCopy()
	if stage := queue.EntryOf(job).Stage; stage == queue.Outside || stage == queue.Holding {
		return
	}
	status, starting := &job.Status, job.Status.JobDeploymentStatus == rayv1.JobDeploymentInitializing
	status.Arrival = s.book.Arrival(job)
	switch turn := s.book.Ask(job, s.limit, starting); {
	case turn.Place > 0:
		status.JobDeploymentStatus = rayv1.JobDeploymentQueued
	case !starting:
		status.JobDeploymentStatus, status.RayClusterName = rayv1.JobDeploymentInitializing, pool.Name
	case !turn.Ungranted:
		status.DashboardURL = "head"
	}
	if stored := s.jobs[name]; writeIsLost {
		s.woken.Insert(name)
	} else if stored.ResourceVersion == job.ResourceVersion && !equality.Semantic.DeepEqual(stored.Status, job.Status) {
		s.store(job)
	}
}

// settle returns how many passes it took.
func (s *server) settle() (passes int) {
	for len(s.events)+len(s.woken) > 0 {
		for len(s.events) > 0 {
			s.deliver()
		}
		for _, name := range sets.List(s.woken) {
			s.pass(name, false)
			passes++
		}
	}
	return passes
}

func (s *server) inStage(stage queue.Stage) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.jobs)) {
		if queue.EntryOf(s.jobs[name]).Stage == stage {
			names = append(names, name)
		}
	}
	return names
}

func TestJobsStartByPriorityAndThenInTheOrderOfTheirArrival(t *testing.T) {
	s := newServer(1)
	for _, name := range []string{"c", "b", "a"} {
		s.create(name, 0)
	}
	s.settle()
	s.create("urgent", 1)
	var order []string
	for s.settle(); len(s.inStage(queue.Holding)) > 0; s.settle() {
		order = append(order, s.inStage(queue.Holding)...)
		s.edit(order[len(order)-1], finish)
	}
	if want := []string{"c", "urgent", "b", "a"}; !slices.Equal(order, want) {
		t.Errorf("got %q, want %q", order, want)
	}
	if len(s.book.jobs)+len(s.book.lines) > 0 {
		t.Errorf("the book still holds %v and %v", s.book.jobs, s.book.lines)
	}
}

func TestAMoveCostsTheSameInALongQueueAsInAShortOne(t *testing.T) {
	cost := func(length int) [2]int {
		s := newServer(2)
		for i := range length {
			s.create(strconv.Itoa(i), 0)
		}
		s.settle()
		before := s.version
		s.edit("0", finish)
		passes := s.settle()
		return [2]int{passes, s.version - before}
	}
	if short, long := cost(5), cost(5000); short != long {
		t.Errorf("passes and writes are %v in a short queue, and %v in a long one", short, long)
	}
}

// happen takes one random step.
func (s *server) happen(random *rand.Rand) {
	oneOf := func(names []string, do func(string)) {
		if len(names) > 0 {
			do(names[random.IntN(len(names))])
		}
	}
	all := slices.Sorted(maps.Keys(s.jobs))
	switch n := random.IntN(40); {
	case n < 3:
		s.create(strconv.Itoa(len(all)), random.IntN(3))
	case n < 5:
		oneOf(s.inStage(queue.Holding), func(name string) { s.edit(name, finish) })
	case n < 7:
		oneOf(all, func(name string) { s.edit(name, func(job *rayv1.RayJob) { job.Spec.Suspend = !job.Spec.Suspend }) })
	case n < 9:
		oneOf(all, func(name string) { s.cached[name] = s.jobs[name] }) // The cache runs ahead of its handlers.
	case n < 10:
		s.book, s.events = Book{}, nil // A new leader lists all jobs before its first pass.
		for _, name := range all {
			s.events = append(s.events, s.jobs[name])
			s.deliver()
		}
	case n < 22 && len(s.events) > 0:
		s.deliver()
	default:
		oneOf(slices.Sorted(maps.Keys(s.cached)), func(name string) { s.pass(name, random.IntN(5) == 0) })
	}
}

func TestNoOrderOfEventsAdmitsTooManyOrLeavesASlotEmpty(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newServer(1 + random.IntN(3))
		for range 300 {
			s.happen(random)
			if holding := s.inStage(queue.Holding); len(holding) > s.limit {
				t.Fatalf("seed %d: %q hold the %d slots", seed, holding, s.limit)
			}
		}
		s.settle()
		holding, left := s.inStage(queue.Holding), slices.Concat(s.inStage(queue.Waiting), s.inStage(queue.Starting))
		if len(holding) > s.limit || (len(holding) < s.limit && len(left) > 0) {
			t.Fatalf("seed %d: %q hold the %d slots, while %q wait", seed, holding, s.limit, left)
		}
	}
}
