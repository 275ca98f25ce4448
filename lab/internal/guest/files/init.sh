#!/bin/bash
# Process 1 of the guest. If it ends, so do the guest and the lab.
set -eux
export PATH=/lab:/usr/sbin:/usr/bin:/sbin:/bin

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t devtmpfs dev /dev
mkdir -p /dev/pts /dev/shm {{.Volume}}
mount -t devpts pts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs run /run
mount --make-rshared /
depmod
modprobe -a virtio_pci virtio_net overlay bridge veth

# The guest's Pods are on a bridge that one cable joins to the lab's. There is no default route.
echo {{.Name}} >/proc/sys/kernel/hostname
echo 127.0.0.1 localhost >/etc/hosts
: >/etc/resolv.conf
ip link set lo up
ip link add cni0 type bridge
ip link set eth0 master cni0 up
ip address add {{.IP}}/16 dev cni0
ip link set cni0 up

containerd --config /lab/containerd.toml &
until ctr version >/dev/null; do sleep 1; done
for archive in /lab/images/*.tar; do
  ctr --namespace k8s.io images import --base-name {{.Repository}} "$archive"
done
kubelet --config /lab/kubelet.yaml --kubeconfig /lab/kubeconfig.yaml --node-ip {{.IP}} &
wait -n
