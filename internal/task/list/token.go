package list

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// Token returns the token of the cluster that the query names, from wherever its head gets it. Where
// the spec does not tell, or may not be read, that is the Secret with the cluster's name.
func Token(ctx context.Context, q Query) (string, error) {
	auth := desired.Auth{On: true}
	clusters, err := fetch[apiclient.RayCluster](ctx, q, q.rayObjects("RayCluster", q.Name))
	if err == nil {
		auth = desired.HeadAuth(&clusters[0].typed.RayCluster)
	} else if !apierrors.IsForbidden(err) {
		return "", err
	}
	switch {
	case auth.Literal != "":
		return auth.Literal, nil
	case auth.Kubernetes && auth.Secret == "":
		return "", fmt.Errorf("raycluster/%s has no token of its own, and accepts those of Kubernetes: "+
			"get one with `kubectl create token SERVICEACCOUNT`", q.Name)
	}
	name, key := cmp.Or(auth.Secret, q.Name), cmp.Or(auth.Key, rayv1.TokenKey)
	var secret corev1.Secret
	err = q.Reader.Get(ctx, client.ObjectKey{Namespace: q.Namespace, Name: name}, &secret)
	switch token := strings.TrimSpace(string(secret.Data[key])); {
	case token != "":
		return token, nil
	case client.IgnoreNotFound(err) != nil:
		return "", err
	case !auth.On:
		return "", fmt.Errorf("raycluster/%s does not ask for a token: to turn that on, set spec.authOptions.mode to token", q.Name)
	case err != nil:
		return "", fmt.Errorf("there is no Secret %q with the token of raycluster/%s: run `raykeeper doctor %[2]s`", name, q.Name)
	}
	return "", fmt.Errorf("the Secret %q holds no token: put one under its key %q", name, key)
}
