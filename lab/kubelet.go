//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/raykeeper/raykeeper/lab/internal/guest"
	"github.com/raykeeper/raykeeper/lab/internal/image"
	"github.com/raykeeper/raykeeper/lab/internal/network"
	"github.com/raykeeper/raykeeper/lab/internal/node"
	"github.com/raykeeper/raykeeper/lab/internal/plane"
)

// guestBootTime is ample: most of it goes to unpacking Ray's image under emulation.
const guestBootTime = 30 * time.Minute

// checkGuest returns the absolute path of the operator's image, if this machine can run the guest.
func checkGuest(archive string) (string, error) {
	if runtime.GOARCH != "amd64" {
		return "", errors.New("--kubelet needs an x86-64 machine, since the guest runs the same programs")
	}
	for program, debianPackage := range guest.Programs {
		if _, err := exec.LookPath(program); err != nil {
			return "", fmt.Errorf("--kubelet needs %s on PATH: on Debian, install the package %s", program, debianPackage)
		}
	}
	if _, err := os.Stat(archive); err != nil {
		return "", fmt.Errorf("--kubelet: %w: `make image` writes dist/raykeeper.oci.tar", err)
	}
	return filepath.Abs(archive)
}

// startGuest returns once the guest's Node is ready.
func startGuest(ctx context.Context, c clusterSpec, control *plane.Plane, bridge *network.Bridge, images image.Store) error {
	keys, keysErr := control.KubeletKeys(net.ParseIP(guest.IP))
	tap, err := bridge.NewTap()
	if err := errors.Join(keysErr, err); err != nil {
		return err
	}
	machine := guest.Guest{Images: images, Rays: c.Rays, Archive: c.GuestImage, Keys: keys, Dir: filepath.Join(stateDir, "guest"), Tap: tap}
	qemu, err := machine.Command()
	if err != nil {
		return err
	}
	control.Supervise(guest.Name, qemu)
	return node.AwaitReady(ctx, control.Client, guest.Name, guestBootTime)
}
