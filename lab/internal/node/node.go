//go:build linux

// Package node stands in for the kubelet: it runs the Pods that are bound to the lab's one node.
package node

import (
	"context"
	"crypto/tls"
	"runtime"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/raykeeper/raykeeper/lab/internal/image"
	"github.com/raykeeper/raykeeper/lab/internal/network"
)

// Label is "true" on the lab's node, so that tests can tell where they run.
const Label = "lab.raykeeper.io/node"

// capacity is far above the machine's, so that a Pod is unschedulable only when it is meant to be.
var capacity = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("256"),
	corev1.ResourceMemory:           resource.MustParse("1Ti"),
	corev1.ResourceEphemeralStorage: resource.MustParse("10Ti"),
	corev1.ResourcePods:             resource.MustParse("500"),
	"nvidia.com/gpu":                resource.MustParse("8"),
}

// Config is what a node needs.
type Config struct {
	Client kubernetes.Interface
	TLS    *tls.Config
	Bridge *network.Bridge
	Images image.Store
	// State gets a folder for each Pod while it exists. The folders in Logs stay.
	State, Logs string
}

type node struct {
	Config
	events     record.EventRecorder
	services   listers.ServiceLister
	configMaps listers.ConfigMapLister
	secrets    listers.SecretLister

	mu   sync.Mutex
	pods map[types.UID]*pod
}

// Start registers the node. It runs Pods from when factory starts until the process ends.
func Start(ctx context.Context, config Config, factory informers.SharedInformerFactory) error {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: config.Client.CoreV1().Events("")})
	core := factory.Core().V1()
	n := &node{
		Config:   config,
		events:   broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet", Host: network.NodeName}),
		services: core.Services().Lister(), configMaps: core.ConfigMaps().Lister(), secrets: core.Secrets().Lister(),
		pods: map[types.UID]*pod{},
	}
	_, err := core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { n.observe(ctx, object.(*corev1.Pod)) },
		UpdateFunc: func(old, object any) {
			// After a broken watch, a Pod that was replaced under its name looks like an update.
			if old.(*corev1.Pod).UID != object.(*corev1.Pod).UID {
				n.forget(old)
			}
			n.observe(ctx, object.(*corev1.Pod))
		},
		DeleteFunc: n.forget,
	})
	if err != nil {
		return err
	}
	if err := n.serve(); err != nil {
		return err
	}
	return n.register(ctx)
}

func (n *node) register(ctx context.Context) error {
	version, err := n.Client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	_, err = n.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: network.NodeName, Labels: map[string]string{
			Label: "true", corev1.LabelHostname: network.NodeName, corev1.LabelOSStable: runtime.GOOS, corev1.LabelArchStable: runtime.GOARCH,
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: network.NodeIP}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: port}},
			NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: version.GitVersion, OperatingSystem: runtime.GOOS, Architecture: runtime.GOARCH},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now(), LastTransitionTime: now(),
			}},
		},
	}, metav1.CreateOptions{})
	return err
}

func (n *node) observe(ctx context.Context, object *corev1.Pod) {
	if object.Spec.NodeName != network.NodeName {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.pods[object.UID]
	if p == nil {
		p = newPod(ctx, n, object)
		n.pods[object.UID] = p
		defer func() { go p.manage(ctx) }()
	}
	p.observe(object)
}

func (n *node) forget(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	uid := object.(*corev1.Pod).UID
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.pods[uid]; p != nil {
		delete(n.pods, uid)
		p.stop(0)
		p.markGone()
	}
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
