package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// sidecar examines Ray's own autoscaler, if the head has one, and returns the end of its log.
func (e *exam) sidecar(ctx context.Context, c *rayv1.RayCluster, head *corev1.Pod, mark int) string {
	if !rayspec.Autoscaled(&c.Spec) || !rayspec.HasSidecar(&head.Spec) {
		return ""
	}
	first, tail := len(e.findings), e.sidecarLog(ctx, head)
	log := diagnose.ReadSidecarLog(redact.Text(tail))
	failure := diagnose.Sidecar(head, log, log.Unauthorized() && e.accountReplaced(ctx, head))
	forbidden := failure != nil && failure.Reason == rayv1.ReasonForbidden
	evidence := "log of container autoscaler: " + excerpt(log.Failure())

	if f := e.rights(ctx, c, diagnose.HeadAccount(head), forbidden); f != nil {
		if forbidden {
			f.Evidence = append(f.Evidence, evidence)
			failure = nil
		}
		e.find(*f, rayv1.ReasonForbidden, rayv1.ReasonAutoscalerFailing)
	}
	if f := tokenFault(c, head); f != nil {
		var explains []string
		if failure != nil && failure.Reason == rayv1.ReasonUnauthorized {
			f.Severity, f.Evidence = Fault, append(f.Evidence, evidence)
			failure, explains = nil, []string{rayv1.ReasonUnauthorized}
			f.Message = "the autoscaler is refused (401): " + f.Message
		}
		e.find(*f, explains...)
	}
	if failure != nil {
		e.find(faultOf(*failure, refTo(kindCluster, c), evidence), rayv1.ReasonAutoscalerFailing)
	}
	if log.Failing() && len(e.findings) > first {
		e.dropSidecarCrash(mark, first)
	}
	return tail
}

func (e *exam) accountReplaced(ctx context.Context, head *corev1.Pod) bool {
	account, err := e.kube.CoreV1().ServiceAccounts(head.Namespace).Get(ctx, diagnose.HeadAccount(head), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true
	}
	e.skip("whether the head's ServiceAccount was replaced", "get serviceaccounts", head.Namespace, err)
	return err == nil && diagnose.AccountReplaced(head, account)
}

// dropSidecarCrash removes the autoscaler's crash from findings[start:end]. Without the supervisor a
// failing autoscaler crashes, which is only an effect of the latest finding.
func (e *exam) dropSidecarCrash(start, end int) {
	for i := end - 1; i >= start; i-- {
		if f := e.findings[i]; f.Reason == rayv1.ReasonCrashLoop && strings.HasPrefix(f.Message, `head: container "autoscaler"`) {
			e.findings = slices.Delete(e.findings, i, i+1)
			cause := &e.findings[len(e.findings)-1]
			cause.explains = append(cause.explains, rayv1.ReasonCrashLoop)
		}
	}
}

// sidecarLog includes the previous run's log if the present run has logged neither progress nor a failure.
func (e *exam) sidecarLog(ctx context.Context, head *corev1.Pod) string {
	status := diagnose.Container(head, rayv1.AutoscalerContainer)
	if status == nil || status.State.Waiting != nil && status.RestartCount == 0 && status.LastTerminationState.Terminated == nil {
		return ""
	}
	tail, err := e.log(ctx, head, status.Name, false)
	if err != nil {
		e.skip("the autoscaler's log", "get pods/log", head.Namespace, err)
		return ""
	}
	if log := diagnose.ReadSidecarLog(tail); status.RestartCount > 0 && log.Progress == "" && !log.Failing() {
		// The node may have removed that log.
		before, _ := e.log(ctx, head, status.Name, true)
		tail = before + "\n" + tail
	}
	return tail
}

// tokenFault warns of an autoscaler that will go on using its token after it has expired.
func tokenFault(c *rayv1.RayCluster, head *corev1.Pod) *Finding {
	sidecar := diagnose.ContainerSpec(head, rayv1.AutoscalerContainer)
	version := cmp.Or(validate.ImageVersion(sidecar.Image), c.Spec.RayVersion)
	if !validate.ReadsTokenOnce(version) || diagnose.Supervised(sidecar) {
		return nil
	}
	f := warning(refTo(kindCluster, c), ReasonTokenFault,
		fmt.Sprintf("Ray %s reads its Kubernetes token only once, so scaling stops when that token expires", version),
		"Use Ray 2.42 or later; or run under raykeeper, with no command or args in autoscalerOptions. "+
			"Either takes a new head Pod, which restarts Ray:",
		"container autoscaler runs "+sidecar.Image+", and nothing restarts it on a new token")
	f.Commands = []string{fmt.Sprintf("kubectl -n %s delete pod %s", head.Namespace, head.Name)}
	return &f
}

// rights checks that the head's account may do what the autoscaler does. Any binding may grant that,
// so the cluster's own is proof only beside a review, or a 403 in the log.
func (e *exam) rights(ctx context.Context, c *rayv1.RayCluster, account string, forbidden bool) *Finding {
	denied, err := e.denied(ctx, c, account)
	if err == nil && len(denied) == 0 {
		return nil
	}
	e.skip("the autoscaler's rights", "create localsubjectaccessreviews", c.Namespace, err)
	effect := "the cluster cannot scale"
	forScaling := func(request string) bool { return !strings.HasPrefix(request, "patch pods") }
	if len(denied) > 0 && !slices.ContainsFunc(denied, forScaling) {
		effect = "it cannot resize Pods as " + rayv1.AnnotationResize + " asks"
	}
	f := new(fault(refTo(kindCluster, c), rayv1.ReasonForbidden,
		fmt.Sprintf("the autoscaler's ServiceAccount %q lacks rights, so %s", account, effect),
		fmt.Sprintf("Grant these in Role %q, and bind it to that account.", c.Name)))
	if len(denied) > 0 {
		f.Evidence = []string{fmt.Sprintf("%s may not %s", account, strings.Join(denied, ", "))}
	} else if !forbidden {
		f.Severity = Warning
	}
	binding, err := e.kube.RbacV1().RoleBindings(c.Namespace).Get(ctx, c.Name, metav1.GetOptions{})
	bind := []string{fmt.Sprintf("kubectl -n %s create rolebinding %s-%s --role=%[2]s --serviceaccount=%[1]s:%[3]s",
		c.Namespace, c.Name, account)}
	switch {
	case apierrors.IsNotFound(err):
		f.Evidence = append(f.Evidence, fmt.Sprintf("RoleBinding %q does not exist", c.Name))
		f.Fix, f.Commands = "Bind the cluster's Role to that account:", bind
	case err != nil:
		e.skip("the autoscaler's RoleBinding", "get rolebindings", c.Namespace, err)
	case !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return bindsAccount(s, c.Namespace, account) }):
		var bound []string
		for _, s := range binding.Subjects {
			bound = append(bound, s.Kind+" "+strings.TrimPrefix(s.Namespace+"/"+s.Name, "/"))
		}
		f.Reason = ReasonWrongAccount
		f.Message = fmt.Sprintf("the autoscaler runs as ServiceAccount %q, but RoleBinding %q is for %s",
			account, c.Name, cmp.Or(strings.Join(bound, ", "), "nobody"))
		f.Fix, f.Commands = "Bind the Role to the account that the head runs as. No Pod has to restart:", bind
		return f
	}
	if len(denied) == 0 {
		return nil
	}
	return f
}

func (e *exam) denied(ctx context.Context, c *rayv1.RayCluster, account string) (denied []string, err error) {
	for _, rule := range desired.Role(c).Rules {
		for _, verb := range rule.Verbs {
			need := rbac.Need{Namespace: c.Namespace, Verb: verb, Group: rule.APIGroups[0], Resource: rule.Resources[0]}
			request := need.Attributes()
			if len(rule.ResourceNames) > 0 {
				request.Name = rule.ResourceNames[0]
			}
			// A review is a question: the API server stores nothing.
			review := &authorizationv1.LocalSubjectAccessReview{Spec: diagnose.AsAccount(c.Namespace, account, request)}
			review.Namespace = c.Namespace
			review, err := e.kube.AuthorizationV1().LocalSubjectAccessReviews(c.Namespace).Create(ctx, review, metav1.CreateOptions{})
			if err != nil {
				return nil, err
			}
			if !review.Status.Allowed {
				denied = append(denied, verb+" "+need.Resource)
			}
		}
	}
	return denied, nil
}

// bindsAccount reports whether a subject of a RoleBinding in this namespace includes the account.
func bindsAccount(s rbacv1.Subject, namespace, account string) bool {
	identity := diagnose.AsAccount(namespace, account, authorizationv1.ResourceAttributes{})
	switch s.Kind {
	case rbacv1.ServiceAccountKind:
		return s.Name == account && cmp.Or(s.Namespace, namespace) == namespace
	case rbacv1.GroupKind:
		return slices.Contains(identity.Groups, s.Name)
	}
	return s.Name == identity.User
}
