package install

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const reviewsAtOnce = 16

// readPermissions asks the API server what an operator's ServiceAccount may do.
func (r *reader) readPermissions(ctx context.Context, q Question, in *instance) {
	what := "the permissions of " + in.String()
	if in.account == "" && in.deployment == nil {
		r.skip(what, errors.New("its Lease does not say whose credentials it has"))
	}
	if in.account == "" || in.stopped() {
		return
	}
	needs := in.needs(q)
	missing, err := r.review(ctx, in, needs, false)
	if apierrors.IsForbidden(err) {
		// The admin of a namespace may ask about that namespace.
		local := slices.DeleteFunc(slices.Clone(needs), func(n rbac.Need) bool { return n.Namespace == "" })
		var localErr error
		missing, localErr = r.review(ctx, in, local, true)
		if localErr == nil && len(local) == len(needs) {
			err = nil
		}
	}
	if err != nil {
		r.skip(what, err)
	}
	in.denied = missing
}

// review returns the needs that were refused, even if others could not be asked about.
func (r *reader) review(ctx context.Context, in *instance, needs []rbac.Need, local bool) ([]rbac.Need, error) {
	var (
		mu      sync.Mutex
		refused = map[authorizationv1.ResourceAttributes]bool{}
		asked   = map[authorizationv1.ResourceAttributes]bool{}
		group   errgroup.Group
	)
	group.SetLimit(reviewsAtOnce)
	for i, need := range needs {
		attributes := need.Attributes()
		if asked[attributes] {
			continue
		}
		asked[attributes] = true
		group.Go(func() error {
			allowed, err := r.allowed(ctx, in, attributes, local)
			mu.Lock()
			defer mu.Unlock()
			refused[attributes] = err == nil && !allowed
			return err
		})
		// A caller who may not ask leaves one 403 in the audit log, not hundreds.
		if i == 0 && group.Wait() != nil {
			break
		}
	}
	err := group.Wait()
	return slices.DeleteFunc(slices.Clone(needs), func(n rbac.Need) bool { return !refused[n.Attributes()] }), err
}

func (r *reader) allowed(ctx context.Context, in *instance, attributes authorizationv1.ResourceAttributes, local bool) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &attributes, User: "system:serviceaccount:" + in.Namespace + ":" + in.account,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + in.Namespace, "system:authenticated"},
	}
	var status authorizationv1.SubjectAccessReviewStatus
	server := r.client.AuthorizationV1()
	if local {
		question := &authorizationv1.LocalSubjectAccessReview{ObjectMeta: metav1.ObjectMeta{Namespace: attributes.Namespace}, Spec: spec}
		answer, err := server.LocalSubjectAccessReviews(attributes.Namespace).Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			return false, err
		}
		status = answer.Status
	} else {
		answer, err := server.SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil {
			return false, err
		}
		status = answer.Status
	}
	// A binding to a deleted role also gives an evaluation error, but then the refusal is real.
	if !status.Allowed && status.EvaluationError != "" && !strings.Contains(status.EvaluationError, "not found") {
		return false, errors.New(status.EvaluationError)
	}
	return status.Allowed, nil
}
