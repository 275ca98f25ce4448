//go:build linux

package node

import (
	"context"
	"errors"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/lab/internal/network"
	"github.com/raykeeper/raykeeper/lab/internal/podenv"
	"github.com/raykeeper/raykeeper/lab/internal/probe"
)

const (
	retryInterval   = time.Second
	refreshInterval = 2 * time.Second
	maxWarningPause = 2 * time.Minute
)

// run takes the Pod from its first volume to its last container's end.
func (p *pod) run(ctx context.Context) {
	mount := func() error { return p.volumes.Sync(ctx, p.source(ctx)) }
	if p.retry("FailedMount", mount) && p.retry("FailedCreatePodSandBox", p.makeSandbox) {
		alive, end := context.WithCancel(ctx)
		var upkeep sync.WaitGroup
		upkeep.Go(func() { p.refreshVolumes(alive) })
		upkeep.Go(func() { p.serveRequests(ctx, alive) })
		p.runContainers(ctx)
		end()
		upkeep.Wait()
	}
	p.endRunning()
	if err := p.volumes.Release(context.WithoutCancel(ctx)); err != nil {
		log.Printf("Pod %s: revoking its tokens: %v", p.object().Name, err)
	}
	host := p.host
	p.update(func() {
		p.host, p.facts.finished = nil, true
		for i, r := range p.runners {
			// Containers behind an init container that never finished go on waiting, as under a kubelet.
			finalizeWaiting(&r.status, i == 0 || p.facts.initialized || !p.runners[0].init)
		}
	})
	if host != nil {
		p.node.Firewall.Forget(host)
		host.Close()
	}
}

// retry repeats a step until it works, and reports whether it did before the Pod was stopped.
// It tries more often than a kubelet, but repeats its warnings at a kubelet's pace.
func (p *pod) retry(reason string, step func() error) bool {
	var last string
	var warned time.Time
	for pause := retryInterval; p.running.Err() == nil; probe.Sleep(p.running, retryInterval) {
		err := step()
		if err == nil {
			return true
		}
		if err.Error() != last || time.Since(warned) >= pause {
			last, warned, pause = err.Error(), time.Now(), min(2*pause, maxWarningPause)
			p.warnOfEach(reason, err)
		}
	}
	return false
}

// warnOfEach gives each line an event of its own, as a kubelet gives one to each volume.
func (p *pod) warnOfEach(reason string, err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		p.warn(reason, "%s", line)
	}
}

func (p *pod) makeSandbox() error {
	spec := p.object().Spec
	if spec.HostNetwork || spec.HostPID || spec.HostIPC || ptr.Deref(spec.ShareProcessNamespace, false) {
		return errors.New("the lab does not support hostNetwork, hostPID, hostIPC or shareProcessNamespace: remove it from the Pod")
	}
	if err := errors.Join(os.MkdirAll(p.sharedMemory(), 0o777), os.MkdirAll(p.logs, 0o755)); err != nil {
		return err
	}
	host, err := p.node.machine.Attach(network.Hostname(p.object()))
	if err != nil {
		return err
	}
	if err := p.node.Firewall.Guard(host, p.object(), p.node.machine); err != nil {
		host.Close()
		return err
	}
	p.update(func() { p.host, p.facts.ip = host, host.IP.String() })
	return nil
}

// runContainers starts the init containers in order, then the others together. Sidecars stop last, in reverse order.
func (p *pod) runContainers(ctx context.Context) {
	inits := len(p.object().Spec.InitContainers)
	var stopSidecars []func()
	defer func() {
		p.stop(p.gracePeriod())
		for _, stop := range slices.Backward(stopSidecars) {
			stop()
		}
	}()
	for _, r := range p.runners[:inits] {
		if isSidecar(r.spec()) {
			stopSidecars = append(stopSidecars, r.startSidecar(ctx))
		} else if !r.supervise(p.running) {
			return
		}
		if p.running.Err() != nil {
			return
		}
	}
	p.update(func() { p.facts.initialized = true })
	var containers sync.WaitGroup
	for _, r := range p.runners[inits:] {
		if !r.completed() {
			containers.Go(func() { r.supervise(p.running) })
		}
	}
	containers.Wait()
}

// refreshVolumes reads from caches, so that an idle Pod makes no requests.
func (p *pod) refreshVolumes(ctx context.Context) {
	for last := ""; probe.Sleep(ctx, refreshInterval); {
		if p.cutOff() {
			continue
		}
		source := p.source(ctx)
		source.ConfigMap = p.node.configMaps.ConfigMaps(source.Pod.Namespace).Get
		source.Secret = p.node.secrets.Secrets(source.Pod.Namespace).Get
		if err := p.volumes.Sync(ctx, source); err != nil && err.Error() != last && p.running.Err() == nil {
			last = err.Error()
			p.warnOfEach("FailedMount", err)
		}
	}
}

// source reads ConfigMaps and Secrets from the API server: one made just before the Pod may not be cached yet.
func (p *pod) source(ctx context.Context) podenv.Source {
	object, core := p.object(), p.node.Client.CoreV1()
	services, _ := p.node.services.List(labels.Everything())
	p.mu.Lock()
	defer p.mu.Unlock()
	return podenv.Source{
		Pod: object, PodIP: p.facts.ip, HostIP: p.facts.hostIP, Allocatable: capacity, Services: services,
		ConfigMap: func(name string) (*corev1.ConfigMap, error) {
			return core.ConfigMaps(object.Namespace).Get(ctx, name, metav1.GetOptions{})
		},
		Secret: func(name string) (*corev1.Secret, error) {
			return core.Secrets(object.Namespace).Get(ctx, name, metav1.GetOptions{})
		},
	}
}
