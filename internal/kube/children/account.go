package children

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// ConfirmAccount asks the API server for a ServiceAccount that the user named, since the admission
// plugin that would refuse its Pods can be off. An absent one gives a *diagnose.MissingAccount.
func ConfirmAccount(ctx context.Context, c *apiclient.Client, key client.ObjectKey) error {
	err := c.Live.Get(ctx, key, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return &diagnose.MissingAccount{Namespace: key.Namespace, Name: key.Name}
	}
	return err
}
