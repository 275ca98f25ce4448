package raycluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// keepStorage keeps what the GCS needs to outlive its head. Only a head waits for the claim.
func (p *pass) keepStorage(ctx context.Context, seen observed) (podsMayStart bool) {
	finalizer, passwords, claim := p.keepFinalizer(ctx), p.keepPasswords(ctx, seen), p.keepClaim(ctx)
	return finalizer && passwords && (claim || seen.head() != nil)
}

// keepFinalizer stores the duty to clean up before a head can write a key.
func (p *pass) keepFinalizer(ctx context.Context) (kept bool) {
	if !rayspec.UsesRedis(p.cluster) || p.options.NoRedisCleanup || awaitsCleanup(p.object) {
		return true
	}
	p.try(ctx, "finalizer", "", func() *diagnose.Finding {
		err := p.setFinalizers(ctx, append(slices.Clone(p.cluster.Finalizers), rayv1.FinalizerRedisCleanup))
		kept = err == nil
		if apiclient.Overtaken(err) {
			return nil
		}
		return diagnose.Refused("cannot add the finalizer that removes the cluster's keys from Redis", err)
	})
	return kept
}

func (p *pass) setFinalizers(ctx context.Context, finalizers []string) error {
	return p.client.PatchFields(ctx, p.object, apiclient.Change{Path: "/metadata/finalizers", Value: finalizers})
}

// passwordsChecked keys the occasion on which the Secret was last found in order.
type passwordsChecked struct{}

// keepPasswords cannot watch its Secret. It looks again when the spec or the head changes, and when
// a container cannot be configured.
func (p *pass) keepPasswords(ctx context.Context, seen observed) (kept bool) {
	secret := desired.RedisSecret(p.cluster, p.options)
	if secret == nil {
		return true
	}
	occasion := struct {
		name  string
		head  types.UID
		stuck int
	}{name: secret.Name, stuck: countUnconfigured(seen)}
	if head := seen.head(); head != nil {
		occasion.head = head.UID
	}
	if p.memory.notes[passwordsChecked{}] == occasion {
		return true
	}
	return !p.try(ctx, "passwords", "", func() *diagnose.Finding {
		err := p.ensurePasswords(ctx, secret)
		if err == nil {
			p.memory.notes[passwordsChecked{}] = occasion
		}
		return diagnose.Refused(fmt.Sprintf("cannot keep Secret %q, which holds the password for Redis", secret.Name), err)
	})
}

func countUnconfigured(seen observed) (count int) {
	for _, pods := range seen.groups {
		for _, pod := range pods {
			if !owed(pod) && !diagnose.PodReady(pod) && diagnose.Pod(pod).Reason == rayv1.ReasonContainerConfig {
				count++
			}
		}
	}
	return count
}

// ensurePasswords compares no data: the Secret is immutable, and its name follows the spec.
func (p *pass) ensurePasswords(ctx context.Context, want *corev1.Secret) error {
	var have corev1.Secret
	err := p.client.Live.Get(ctx, client.ObjectKeyFromObject(want), &have)
	if apierrors.IsNotFound(err) {
		return p.client.Create(ctx, want)
	}
	if err == nil && !metav1.IsControlledBy(&have, p.cluster) && !children.Orphan(&have, want) {
		return &diagnose.Clash{Kind: "Secret", Name: have.Name, Controller: metav1.GetControllerOf(&have)}
	}
	return err
}
