//go:build linux

package volume

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

const (
	// className is that of the lab's default StorageClass.
	className   = "lab"
	provisioner = "lab.raykeeper.io/memory"
)

// claims gives each PersistentVolumeClaim of the lab's class a file system of its size, in memory, which every node can mount.
type claims struct {
	client kubernetes.Interface
	dir    string
}

// ServeClaims makes the default StorageClass, and keeps the volumes of its claims in dir.
func ServeClaims(ctx context.Context, client kubernetes.Interface, factory informers.SharedInformerFactory, dir string) error {
	class := &storagev1.StorageClass{Provisioner: provisioner, ObjectMeta: metav1.ObjectMeta{
		Name: className, Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
	}}
	if _, err := client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return err
	}
	c := claims{client, dir}
	handle := func(do func(context.Context, *corev1.PersistentVolumeClaim) error) func(any) {
		return func(object any) {
			claim, isClaim := object.(*corev1.PersistentVolumeClaim)
			if !isClaim || ptr.Deref(claim.Spec.StorageClassName, "") != className {
				return
			}
			if err := do(ctx, claim); err != nil {
				log.Printf("the volume of claim %s/%s: %v", claim.Namespace, claim.Name, err)
			}
		}
	}
	_, err := factory.Core().V1().PersistentVolumeClaims().Informer().AddEventHandler(
		cache.ResourceEventHandlerFuncs{AddFunc: handle(c.provision), DeleteFunc: handle(c.remove)})
	return err
}

// provision leaves the binding to Kubernetes' own controller.
func (c claims) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	path, size := filepath.Join(c.dir, volumeName(claim)), claim.Spec.Resources.Requests.Storage()
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", path, "tmpfs", 0, fmt.Sprint("size=", size.Value())); err != nil {
		return err
	}
	_, err := c.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim)},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: className, AccessModes: claim.Spec.AccessModes, Capacity: corev1.ResourceList{corev1.ResourceStorage: *size},
			ClaimRef: &corev1.ObjectReference{
				Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}},
		},
	}, metav1.CreateOptions{})
	return err
}

func (c claims) remove(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if err := unix.Unmount(filepath.Join(c.dir, volumeName(claim)), unix.MNT_DETACH); err != nil {
		return err
	}
	return c.client.CoreV1().PersistentVolumes().Delete(ctx, volumeName(claim), metav1.DeleteOptions{})
}
