//go:build linux

package node

import (
	"context"
	"fmt"
	"log"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Annotations that ask the node for a fault. The node removes each once it has acted.
const (
	// OOMKill names a container to kill, once, as if it had run out of memory.
	OOMKill = "lab.raykeeper.io/oom-kill"
	// RotateToken, with any value, replaces the Pod's projected tokens and revokes the old ones.
	RotateToken = "lab.raykeeper.io/rotate-token"
	// Evict names the resource, memory or ephemeral-storage, for lack of which the node evicts the Pod.
	Evict = "lab.raykeeper.io/evict"
)

// serveRequests returns when alive ends. It finishes a request in hand, which may be what ended the Pod.
func (p *pod) serveRequests(ctx, alive context.Context) {
	for {
		select {
		case <-alive.Done():
			return
		case <-p.requested:
			p.serveRequest(ctx, OOMKill, p.oomKill)
			p.serveRequest(ctx, Evict, p.evict)
			p.serveRequest(ctx, RotateToken, func(string) (bool, error) { return true, p.volumes.RotateTokens(alive, p.source(alive)) })
		}
	}
}

func (p *pod) serveRequest(ctx context.Context, key string, act func(value string) (done bool, err error)) {
	cached := p.object()
	if _, asked := cached.Annotations[key]; !asked || p.cutOff() {
		return
	}
	// The cache may still show a request that has been served.
	live, err := p.api.Get(ctx, cached.Name, metav1.GetOptions{})
	if err != nil || live.UID != cached.UID {
		return
	}
	value, asked := live.Annotations[key]
	if !asked {
		return
	}
	if done, err := act(value); err != nil {
		p.warn("LabRequestFailed", "%s: %v", key, err)
	} else if !done {
		return
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:null}}}`, live.UID, key)
	if _, err := p.api.Patch(ctx, live.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		log.Printf("Pod %s: removing %s: %v", live.Name, key, err)
	}
}

// oomKill leaves the request standing until the container runs.
func (p *pod) oomKill(name string) (bool, error) {
	r := p.runner(name)
	if r == nil {
		return false, fmt.Errorf("the Pod has no container %q", name)
	}
	p.mu.Lock()
	process := r.process
	r.oomKilled = process != nil
	p.mu.Unlock()
	if process == nil {
		return false, nil
	}
	process.Signal(syscall.SIGKILL)
	process.Wait()
	return true, nil
}

func (p *pod) runner(name string) *runner {
	for _, r := range p.runners {
		if r.name == name {
			return r
		}
	}
	return nil
}
