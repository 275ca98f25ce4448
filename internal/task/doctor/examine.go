package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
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

// errNotFound means that the object asked for, or its CRD, does not exist.
var errNotFound = errors.New("not found")

// Examine looks at the install, the target and all below it. A target with no name means every Ray object of its
// namespace, or of all namespaces if that is empty too. It fails only if it can read none of them.
func Examine(ctx context.Context, config *rest.Config, target Ref) (*Report, error) {
	from, err := newServer(config)
	if err != nil {
		return nil, err
	}
	report, err := examine(ctx, from, target, time.Now())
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

// objects are the Ray objects in view.
type objects struct {
	clusters []apiclient.RayCluster
	jobs     []apiclient.RayJob
	services []apiclient.RayService
	crons    []apiclient.RayCronJob
	// unread has the kinds that could not be listed.
	unread map[string]error
}

// exam is the examination of one tree. Its methods pass around a mark: the length that findings had
// when the examination of an object began, so that findings[mark:] is about that object and those below it.
type exam struct {
	*objects
	from     source
	now      time.Time
	findings []Finding
	gaps     []Gap
	// explained has, for each finding, the reasons of conditions that would only repeat it.
	explained [][]string
}

func examine(ctx context.Context, from source, target Ref, now time.Time) (*Report, error) {
	all := &objects{unread: map[string]error{}}
	top := &exam{objects: all, from: from, now: now}
	if err := errors.Join(
		load(ctx, top, kindCluster, target, &all.clusters), load(ctx, top, kindJob, target, &all.jobs),
		load(ctx, top, kindService, target, &all.services), load(ctx, top, kindCronJob, target, &all.crons),
	); err != nil {
		return nil, err
	}
	if all.unread[kindCluster] != nil && all.unread[kindJob] != nil && all.unread[kindService] != nil {
		return nil, all.unread[kindCluster]
	}
	roots := all.roots(target)
	if target.Name != "" && len(roots) == 0 {
		return nil, fmt.Errorf("%s %q %w in %s", target.Kind, target.Name, errNotFound, scope(target.Namespace))
	}

	report := &Report{Objects: make([]*Node, len(roots)), Findings: []Finding{}, Unchecked: []Gap{}}
	exams := make([]*exam, len(roots))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, root := range roots {
		exams[i] = &exam{objects: all, from: from, now: now}
		group.Go(func() error {
			report.Objects[i] = root(ctx, exams[i])
			return nil
		})
	}
	_ = group.Wait() // An examination records its failures as gaps.
	for _, e := range append(exams, top) {
		report.Add(e.findings, e.gaps)
	}
	all.hideSecrets(report)
	return report, ctx.Err()
}

// Add appends the findings and gaps that the report lacks: two jobs that share a cluster repeat its
// findings. Present faults come first, then past ones, then warnings.
func (r *Report) Add(findings []Finding, gaps []Gap) {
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
func load[T any](ctx context.Context, e *exam, kind string, target Ref, into *[]T) error {
	name := ""
	switch {
	case target.Name == "":
	case kind == target.Kind:
		name = target.Name
	case kind == kindCluster, kind == kindJob && target.Kind == kindCronJob:
	default:
		return nil
	}
	if target.Namespace == "" {
		name = ""
	}
	var list struct{ Items []T }
	err := e.from.list(ctx, resourceOf(kind), target.Namespace, name, &list)
	*into = list.Items
	switch {
	case err == nil, apierrors.IsNotFound(err):
	case kind == target.Kind:
		return err
	default:
		e.unread[kind] = err
		e.skip(kind+"s", "list "+resourceOf(kind), target.Namespace, err)
	}
	return nil
}

// roots returns the examination of each object that has no owner in view, or of the target.
func (o *objects) roots(target Ref) (roots []func(context.Context, *exam) *Node) {
	inView := map[types.UID]bool{}
	consider := func(kind string, object metav1.Object, visit func(context.Context, *exam) *Node) {
		owner := metav1.GetControllerOfNoCopy(object)
		if target.Name == "" && (owner == nil || !inView[owner.UID]) || target.Kind == kind && target.Name == object.GetName() {
			roots = append(roots, visit)
		}
		inView[object.GetUID()] = true
	}
	for i := range o.services {
		consider(kindService, &o.services[i], func(ctx context.Context, e *exam) *Node { return e.service(ctx, &o.services[i].RayService) })
	}
	for i := range o.crons {
		consider(kindCronJob, &o.crons[i], func(ctx context.Context, e *exam) *Node { return e.cronJob(ctx, &o.crons[i].RayCronJob) })
	}
	for i := range o.jobs {
		consider(kindJob, &o.jobs[i], func(ctx context.Context, e *exam) *Node { return e.job(ctx, &o.jobs[i].RayJob) })
	}
	for i := range o.clusters {
		consider(kindCluster, &o.clusters[i], func(ctx context.Context, e *exam) *Node { return e.cluster(ctx, &o.clusters[i].RayCluster) })
	}
	return roots
}

// find records a finding. explains lists further reasons of which it is the cause.
func (e *exam) find(f Finding, explains ...string) {
	e.findings = append(e.findings, f)
	e.explained = append(e.explained, append(explains, f.Reason))
}

// known reports whether a finding made since the mark covers the reason.
func (e *exam) known(mark int, reason string) bool {
	return slices.ContainsFunc(e.explained[mark:], func(reasons []string) bool { return slices.Contains(reasons, reason) })
}

// conclude marks a node as broken if a fault was found in it or below.
func (e *exam) conclude(node *Node, mark int) *Node {
	if e.faulty(mark) {
		node.Health = Broken
	}
	return node
}

func (e *exam) faulty(mark int) bool {
	return slices.ContainsFunc(e.findings[mark:], func(f Finding) bool { return f.Severity == Fault })
}

// skip records a check that a failed request prevents. request is such as "list pods".
func (e *exam) skip(check, request, namespace string, err error) {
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

func resourceOf(kind string) string { return strings.ToLower(kind) + "s" }

func refTo(kind string, object metav1.Object) Ref {
	return Ref{kind, object.GetNamespace(), object.GetName()}
}
