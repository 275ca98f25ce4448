// Package volume keeps the files of a Pod's volumes.
package volume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/raykeeper/raykeeper/lab/internal/podenv"
)

// Set is the volumes of one Pod.
type Set struct {
	dir string

	mu      sync.Mutex
	written map[string]payload
	// claimed holds the folders of the volumes that outlast the Pod.
	claimed map[string]string
	tokens  *tokens
}

// NewSet returns the volumes of a Pod, to be kept in dir. [Set.Sync] makes them.
func NewSet(dir string, client kubernetes.Interface, pod *corev1.Pod) *Set {
	return &Set{dir: dir, written: map[string]payload{}, claimed: map[string]string{}, tokens: newTokens(client, pod)}
}

// Sync brings the volumes up to date. A volume that fails keeps its files, and holds up no other.
// Like a kubelet, it leaves out those that no container mounts.
func (s *Set) Sync(ctx context.Context, source podenv.Source) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sync(ctx, source, func(corev1.Volume) bool { return true })
}

func (s *Set) sync(ctx context.Context, source podenv.Source, wanted func(corev1.Volume) bool) error {
	var errs []error
	for _, volume := range source.Pod.Spec.Volumes {
		if !wanted(volume) || !mounted(source.Pod, volume) {
			continue
		}
		if err := s.syncOne(ctx, source, volume); err != nil {
			errs = append(errs, fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err))
		}
	}
	return errors.Join(errs...)
}

func mounted(pod *corev1.Pod, volume corev1.Volume) bool {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name }) {
			return true
		}
	}
	return false
}

// InMemory returns the folders of the volumes that a node does not keep on its disk.
func (s *Set) InMemory(pod *corev1.Pod) []string {
	var dirs []string
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir == nil || volume.EmptyDir.Medium != corev1.StorageMediumDefault {
			dirs = append(dirs, filepath.Join(s.dir, volume.Name))
		}
	}
	return dirs
}

func (s *Set) syncOne(ctx context.Context, source podenv.Source, volume corev1.Volume) error {
	dir := filepath.Join(s.dir, volume.Name)
	if volume.EmptyDir != nil {
		return os.MkdirAll(dir, 0o777)
	}
	if volume.PersistentVolumeClaim != nil {
		return s.claim(ctx, source.Pod.Namespace, volume)
	}
	files, err := project(ctx, source, volume, s.tokens)
	if err != nil {
		return err
	}
	if old, ok := s.written[volume.Name]; ok && maps.Equal(old, files) {
		return nil
	}
	if err := files.write(dir); err != nil {
		return err
	}
	s.written[volume.Name] = files
	return nil
}

// claim finds the folder of a PersistentVolumeClaim, once.
func (s *Set) claim(ctx context.Context, namespace string, volume corev1.Volume) error {
	if s.claimed[volume.Name] != "" {
		return nil
	}
	core := s.tokens.client.CoreV1()
	claim, err := core.PersistentVolumeClaims(namespace).Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	bound, err := core.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	} else if bound.Name != volumeName(claim) || bound.Spec.HostPath == nil {
		return errors.New("the lab mounts only the claims of its own StorageClass")
	}
	s.claimed[volume.Name] = bound.Spec.HostPath.Path
	return nil
}

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

// RotateTokens writes new tokens, then revokes the old ones. It returns once the API server refuses them.
func (s *Set) RotateTokens(ctx context.Context, source podenv.Source) error {
	// Only the wait may be cut short: a half-done exchange would leave a Secret behind.
	waiting, ctx := ctx, context.WithoutCancel(ctx)
	s.mu.Lock()
	old := s.tokens
	s.tokens = newTokens(old.client, source.Pod)
	if err := s.sync(ctx, source, hasToken); err != nil {
		defer s.mu.Unlock()
		unused := s.tokens
		s.tokens = old
		return errors.Join(err, unused.revoke(ctx))
	}
	s.mu.Unlock()
	if err := old.revoke(ctx); err != nil {
		return err
	}
	return old.awaitRefusal(waiting)
}

func hasToken(volume corev1.Volume) bool {
	return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources,
		func(p corev1.VolumeProjection) bool { return p.ServiceAccountToken != nil })
}

// Release revokes the Pod's tokens. No other method may be called after it.
func (s *Set) Release(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tokens.revoke(ctx)
}

// Resolve returns the file or folder that a mount shows, and whether it is read-only.
func (s *Set) Resolve(mount corev1.VolumeMount, variables map[string]string) (path string, readOnly bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, projected := s.written[mount.Name]
	dir, sub := cmp.Or(s.claimed[mount.Name], filepath.Join(s.dir, mount.Name)), mount.SubPath
	if mount.SubPathExpr != "" {
		sub = podenv.Expand(mount.SubPathExpr, variables)
	}
	if sub != "" {
		if err := makeSubPath(dir, sub); err != nil {
			return "", false, fmt.Errorf("failed to prepare subPath for volumeMount %q: %w", mount.Name, err)
		}
	}
	return filepath.Join(dir, sub), mount.ReadOnly || projected, nil
}

// makeSubPath refuses a path that leads out of the volume, by ".." or by a link.
func makeSubPath(dir, sub string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(sub); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return root.MkdirAll(sub, 0o777)
}
