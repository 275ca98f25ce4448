// Package storage keeps what the GCS needs to outlive its head: a Secret with the password for Redis
// and the finalizer that removes the cluster's keys from there, or else a claim for a volume.
package storage

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Feature holds Pods back until those exist. Only a head waits for the claim.
type Feature struct {
	// checked is the last check that found the password's Secret in order.
	checked passwordCheck
	// warned holds the differences between the claim and the spec that an event has named.
	warned string
}

// Reconcile implements feature.Feature.
func (f *Feature) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) feature.Result {
	hasFinalizer := !needsFinalizer(c) || addFinalizer(ctx, pass)
	hasPassword := f.keepPassword(ctx, pass, c)
	hasClaim := f.keepClaim(ctx, pass, c)
	return feature.Result{HoldsPods: !hasFinalizer || !hasPassword || (!hasClaim && c.Pods.Head() == nil)}
}

// needsFinalizer reports whether the duty to clean up has yet to be stored. No head may write a key before.
func needsFinalizer(c feature.Cluster) bool {
	return rayspec.UsesRedis(c.RayCluster) && !c.Options.NoRedisCleanup && !slices.Contains(c.Finalizers, rayv1.FinalizerRedisCleanup)
}

func addFinalizer(ctx context.Context, pass *feature.Pass) (added bool) {
	finalizers := append(slices.Clone(pass.Object.Finalizers), rayv1.FinalizerRedisCleanup)
	pass.Request(ctx, "cannot add the finalizer that removes the cluster's keys from Redis", "", func() error {
		err := pass.Client.PatchFields(ctx, pass.Object, apiclient.Change{Path: "/metadata/finalizers", Value: finalizers})
		added = err == nil
		return apiclient.IgnoreOvertaken(err)
	})
	return added
}

// passwordCheck changes when the Secret, which is not watched, is worth another read: with the
// spec, with the head, and when a container cannot be configured.
type passwordCheck struct {
	secret       string
	head         types.UID
	unconfigured int
}

func planPasswordCheck(c feature.Cluster, secret string) passwordCheck {
	unconfigured := c.Pods.Filter(func(pod *corev1.Pod) bool {
		return !raypod.Reserved(pod) && !diagnose.PodReady(pod) && diagnose.Pod(pod).Reason == rayv1.ReasonContainerConfig
	})
	check := passwordCheck{secret: secret, unconfigured: len(unconfigured)}
	if head := c.Pods.Head(); head != nil {
		check.head = head.UID
	}
	return check
}

func (f *Feature) keepPassword(ctx context.Context, pass *feature.Pass, c feature.Cluster) (kept bool) {
	secret := desired.RedisSecret(c.RayCluster, c.Options)
	if secret == nil {
		return true
	}
	check := planPasswordCheck(c, secret.Name)
	if check == f.checked {
		return true
	}
	failure := feature.CannotKeep(secret) + ", which holds the password for Redis"
	if pass.Request(ctx, failure, "", func() error { return EnsurePassword(ctx, pass, secret) }) != nil {
		return false
	}
	f.checked = check
	return true
}

// EnsurePassword creates the Secret if it is missing. It compares no data: the Secret is immutable,
// and its name follows the spec.
func EnsurePassword(ctx context.Context, pass *feature.Pass, want *corev1.Secret) error {
	var have corev1.Secret
	err := pass.Client.Live.Get(ctx, client.ObjectKeyFromObject(want), &have)
	if apierrors.IsNotFound(err) {
		return pass.Client.Create(ctx, want)
	}
	if err == nil && !metav1.IsControlledBy(&have, pass.Object) && !children.Orphan(&have, want) {
		return children.Clash(&have)
	}
	return err
}
