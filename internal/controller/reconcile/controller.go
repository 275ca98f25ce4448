package reconcile

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// Controller is the part of a pass that differs between kinds. O is one of apiclient's four kinds.
type Controller[O client.Object] interface {
	takeover.Rules[O]
	// Manages reports whether an object needs passes. One that another controller manages does not.
	Manages(object O) bool
	// Release drops what the controller holds for an object that needs no more passes. The object
	// is blank if it is gone.
	Release(ctx context.Context, key client.ObjectKey, object O) error
	// Reconcile observes, plans, applies and reports. The object is the pass's own copy. A step that
	// is refused belongs in Pass.Try; an error means that the pass could not be finished.
	Reconcile(ctx context.Context, pass *Pass, object O) error
}

// Shared is the same for every controller of one operator.
type Shared struct {
	Manager  manager.Manager
	Client   *apiclient.Client
	Watches  *cache.Set
	Permits  *permissions.Monitor
	Events   events.EventRecorder
	Heads    *raywatch.Dialer
	Inquirer children.Inquirer
	Options  desired.Options
	// LastCopies is nil where no raykeeper-server runs.
	LastCopies *lastcopy.Gate
	// Off lists the features whose permissions this install does without.
	Off []rbac.Feature
	// DefaultAnnotations are written on new objects that lack them.
	DefaultAnnotations map[string]string
	// Concurrency is how many objects of one kind in one namespace are worked on at once.
	Concurrency int
	// Clock gives each pass its time. If it is nil, the real clock does.
	Clock clock.PassiveClock
}

// Add starts a controller with the manager. An object gets a pass when it changes, when the
// operator's permissions change, after a gap in a watch, and when one of the sources asks.
func Add[O client.Object](s Shared, kind Controller[O], sources ...source.Source) error {
	if s.Clock == nil {
		s.Clock = clock.RealClock{}
	}
	like := blank[O]()
	name := children.Kind(like)
	sleeper, _ := kind.(Sleeper)
	r := &runner[O]{
		Shared:      s,
		kind:        kind,
		sleeper:     sleeper,
		missing:     s.Permits.Missing,
		groupOwners: &takeover.GroupOwners{Kind: rayv1.GroupVersion.WithKind(name), Client: s.Client},
	}
	turns := &turns{next: r, places: NewPlaces(s.Concurrency)}
	r.enqueue = func(request ctrl.Request) { turns.queue.Add(request) }
	// There is a worker for each place, and one more to put requests in line.
	options := controller.Options{Reconciler: turns, MaxConcurrentReconciles: 2*s.Concurrency + 1}
	c, err := controller.New(strings.ToLower(name), s.Manager, options)
	if err != nil {
		return err
	}
	waker := &waker{sleeper: sleeper}
	sources = append(sources, s.Watches.Kind(like, r.groupOwners.Handler()), s.Watches.Kind(like, waker), s.wakeAll(name, waker), turns)
	for _, events := range sources {
		err = errors.Join(err, c.Watch(events))
	}
	return err
}

func blank[O client.Object]() O {
	var like O
	return children.Blank(like).(O)
}

// AsEdited returns a copy of edited, as a pass would get it once it has taken the place of live.
func AsEdited[O client.Object](rules takeover.Rules[O], live, edited O) O {
	edited = edited.DeepCopyObject().(O)
	if record := takeover.Of(live, children.Kind(live)); record != nil {
		takeover.Carry(fieldOf(edited, "ObjectMeta").(*metav1.ObjectMeta), record, rules.Revision(edited, record.Settled))
	}
	return edited
}
