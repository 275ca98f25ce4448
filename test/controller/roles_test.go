package controller

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// errorRecorder keeps the errors that would have failed a test.
type errorRecorder struct {
	testing.TB
	list []string
}

func (c *errorRecorder) Errorf(format string, args ...any) {
	c.list = append(c.list, fmt.Sprintf(format, args...))
}

// Every other test relies on this to show that the chart's roles are enough.
func TestRefusalByRBACFailsATest(t *testing.T) {
	for _, encoding := range []string{"application/json", "application/vnd.kubernetes.protobuf"} {
		t.Run(encoding, func(t *testing.T) {
			s := newIdleScene(t)
			recorder := &errorRecorder{TB: t}
			config := rest.CopyConfig(asOperator)
			config.ContentType = encoding
			config.Wrap(newTap(recorder).wrap)
			c, err := client.New(config, client.Options{})
			s.must(err)
			err = c.List(t.Context(), &corev1.SecretList{}, client.InNamespace(s.namespace))
			s.equal("the operator is forbidden to list Secrets", apierrors.IsForbidden(err), true)
			s.equal("errors", len(recorder.list), 1)
		})
	}
}
