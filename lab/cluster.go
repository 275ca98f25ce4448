//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"

	"k8s.io/client-go/informers"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/raykeeper/raykeeper/lab/internal/guest"
	"github.com/raykeeper/raykeeper/lab/internal/image"
	"github.com/raykeeper/raykeeper/lab/internal/network"
	"github.com/raykeeper/raykeeper/lab/internal/node"
	"github.com/raykeeper/raykeeper/lab/internal/plane"
	"github.com/raykeeper/raykeeper/lab/internal/policy"
	"github.com/raykeeper/raykeeper/lab/internal/programs"
	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
	"github.com/raykeeper/raykeeper/lab/internal/volume"
)

const (
	// clusterCommand is the sandbox's service in `lab run`. Its argument is a clusterSpec in JSON.
	clusterCommand = "internal-cluster"
	stateDir       = sandbox.Scratch + "/cluster"
)

// clusterSpec says which cluster to run.
type clusterSpec struct {
	Cache          programs.Cache
	Operator, Logs string
	// Kubernetes and Rays are versions.
	Kubernetes string
	Rays       []string
	// GuestImage, if set, is the operator's image. The only node is then a real kubelet's.
	GuestImage string
}

// serveCluster returns only if the cluster breaks.
func serveCluster(args []string) (int, error) {
	ready, err := sandbox.Ready()
	if err != nil {
		return 0, err
	}
	var c clusterSpec
	if err := json.Unmarshal([]byte(args[0]), &c); err != nil {
		return 0, err
	}
	kubernetes, err := programs.Plane(c.Kubernetes)
	if err := errors.Join(err, os.MkdirAll(stateDir, 0o700), os.MkdirAll(c.Logs, 0o700)); err != nil {
		return 0, err
	}
	logFile, err := os.Create(filepath.Join(c.Logs, "node.log"))
	if err != nil {
		return 0, err
	}
	log.SetOutput(logFile)
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(logFile))))

	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	control := &plane.Plane{
		Version: c.Kubernetes, NodeGrace: node.Grace, Bin: filepath.Join(c.Cache.Dir(kubernetes), "bin"),
		State: stateDir, Logs: c.Logs, Fail: fail,
	}
	if c.GuestImage != "" {
		control.NodeGrace = guestBootTime
	}
	if err := startCluster(ctx, c, control); err != nil {
		fail(err)
	} else if err := ready(); err != nil {
		fail(err)
	}
	<-ctx.Done()
	return 0, context.Cause(ctx)
}

func startCluster(ctx context.Context, c clusterSpec, control *plane.Plane) error {
	images := image.Store{Cache: c.Cache, Operator: c.Operator}
	bridge, err := network.NewBridge()
	if err != nil {
		return err
	}
	if err := network.UseClusterDNS(stateDir); err != nil {
		return err
	}
	if err := control.Start(ctx); err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(control.Client, 0)
	if err := network.ServeServices(bridge, factory); err != nil {
		return err
	}
	if c.GuestImage != "" {
		err = guest.OfferVolume(ctx, control.Client)
	} else {
		err = volume.ServeClaims(ctx, control.Client, factory, filepath.Join(stateDir, "claims"))
	}
	if err != nil {
		return err
	}
	firewall, err := policy.Enforce(factory)
	if err != nil {
		return err
	}
	config := node.Config{
		Client: control.Client, TLS: control.NodeTLS, Bridge: bridge, Firewall: firewall, Images: images, Fail: control.Fail,
		State: filepath.Join(stateDir, "pods"), Logs: filepath.Join(control.Logs, "pods"),
	}
	if err := node.Start(ctx, config, factory); err != nil {
		return err
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	if c.GuestImage != "" {
		err = startGuest(ctx, c, control, bridge, images)
	} else {
		err = node.Register(ctx, control.Client)
	}
	if err != nil {
		return err
	}
	return control.AwaitControllers(ctx)
}
