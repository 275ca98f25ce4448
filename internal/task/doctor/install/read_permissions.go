package install

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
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
		local := matching(needs, func(n rbac.Need) bool { return n.Namespace != "" })
		var localErr error
		missing, localErr = r.review(ctx, in, local, true)
		if localErr == nil && len(local) == len(needs) {
			err = nil
		}
	}
	r.skip(what, err)
	in.denied = missing
}

// review returns the needs that were refused, even if others could not be asked about.
func (r *reader) review(ctx context.Context, in *instance, needs []rbac.Need, local bool) ([]rbac.Need, error) {
	// Several features may need the same, which is asked only once.
	refused := map[authorizationv1.ResourceAttributes]*bool{}
	var group errgroup.Group
	group.SetLimit(reviewsAtOnce)
	for i, need := range needs {
		request, answer := need.Attributes(), new(false)
		if refused[request] != nil {
			continue
		}
		refused[request] = answer
		group.Go(func() (err error) {
			*answer, err = r.refuses(ctx, diagnose.AsAccount(in.Namespace, in.account, request), local)
			return err
		})
		// A caller who may not ask leaves one 403 in the audit log, not hundreds.
		if i == 0 && group.Wait() != nil {
			break
		}
	}
	err := group.Wait()
	return matching(needs, func(n rbac.Need) bool { return ptr.Deref(refused[n.Attributes()], false) }), err
}

func (r *reader) refuses(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec, local bool) (bool, error) {
	server := r.client.AuthorizationV1()
	if local {
		question := &authorizationv1.LocalSubjectAccessReview{Spec: spec}
		question.Namespace = spec.ResourceAttributes.Namespace
		answer, err := server.LocalSubjectAccessReviews(question.Namespace).Create(ctx, question, metav1.CreateOptions{})
		return isRefusal(answer.Status, err)
	}
	answer, err := server.SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	return isRefusal(answer.Status, err)
}

func isRefusal(status authorizationv1.SubjectAccessReviewStatus, err error) (bool, error) {
	if err != nil || status.Allowed {
		return false, err
	}
	// A binding to a deleted role also gives an evaluation error, but then the refusal is real.
	if status.EvaluationError != "" && !strings.Contains(status.EvaluationError, "not found") {
		return false, errors.New(status.EvaluationError)
	}
	return true, nil
}
