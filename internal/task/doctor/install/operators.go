package install

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator/leader"
)

const (
	// electionTime is how long a ready operator may be without a leader: a Lease has to run out first.
	electionTime = 45 * time.Second
	// startupTime is how long an operator's Pod may take to become ready.
	startupTime = 5 * time.Minute
)

func (in *instance) manages(namespace string) bool {
	return len(in.Namespaces) == 0 || slices.Contains(in.Namespaces, namespace)
}

func (in *instance) stopped() bool {
	return in.deployment != nil && ptr.Deref(in.deployment.Spec.Replicas, 1) == 0
}

func (in *instance) turnedOff(kind string) bool {
	return in.Product == Raykeeper && slices.Contains(in.config.Install().Off, rbac.Feature(kind))
}

func (in *instance) subject() string {
	if in.deployment == nil {
		return "Lease " + in.Namespace + "/" + rbac.LeaseName
	}
	return "Deployment " + in.Namespace + "/" + in.Name
}

func turnedOffInAll(instances []*instance, kind string) bool {
	return len(instances) > 0 && !slices.ContainsFunc(instances, func(in *instance) bool { return !in.turnedOff(kind) })
}

func unmanaged(instances []*instance, namespaces []string) []string {
	return matching(namespaces, func(namespace string) bool {
		return !slices.ContainsFunc(instances, func(in *instance) bool { return in.manages(namespace) })
	})
}

// problem explains why an operator does not work, or returns nil.
func (s *snapshot) problem(in *instance) *Finding { return cmp.Or(s.down(in), s.notLeading(in)) }

func (s *snapshot) works(in *instance) bool { return s.problem(in) == nil }

// covers reports whether some operator works, and every one of the namespaces has one that does.
func (s *snapshot) covers(namespaces []string) bool {
	working := matching(s.instances, s.works)
	return len(working) > 0 && len(unmanaged(working, namespaces)) == 0
}

// concerned returns the operators that may manage a namespace in question.
func (s *snapshot) concerned(q Question) []*instance {
	return slices.DeleteFunc(slices.Clone(s.instances), func(in *instance) bool {
		share := matching(q.Namespaces, in.manages)
		unrelated := len(q.Namespaces) > 0 && len(share) == 0
		// A migration leaves the old operator scaled to zero.
		return unrelated || (in.stopped() && s.covers(share))
	})
}

// judgeOperators finds what keeps the operators from serving the namespaces and kinds in question.
func (s *snapshot) judgeOperators(q Question, concerned []*instance) (findings []Finding) {
	for _, in := range concerned {
		if f := s.problem(in); f != nil {
			// The replacement of a stopped operator may be in a namespace that cannot be read.
			replaced := s.covers(matching(q.Namespaces, in.manages)) || (in.stopped() && !s.complete)
			f.Warning = f.Warning || replaced
			findings = append(findings, *f)
		}
	}
	if f := s.absent(q); f != nil {
		findings = append(findings, *f)
	}
	for _, kind := range q.Kinds {
		if turnedOffInAll(concerned, kind) {
			f := finding(concerned[0].subject(), ReasonKindOff,
				fmt.Sprintf("%s does not serve %ss, since its --unused-features names them", concerned[0], kind),
				fmt.Sprintf("Remove %s from the chart's rbac.unusedFeatures.", kind))
			f.Warning = !s.complete
			findings = append(findings, *f)
		}
	}
	return findings
}

// absent finds namespaces that no operator is meant for.
func (s *snapshot) absent(q Question) *Finding {
	left := unmanaged(s.instances, q.Namespaces)
	switch {
	case !s.complete:
		return nil
	case len(s.instances) == 0:
		f := finding("the cluster", ReasonNoOperator, "no Ray operator runs in this cluster, so nothing acts on ray.io objects",
			"Install one: helm install raykeeper charts/raykeeper (see docs/install.md).",
			"no Deployment runs raykeeper or KubeRay, and nothing renews a Lease "+rbac.LeaseName)
		for namespace, old := range s.leases {
			if old.holder() != "" {
				at := diagnose.Time(old.renewed())
				f.Evidence = append(f.Evidence, fmt.Sprintf("%q last renewed the one in namespace %s at %s", old.holder(), namespace, at))
			}
		}
		slices.Sort(f.Evidence[1:])
		return f
	case len(left) == 0:
		return nil
	}
	f := finding("namespace "+joinFirst(left, 5), ReasonNotWatched, "no operator watches namespace "+joinFirst(left, 5),
		"Add it to the chart's watchNamespace (the operator's --watch-namespace), or move the objects to a namespace that is watched.")
	for _, in := range s.instances {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s watches only %s", in, joinFirst(in.Namespaces, 8)))
	}
	return f
}

// chartFixes replace the fixes for a Ray Pod, where the Pod is the operator's.
var chartFixes = map[string]string{
	rayv1.ReasonUnschedulable:   "Add a node that fits, or change the chart's resources, nodeSelector or tolerations.",
	rayv1.ReasonImagePullFailed: "Check the chart's image.repository, image.tag and imagePullSecrets.",
	rayv1.ReasonOutOfMemory:     "Raise the chart's resources.limits.memory.",
}

// down explains why no replica runs, or returns nil.
func (s *snapshot) down(in *instance) *Finding {
	d := in.deployment
	switch {
	case d == nil:
		return nil
	case in.stopped():
		return finding(in.subject(), ReasonOperatorDown, in.String()+" is scaled to zero",
			fmt.Sprintf("Start it: kubectl -n %s scale deployment %s --replicas=1", in.Namespace, in.Name))
	case slices.ContainsFunc(in.pods, func(pod corev1.Pod) bool { return diagnose.PodReady(&pod) }):
		return nil
	case len(in.pods) == 0 && d.Status.ReadyReplicas > 0: // Its Pods could not be read.
		return nil
	}
	f := finding(in.subject(), ReasonOperatorDown, in.String()+" has no ready Pod",
		fmt.Sprintf("If that lasts: kubectl -n %s describe deployment %s", in.Namespace, in.Name))
	f.Warning = true
	for _, c := range d.Status.Conditions {
		refused := c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue
		if refused || (c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse) {
			f.Warning, f.Evidence = false, append(f.Evidence, diagnose.Quote(c.Message))
		}
		if refused {
			f.Message = in.String() + " cannot create its Pod"
			f.Fix = "Supply what the refusal asks for, such as quota or the ServiceAccount."
		}
		unavailable := c.Type == appsv1.DeploymentAvailable && c.Status == corev1.ConditionFalse
		if unavailable && s.now.Sub(c.LastTransitionTime.Time) > startupTime {
			f.Warning = false
		}
	}
	var causes []diagnose.Finding
	for _, pod := range in.pods {
		causes = append(causes, diagnose.Pod(&pod))
	}
	if cause := diagnose.First(causes); cause != nil {
		f.Warning = f.Warning && !cause.Fault()
		f.Fix = cmp.Or(chartFixes[cause.Reason], cause.Fix)
		f.Evidence = append(f.Evidence, cause.Message)
	}
	return f
}

// notLeading explains why an operator that runs does not act, or returns nil.
func (s *snapshot) notLeading(in *instance) *Finding {
	place := in.config.LeaseNamespace
	visible := slices.Contains(s.leasesRead, "") || slices.Contains(s.leasesRead, place)
	if in.Holder != "" || in.settingsUnknown || !in.config.LeaderElection || !visible {
		return nil
	}
	for _, other := range s.instances {
		if f := in.heldBackBy(other); f != nil {
			return f
		}
	}
	f := finding(in.subject(), ReasonOperatorDown, in.String()+" runs, but none of its Pods leads",
		fmt.Sprintf("If that lasts, read its log: kubectl -n %s logs deployment/%s", in.Namespace, in.Name),
		fmt.Sprintf("nothing renews the Lease %s/%s", place, rbac.LeaseName))
	own, exists := s.leases[place]
	f.Warning = (exists && s.now.Sub(own.renewed()) < electionTime) || slices.ContainsFunc(in.pods, func(pod corev1.Pod) bool {
		return diagnose.PodReady(&pod) && s.now.Sub(diagnose.PodCondition(&pod, corev1.PodReady).LastTransitionTime.Time) < electionTime
	})
	return f
}

// heldBackBy explains why the operator waits for another that leads, or returns nil.
func (in *instance) heldBackBy(other *instance) *Finding {
	if other.Holder == "" {
		return nil
	}
	theirs := other.config.LeaseNamespace
	held := fmt.Sprintf("%q holds the Lease %s/%s", other.Holder, theirs, rbac.LeaseName)
	message := fmt.Sprintf("%s is held back by %s", in, other)
	if theirs == in.config.LeaseNamespace {
		const fix = "Stop one of the two, or install them in different namespaces."
		return finding(in.subject(), ReasonHeldBack, message, fix, held+", which both contend for")
	}
	yields := in.Product == Raykeeper && !in.turnedOff(string(rbac.HoldBack)) && !slices.Contains(in.config.IgnoreLeasesIn, theirs)
	overlap := leader.Overlap(other.Namespaces, in.Namespaces)
	if !yields || overlap == "" {
		return nil
	}
	if other.settingsUnknown {
		overlap = "may manage the same namespaces"
	}
	fix := "Stop one of the two, or give them different namespaces with the chart's watchNamespace. " +
		"If they share none, add " + theirs + " to its ignoreLeasesIn."
	return finding(in.subject(), ReasonHeldBack, message, fix, held+" and "+overlap)
}
