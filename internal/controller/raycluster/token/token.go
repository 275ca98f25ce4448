// Package token keeps the Secret that holds a cluster's token. It never changes or deletes one.
package token

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const tokenBytes = 32

// Feature holds Pods back until their token exists. Secrets are not watched, so it reads the Secret
// when the spec or the Pods have changed, and while something is wrong.
type Feature struct {
	// checked is the trigger of the last check that found the Secret in order.
	checked string
	head    headToken
}

// Reconcile implements feature.Feature.
func (f *Feature) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) feature.Result {
	if outdated := outdatedHead(c); outdated != nil {
		pass.Try(ctx, "authOptions", "", func() *diagnose.Finding { return outdated })
	}
	k := planCheck(c)
	if k.secret == "" || k.trigger == f.checked {
		return feature.Result{}
	}
	f.checked = ""
	fault := pass.Try(ctx, "token/"+k.run, "", func() *diagnose.Finding {
		secret, fault := readOrGenerate(ctx, pass, c, k)
		if fault == nil {
			f.head, fault = k.judge(c, secret, f.head)
		}
		return fault
	})
	if fault == nil {
		f.checked = k.trigger
	}
	return feature.Result{HoldsPods: fault != nil}
}

func readOrGenerate(ctx context.Context, pass *feature.Pass, c feature.Cluster, k check) (*corev1.Secret, *diagnose.Finding) {
	secret := &corev1.Secret{}
	err := pass.Client.Live.Get(ctx, children.Key(c, k.secret), secret)
	if err == nil {
		return secret, nil
	}
	if !apierrors.IsNotFound(err) || !k.mayGenerate() {
		return nil, k.unread(c, err)
	}
	token := make([]byte, tokenBytes)
	_, _ = rand.Read(token) // It never fails.
	secret = desired.TokenSecret(c.RayCluster, base64.StdEncoding.EncodeToString(token))
	return secret, diagnose.Refused(fmt.Sprintf("cannot create Secret %q", k.secret), pass.Client.Create(ctx, secret))
}
