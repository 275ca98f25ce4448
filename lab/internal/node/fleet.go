//go:build linux

// Package node stands in for the kubelets. It runs a node for each Node object that has [Label], and on it the
// Pods that are bound to it.
package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/raykeeper/raykeeper/lab/internal/image"
	"github.com/raykeeper/raykeeper/lab/internal/network"
	"github.com/raykeeper/raykeeper/lab/internal/policy"
)

// Label is "true" on the Nodes that the lab runs.
const Label = "lab.raykeeper.io/node"

const byNode = "node"

// Config is what the nodes need.
type Config struct {
	Client   kubernetes.Interface
	TLS      func(nodeIP net.IP) (*tls.Config, error)
	Bridge   *network.Bridge
	Firewall *policy.Firewall
	Images   image.Store
	// State gets a folder for each node and Pod while it exists. The folders in Logs stay.
	State, Logs string
	// Fail is called when a node cannot be run.
	Fail func(error)
}

// fleet is what all nodes share.
type fleet struct {
	Config
	broadcaster record.EventBroadcaster
	allPods     cache.Indexer
	services    listers.ServiceLister
	configMaps  listers.ConfigMapLister
	secrets     listers.SecretLister

	nodesMu sync.Mutex
	nodes   map[types.UID]*node
}

// Start runs the nodes from when factory starts until the process ends.
func Start(ctx context.Context, config Config, factory informers.SharedInformerFactory) error {
	core := factory.Core().V1()
	pods := core.Pods().Informer()
	f := &fleet{
		Config: config, broadcaster: record.NewBroadcaster(record.WithContext(ctx)), allPods: pods.GetIndexer(),
		services: core.Services().Lister(), configMaps: core.ConfigMaps().Lister(), secrets: core.Secrets().Lister(),
		nodes: map[types.UID]*node{},
	}
	f.broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: config.Client.CoreV1().Events("")})
	indexErr := pods.AddIndexers(cache.Indexers{byNode: func(object any) ([]string, error) {
		return []string{object.(*corev1.Pod).Spec.NodeName}, nil
	}})
	_, podsErr := pods.AddEventHandler(handler(f.podChanged, f.podChanged))
	observe := func(object *corev1.Node) { f.observe(ctx, object) }
	_, nodesErr := core.Nodes().Informer().AddEventHandler(handler(observe, f.forget))
	return errors.Join(indexErr, podsErr, nodesErr)
}

func handler[T interface{ GetUID() types.UID }](observe, forget func(T)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { observe(object.(T)) },
		UpdateFunc: func(old, object any) {
			// After a broken watch, an object that was replaced under its name looks like an update.
			if old.(T).GetUID() != object.(T).GetUID() {
				forget(old.(T))
			}
			observe(object.(T))
		},
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			forget(object.(T))
		},
	}
}

func (f *fleet) observe(ctx context.Context, object *corev1.Node) {
	f.nodesMu.Lock()
	defer f.nodesMu.Unlock()
	if n := f.nodes[object.UID]; n != nil {
		n.versions <- object
		return
	}
	if object.Labels[Label] != "true" {
		return
	}
	n := newNode(f, object)
	f.nodes[object.UID] = n
	go func() {
		if err := n.run(ctx); err != nil {
			f.Fail(fmt.Errorf("node %s: %w", n.name, err))
		}
	}()
}

func (f *fleet) forget(object *corev1.Node) {
	f.nodesMu.Lock()
	defer f.nodesMu.Unlock()
	if n := f.nodes[object.UID]; n != nil {
		delete(f.nodes, object.UID)
		close(n.versions)
	}
}

func (f *fleet) podChanged(object *corev1.Pod) {
	f.nodesMu.Lock()
	defer f.nodesMu.Unlock()
	for _, n := range f.nodes {
		if n.name == object.Spec.NodeName {
			wake(n.podsChanged)
		}
	}
}
