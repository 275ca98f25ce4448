//go:build linux

// Package guest runs a real kubelet and containerd, in a virtual machine that QEMU emulates in software.
//
// Those two change cgroups and kernel settings, so they get a kernel of their own. The machine has a disk in the
// lab's memory and a cable to the lab's bridge, and nothing else of the host.
package guest

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/raykeeper/raykeeper/lab/internal/image"
	"github.com/raykeeper/raykeeper/lab/internal/network"
	"github.com/raykeeper/raykeeper/lab/internal/programs"
)

const (
	// Name is that of the guest's Node.
	Name = "guest"
	// IP and the addresses after it are far beyond those that the lab itself gives out.
	IP         = "10.244.128.1"
	firstPodIP = "10.244.128.2"

	// operatorRepository is the name that an OCI archive gets, with the tag that it has itself.
	operatorRepository = "localhost/raykeeper"
	pauseImage         = "localhost/pause:lab"
)

//go:embed files
var files embed.FS

// Programs are what the machine needs beside the lab's own.
var Programs = map[string]string{"qemu-system-x86_64": "qemu-system-x86", "mke2fs": "e2fsprogs", "mmdebstrap": "mmdebstrap"}

// Guest is the machine.
type Guest struct {
	Images image.Store
	// Rays are the versions of Ray to make images of, and Archive is the operator's image.
	Rays    []string
	Archive string
	// Keys holds the kubelet's certificates and keys, by file name.
	Keys map[string][]byte
	// Dir gets the disk.
	Dir string
	// Tap is the bridge's end of the cable.
	Tap string
}

// Command makes the disk, and returns the command that runs the machine. Its output is the machine's console.
func (g Guest) Command() (*exec.Cmd, error) {
	root, disk := filepath.Join(g.Dir, "root"), filepath.Join(g.Dir, "disk")
	defer os.RemoveAll(root)
	if err := g.fill(root); err != nil {
		return nil, fmt.Errorf("making the guest's files: %w", err)
	}
	if err := run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, disk, "16G"); err != nil {
		return nil, err
	}
	kernels, err := filepath.Glob(filepath.Join(g.Images.Cache.Dir(programs.GuestSystem), "boot", "vmlinuz-*"))
	if err != nil || len(kernels) != 1 {
		return nil, errors.Join(err, fmt.Errorf("want one kernel for the guest, found %q", kernels))
	}
	// Debian's kernel for clouds has NVMe built in, so it needs no initial RAM disk.
	return exec.Command("qemu-system-x86_64", "-accel", "tcg,thread=multi,tb-size=1024", "-cpu", "max", "-smp", "2", "-m", "10G",
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio", "-sandbox", "on",
		"-kernel", kernels[0], "-append", "console=ttyS0 quiet panic=-1 mitigations=off root=/dev/nvme0n1 rw init=/lab/init.sh",
		"-drive", "if=none,id=disk,format=raw,cache=unsafe,file="+disk, "-device", "nvme,serial=lab,drive=disk",
		"-netdev", "tap,id=lab,script=no,downscript=no,ifname="+g.Tap, "-device", "virtio-net-pci,netdev=lab,romfile=",
	), nil
}

// fill writes the guest's whole file system. All that is not Debian's is in /lab.
func (g Guest) fill(root string) error {
	cache, own := g.Images.Cache, filepath.Join(root, "lab")
	images := filepath.Join(own, "images")
	err := errors.Join(
		os.MkdirAll(images, 0o755),
		run("cp", "-a", cache.Dir(programs.GuestSystem)+"/.", root),
		run("cp", cache.Program(programs.Kubelet, "kubelet"), own),
		run("cp", g.Archive, filepath.Join(images, "operator.tar")),
		os.WriteFile(filepath.Join(root, "etc", "passwd"), []byte(rootAccount), 0o644),
		writeSettings(own),
		g.writeImages(filepath.Join(images, "ray.tar")),
	)
	for name, data := range g.Keys {
		err = errors.Join(err, os.WriteFile(filepath.Join(own, name), data, 0o600))
	}
	return err
}

func writeSettings(dir string) error {
	values := map[string]string{
		"Name": Name, "IP": IP, "FirstPodIP": firstPodIP, "Pause": pauseImage, "Repository": operatorRepository, "Domain": network.Domain,
		"PlaneIP": network.PlaneIP, "RouterIP": network.RouterIP, "PodRange": network.PodRange, "ServiceRange": network.ServiceRange,
		"Volume": volumeDir,
	}
	all, err := template.New("").Option("missingkey=error").ParseFS(files, "files/*")
	if err != nil {
		return err
	}
	for _, file := range all.Templates() {
		var text strings.Builder
		err = errors.Join(err, file.Execute(&text, values))
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file.Name()), []byte(text.String()), 0o755))
	}
	return err
}

func run(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, out)
	}
	return nil
}
