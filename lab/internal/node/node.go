//go:build linux

package node

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"

	"github.com/raykeeper/raykeeper/lab/internal/network"
)

// node is one machine with its kubelet. It lasts as long as its Node object.
type node struct {
	*fleet
	name, dir string
	events    record.EventRecorder
	machine   *network.Machine
	latest    atomic.Pointer[corev1.Node]

	// versions brings every change of the Node, so that the shortest power cut is not missed. It closes on deletion.
	versions    chan *corev1.Node
	podsChanged chan struct{}

	// power ends when the node is switched off.
	power    context.Context
	cutPower context.CancelFunc
	podTasks sync.WaitGroup

	mu   sync.Mutex
	pods map[types.UID]*pod
}

func newNode(f *fleet, object *corev1.Node) *node {
	n := &node{
		fleet: f, name: object.Name, dir: filepath.Join(f.State, string(object.UID)),
		events:   f.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet", Host: object.Name}),
		versions: make(chan *corev1.Node, 16), podsChanged: make(chan struct{}, 1),
	}
	n.latest.Store(object)
	n.versions <- object
	return n
}

// object returns the newest copy of the Node that has been acted on. It must not be changed.
func (n *node) object() *corev1.Node { return n.latest.Load() }

// run returns once the Node has been deleted and nothing of it remains.
func (n *node) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var err error
	n.machine, err = n.Bridge.NewMachine()
	if err != nil {
		return err
	}
	defer n.machine.Close()
	if err := n.serve(ctx); err != nil {
		return err
	}
	n.power, n.cutPower = context.WithCancel(ctx)
	go n.sendHeartbeats(ctx)
	for {
		select {
		case <-n.podsChanged:
		case object, exists := <-n.versions:
			if !exists {
				return errors.Join(n.switchOff(), os.RemoveAll(n.dir))
			}
			if err := n.applyLoss(ctx, object); err != nil {
				return err
			}
		}
		if !isLost(n.object()) {
			n.syncPods()
		}
	}
}

// syncPods starts the Pods that are new, passes on changes, and kills the Pods that have left the API.
func (n *node) syncPods() {
	// The index exists, so this cannot fail.
	objects, _ := n.allPods.ByIndex(byNode, n.name)
	n.mu.Lock()
	defer n.mu.Unlock()
	bound := map[types.UID]*pod{}
	for _, item := range objects {
		object := item.(*corev1.Pod)
		p := n.pods[object.UID]
		if p == nil {
			p = newPod(n, object)
			p.observe(object)
			n.podTasks.Go(func() { p.manage(p.power) })
		} else if p.object() != object {
			p.observe(object)
		}
		bound[object.UID] = p
	}
	for uid, p := range n.pods {
		if bound[uid] == nil {
			p.stop(0)
			p.markGone()
		}
	}
	n.pods = bound
}

func (n *node) find(namespace, name string) *pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.pods {
		if object := p.object(); object.Namespace == namespace && object.Name == name {
			return p
		}
	}
	return nil
}

// now has the precision that the API stores, so that a status compares equal to its stored copy.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
