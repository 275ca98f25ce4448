//go:build linux

package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/lab/internal/container"
	"github.com/raykeeper/raykeeper/lab/internal/image"
	"github.com/raykeeper/raykeeper/lab/internal/network"
	"github.com/raykeeper/raykeeper/lab/internal/podenv"
)

const (
	reasonPull   = "ErrImagePull"
	reasonConfig = "CreateContainerConfigError"
)

// launch is a container that is ready to start.
type launch struct {
	reference string
	spec      container.Spec
}

// prepare returns the waiting reason along with any error.
func (r *runner) prepare(ctx context.Context) (launch, string, error) {
	c := r.spec()
	img, err := r.pod.node.Images.Pull(c.Image)
	if err != nil {
		return launch{}, reasonPull, fmt.Errorf("failed to pull image %q: %w", c.Image, err)
	}
	spec, err := r.configure(r.pod.source(ctx), c, img)
	if err != nil {
		return launch{}, reasonConfig, err
	}
	if img.Warning != "" {
		r.pod.warn("ImageSubstituted", "%s", img.Warning)
	}
	return launch{reference: c.Image, spec: spec}, "", nil
}

func (r *runner) configure(source podenv.Source, c *corev1.Container, img image.Image) (container.Spec, error) {
	variables, err := source.Variables(c)
	if err != nil {
		return container.Spec{}, err
	}
	pod := source.Pod
	shared := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	own := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	uid := int(ptr.Deref(cmp.Or(own.RunAsUser, shared.RunAsUser), int64(img.UID)))
	gid := int(ptr.Deref(cmp.Or(own.RunAsGroup, shared.RunAsGroup), int64(img.GID)))
	if uid == 0 && ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false) {
		return container.Spec{}, errors.New("container's runAsUser breaks non-root policy")
	}
	env := map[string]string{"HOME": img.Home, "HOSTNAME": network.Hostname(pod)}
	for _, layer := range []map[string]string{img.Env, variables, img.ForcedEnv} {
		maps.Copy(env, layer)
	}
	spec := container.Spec{
		Command: podenv.Command(c.Command, c.Args, img.Entrypoint, img.Cmd, variables),
		Dir:     cmp.Or(c.WorkingDir, img.Dir), UID: uid, GID: gid,
		ReadOnlyRoot: ptr.Deref(own.ReadOnlyRootFilesystem, false),
		Folders:      []string{img.Home},
		Files: map[string]string{
			"/etc/hosts":         network.Hosts(pod, source.PodIP),
			"/etc/hostname":      network.Hostname(pod) + "\n",
			"/etc/resolv.conf":   network.ResolvConf(pod.Namespace),
			"/etc/nsswitch.conf": "hosts: files dns\n",
			"/etc/passwd":        "root:x:0:0::/root:/bin/bash\n" + img.Account(),
			"/etc/group":         fmt.Sprintf("root:x:0:\n%s:x:%d:\n", img.User, img.GID),
		},
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = append(spec.Env, name+"="+env[name])
	}
	spec.Mounts, err = r.mounts(c, img, variables)
	return spec, err
}

func (r *runner) mounts(c *corev1.Container, img image.Image, variables map[string]string) ([]container.Mount, error) {
	if err := os.WriteFile(r.messageFile(), nil, 0o666); err != nil {
		return nil, err
	}
	mounts := []container.Mount{{Source: r.pod.sharedMemory(), Target: "/dev/shm"}}
	for target, source := range img.Files {
		mounts = append(mounts, container.Mount{Source: source, Target: target, Host: true})
	}
	for _, mount := range c.VolumeMounts {
		source, readOnly, err := r.pod.volumes.Resolve(mount, variables)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, container.Mount{Source: source, Target: filepath.Join("/", mount.MountPath), ReadOnly: readOnly})
	}
	return append(mounts, container.Mount{Source: r.messageFile(), Target: filepath.Join("/", c.TerminationMessagePath)}), nil
}

func (r *runner) messageFile() string { return filepath.Join(r.pod.dir, r.name+".message") }
