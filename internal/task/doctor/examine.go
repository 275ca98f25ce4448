package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	kindCluster = "RayCluster"
	kindJob     = "RayJob"
	kindService = "RayService"
	kindCronJob = "RayCronJob"
	kindGroup   = "Group"
	kindPod     = "Pod"

	// parallel is how many trees are examined at once.
	parallel = 16
)

// errNotFound means that the object asked for, or its CRD, does not exist. Callers know it as the API server's own.
var errNotFound error = &apierrors.StatusError{ErrStatus: metav1.Status{Reason: metav1.StatusReasonNotFound, Message: "not found"}}

// Examine looks at the install, the target and all below it. A target with no name means every Ray object of its
// namespace, or of all namespaces if that is empty too. It fails only if it can read none of them.
func Examine(ctx context.Context, config *rest.Config, target Ref) (*Report, error) {
	report, err := examine(ctx, config, target, time.Now())
	if errors.Is(err, errNotFound) {
		report = &Report{Objects: []*Node{}}
	} else if err != nil {
		return nil, err
	}
	report.prepend(install.Run(ctx, config, report.question(target)))
	// Only a missing CRD explains a missing object.
	crdMissing := func(f Finding) bool { return f.Reason == install.ReasonCRDMissing && f.Severity == Fault }
	if err != nil && !slices.ContainsFunc(report.Findings, crdMissing) {
		return nil, err
	}
	return report, ctx.Err()
}

// view is what all examinations share. It reads from the API server, and changes nothing.
type view struct {
	kube kubernetes.Interface
	// lists has the lists of Pods and events, which are fetched once.
	lists    sync.Map
	now      time.Time
	clusters []*apiclient.RayCluster
	jobs     []*apiclient.RayJob
	// byKind has every Ray object that was read, and unread the kinds that could not be listed.
	byKind map[string][]metav1.Object
	unread map[string]error
}

// exam is the examination of one tree. Its methods pass around a mark: the length that findings had
// when the examination of an object began, so that findings[mark:] is about that object and those below it.
type exam struct {
	*view
	findings []Finding
	gaps     []Gap
}

func examine(ctx context.Context, config *rest.Config, target Ref, now time.Time) (*Report, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.Timeout = 100, 200, cmp.Or(config.Timeout, requestTimeout)
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	v := &view{kube: kube, now: now, byKind: map[string][]metav1.Object{}, unread: map[string]error{}}
	top := exam{view: v}
	v.clusters = load[*apiclient.RayCluster](ctx, &top, kindCluster, target)
	v.jobs = load[*apiclient.RayJob](ctx, &top, kindJob, target)
	load[*apiclient.RayService](ctx, &top, kindService, target)
	load[*apiclient.RayCronJob](ctx, &top, kindCronJob, target)
	if err := v.unread[target.Kind]; err != nil {
		return nil, err
	}
	if v.unread[kindCluster] != nil && v.unread[kindJob] != nil && v.unread[kindService] != nil {
		return nil, v.unread[kindCluster]
	}
	roots, all := v.roots(target)
	if target.Name != "" && len(roots) == 0 {
		return nil, fmt.Errorf("%s %q %w in %s", target.Kind, target.Name, errNotFound, scope(target.Namespace))
	}

	report := &Report{Objects: make([]*Node, len(roots)), Findings: []Finding{}, Unchecked: []Gap{}}
	exams := slices.Repeat([]exam{{view: v}}, len(roots))
	workqueue.ParallelizeUntil(ctx, parallel, len(roots), func(i int) { report.Objects[i] = exams[i].visit(ctx, roots[i]) })
	for _, e := range append(exams, top) {
		report.add(e.findings, e.gaps)
	}
	// The report quotes logs and events, which may hold the secrets that the objects give.
	redact.Of(all...).Fields(report)
	return report, ctx.Err()
}

// add appends the findings and gaps that the report lacks: two jobs that share a cluster repeat its
// findings. Present faults come first, then past ones, then warnings.
func (r *Report) add(findings []Finding, gaps []Gap) {
	for _, f := range findings {
		if !slices.ContainsFunc(r.Findings, func(have Finding) bool { return have.Object == f.Object && reflect.DeepEqual(have, f) }) {
			r.Findings = append(r.Findings, f)
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, gap := range gaps {
		if !slices.Contains(r.Unchecked, gap) {
			r.Unchecked = append(r.Unchecked, gap)
		}
	}
}

// load lists one kind, if the target's tree can hold it. The target itself is read by name, which
// needs fewer rights.
func load[T metav1.Object](ctx context.Context, e *exam, kind string, target Ref) []T {
	below := kind == kindCluster || kind == kindJob && target.Kind == kindCronJob
	if target.Name != "" && kind != target.Kind && !below {
		return nil
	}
	name := ""
	if kind == target.Kind && target.Namespace != "" {
		name = target.Name
	}
	var list struct{ Items []T }
	resource := rayspec.Resource(kind)
	if err := e.list(ctx, resource, target.Namespace, name, &list); !apierrors.IsNotFound(err) {
		e.unread[kind] = err
		e.skip(kind+"s", "list "+resource, target.Namespace, err)
	}
	for _, object := range list.Items {
		e.byKind[kind] = append(e.byKind[kind], object)
	}
	return list.Items
}

// roots returns the objects that have no owner in view, or else the target, and then all objects.
func (v *view) roots(target Ref) (roots []metav1.Object, all []any) {
	inView := map[types.UID]bool{}
	for _, kind := range []string{kindService, kindCronJob, kindJob, kindCluster} {
		for _, object := range v.byKind[kind] {
			owner := metav1.GetControllerOfNoCopy(object)
			if target.Name == "" && (owner == nil || !inView[owner.UID]) || target.Kind == kind && target.Name == object.GetName() {
				roots = append(roots, object)
			}
			inView[object.GetUID()] = true
			all = append(all, object)
		}
	}
	return roots, all
}

// visit examines a Ray object and all below it.
func (e *exam) visit(ctx context.Context, object metav1.Object) *Node {
	mark, node := len(e.findings), &Node{Health: Waiting}
	switch o := object.(type) {
	case *apiclient.RayCluster:
		e.cluster(ctx, node, &o.RayCluster, mark)
	case *apiclient.RayJob:
		e.job(ctx, node, &o.RayJob, mark)
	case *apiclient.RayService:
		e.service(ctx, node, &o.RayService, mark)
	case *apiclient.RayCronJob:
		e.cronJob(ctx, node, &o.RayCronJob)
	}
	if e.faulty(mark) {
		node.Health = Broken
	}
	return node
}

// find records a finding. explains lists further reasons of which it is the cause.
func (e *exam) find(f Finding, explains ...string) {
	f.explains = explains
	e.findings = append(e.findings, f)
}

// known reports whether a finding made since the mark covers the reason.
func (e *exam) known(mark int, reason string) bool {
	return slices.ContainsFunc(e.findings[mark:], func(f Finding) bool { return f.Reason == reason || slices.Contains(f.explains, reason) })
}

func (e *exam) faulty(mark int) bool { return slices.ContainsFunc(e.findings[mark:], Finding.isFault) }

// skip records a check that a request prevents, if that has failed. request is such as "list pods".
func (e *exam) skip(check, request, namespace string, err error) {
	if err == nil {
		return
	}
	why := fmt.Sprintf("cannot %s: %s", request, excerpt(err.Error()))
	if apierrors.IsForbidden(err) {
		why = fmt.Sprintf("you may not %s in %s", request, scope(namespace))
	}
	e.gaps = append(e.gaps, Gap{check, why})
}

func scope(namespace string) string {
	if namespace == "" {
		return "all namespaces"
	}
	return "namespace " + namespace
}

func refTo(kind string, object metav1.Object) Ref {
	return Ref{kind, object.GetNamespace(), object.GetName()}
}
