//go:build linux

package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"

	"k8s.io/client-go/informers"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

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
	// clusterCommand is the sandbox's service in `lab run`. Its arguments are the cache, the operator, the log folder
	// and the version of Kubernetes.
	clusterCommand = "internal-cluster"
	stateDir       = sandbox.Scratch + "/cluster"
)

// serveCluster returns only if the cluster breaks.
func serveCluster(args []string) (int, error) {
	ready, err := sandbox.Ready()
	if err != nil {
		return 0, err
	}
	images, logs := image.Store{Cache: programs.Cache(args[0]), Operator: args[1]}, args[2]
	kubernetes, err := programs.Plane(args[3])
	if err := errors.Join(err, os.MkdirAll(stateDir, 0o700), os.MkdirAll(logs, 0o700)); err != nil {
		return 0, err
	}
	logFile, err := os.Create(filepath.Join(logs, "node.log"))
	if err != nil {
		return 0, err
	}
	log.SetOutput(logFile)
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(logFile))))

	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	control := &plane.Plane{Version: args[3], Bin: filepath.Join(images.Cache.Dir(kubernetes), "bin"), State: stateDir, Logs: logs, Fail: fail}
	if err := startCluster(ctx, control, images); err != nil {
		fail(err)
	} else if err := ready(); err != nil {
		fail(err)
	}
	<-ctx.Done()
	return 0, context.Cause(ctx)
}

func startCluster(ctx context.Context, control *plane.Plane, images image.Store) error {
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
	if err := volume.ServeClaims(ctx, control.Client, factory, filepath.Join(stateDir, "claims")); err != nil {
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
	if err := node.Register(ctx, control.Client); err != nil {
		return err
	}
	return control.AwaitControllers(ctx)
}
