package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const (
	reviewsAtOnce = 16
	gapsShown     = 5
)

// needs returns what an operator needs to serve the namespaces in question.
func (in *install) needs(q Question) []rbac.Need {
	wanted := in.config.Install()
	if len(wanted.Namespaces) > 0 && len(q.Namespaces) > 0 {
		wanted.Namespaces = slices.DeleteFunc(slices.Clone(wanted.Namespaces), func(name string) bool { return !slices.Contains(q.Namespaces, name) })
	}
	if in.Product == Raykeeper {
		return wanted.Needs()
	}
	// KubeRay's needs are not ours. These are the ones that no Ray operator can do without.
	basic := map[string]string{
		"rayclusters": "list watch create delete", "rayjobs": "list watch", "rayservices": "list watch",
		"pods": "list watch create delete", "services": "list watch create", "jobs": "list watch create", "leases": "get create update",
	}
	features := []rbac.Feature{rbac.Clusters, rbac.Jobs, rbac.Services, rbac.LeaderElection}
	return slices.DeleteFunc(wanted.Needs(), func(n rbac.Need) bool {
		return !slices.Contains(features, n.Feature) || !slices.Contains(strings.Fields(basic[n.Resource]), n.Verb)
	})
}

// permissions asks the API server what an operator's ServiceAccount may do.
func (l *look) permissions(ctx context.Context, in *install) *Finding {
	what := "the permissions of " + in.String()
	if in.account == "" && in.deployment == nil {
		l.skip(what, errors.New("its Lease does not say whose credentials it has"))
	}
	if in.account == "" || in.stopped() {
		return nil
	}
	needs := in.needs(l.question)
	missing, err := l.review(ctx, in, needs, false)
	if apierrors.IsForbidden(err) {
		// The admin of a namespace may ask about that namespace.
		local := slices.DeleteFunc(slices.Clone(needs), func(n rbac.Need) bool { return n.Namespace == "" })
		var localErr error
		missing, localErr = l.review(ctx, in, local, true)
		if localErr == nil && len(local) == len(needs) {
			err = nil
		}
	}
	if err != nil {
		l.skip(what, err)
	}
	return lacking(in, rbac.Gaps(missing))
}

// review returns the needs that were refused, even if others could not be asked about.
func (l *look) review(ctx context.Context, in *install, needs []rbac.Need, local bool) ([]rbac.Need, error) {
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
			allowed, err := l.allowed(ctx, in, attributes, local)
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

func (l *look) allowed(ctx context.Context, in *install, attributes authorizationv1.ResourceAttributes, local bool) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &attributes, User: "system:serviceaccount:" + in.Namespace + ":" + in.account,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + in.Namespace, "system:authenticated"},
	}
	var status authorizationv1.SubjectAccessReviewStatus
	if server := l.client.AuthorizationV1(); local {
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
	// A binding to a role that is gone is an answer. An authorizer that failed is none.
	if !status.Allowed && status.EvaluationError != "" && !strings.Contains(status.EvaluationError, "not found") {
		return false, errors.New(status.EvaluationError)
	}
	return status.Allowed, nil
}

func lacking(in *install, gaps []rbac.Gap) *Finding {
	if len(gaps) == 0 {
		return nil
	}
	account := "ServiceAccount " + in.Namespace + "/" + in.account
	f := finding(in.subject(), ReasonPermissionMissing, fmt.Sprintf("%s may not %s", in, gaps[0]), "", "the API server refuses that to "+account)
	var rules []string
	for i, gap := range gaps[:min(gapsShown, len(gaps))] {
		if i > 0 {
			f.Evidence = append(f.Evidence, "nor may it "+gap.String())
		}
		if !slices.Contains(rules, gap.Rule()) {
			rules = append(rules, gap.Rule())
		}
	}
	where := "its role"
	// The chart's extra rules do not reach the Role for the Lease.
	if in.Product == Raykeeper && !slices.ContainsFunc(gaps, func(g rbac.Gap) bool { return g.Feature == rbac.LeaderElection }) {
		where += ", or to the chart's rbac.extraRules"
	}
	f.Fix = fmt.Sprintf("Add to %s: [%s]", where, strings.Join(rules, ","))
	if more := len(gaps) - gapsShown; more > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("it lacks %d more rules", more))
		f.Fix = fmt.Sprintf("So much is missing that its role is probably gone, or not bound to %s. Restore the role and its binding with helm upgrade.", account)
	}
	return f
}
