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
	// election is how long a ready operator may be without a leader: a Lease has to run out first.
	election = 45 * time.Second
	// startup is how long an operator's Pod may take to become ready.
	startup = 5 * time.Minute
)

func (in *install) manages(namespace string) bool {
	return len(in.Namespaces) == 0 || slices.Contains(in.Namespaces, namespace)
}

func (in *install) stopped() bool {
	return in.deployment != nil && ptr.Deref(in.deployment.Spec.Replicas, 1) == 0
}

func (in *install) turnedOff(kind string) bool {
	return in.Product == Raykeeper && slices.Contains(in.config.Install().Off, rbac.Feature(kind))
}

func (in *install) subject() string {
	if in.deployment == nil {
		return "Lease " + in.Namespace + "/" + rbac.LeaseName
	}
	return "Deployment " + in.Namespace + "/" + in.Name
}

func (in *install) logs() string {
	return fmt.Sprintf("kubectl -n %s logs deployment/%s", in.Namespace, in.Name)
}

// covers reports whether every namespace in question has an operator at work.
func (s *sight) covers(q Question) bool {
	working := slices.DeleteFunc(slices.Clone(s.installs), func(in *install) bool { return !in.Working })
	return len(working) > 0 && len(unmanaged(working, q.Namespaces)) == 0
}

func unmanaged(installs []*install, namespaces []string) []string {
	return slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool {
		return slices.ContainsFunc(installs, func(in *install) bool { return in.manages(namespace) })
	})
}

// judge returns the operators that may manage a namespace in question, and what keeps them from it.
func (s *sight) judge(q Question) (concerned []*install, findings []Finding) {
	troubles := map[*install]*Finding{}
	for _, in := range s.installs {
		troubles[in] = cmp.Or(s.down(in), s.notLeading(in))
		in.Working = troubles[in] == nil
	}
	for _, in := range s.installs {
		own := Question{Namespaces: slices.DeleteFunc(slices.Clone(q.Namespaces), func(namespace string) bool { return !in.manages(namespace) })}
		replaced := s.covers(own)
		// A migration leaves the old operator scaled to zero.
		if (len(q.Namespaces) > 0 && len(own.Namespaces) == 0) || (in.stopped() && replaced) {
			continue
		}
		concerned = append(concerned, in)
		if !in.Working {
			f := troubles[in]
			f.Warning = f.Warning || replaced || (in.stopped() && !s.whole)
			findings = append(findings, *f)
		}
	}
	if f := s.absent(q); f != nil {
		findings = append(findings, *f)
	}
	for _, kind := range q.Kinds {
		if len(concerned) > 0 && !slices.ContainsFunc(concerned, func(in *install) bool { return !in.turnedOff(kind) }) {
			f := finding(concerned[0].subject(), ReasonKindOff, fmt.Sprintf("%s does not serve %ss, since its --unused-features names them", concerned[0], kind),
				fmt.Sprintf("Remove %s from the chart's rbac.unusedFeatures.", kind))
			f.Warning = !s.whole
			findings = append(findings, *f)
		}
	}
	return concerned, findings
}

// absent finds namespaces that no operator is meant for.
func (s *sight) absent(q Question) *Finding {
	left := unmanaged(s.installs, q.Namespaces)
	switch {
	case !s.whole:
		return nil
	case len(s.installs) == 0:
		f := finding("the cluster", ReasonNoOperator, "no Ray operator runs in this cluster, so nothing acts on ray.io objects",
			"Install one: helm install raykeeper charts/raykeeper (see docs/install.md).",
			"no Deployment runs raykeeper or KubeRay, and nothing renews a Lease "+rbac.LeaseName)
		for namespace, old := range s.leases {
			if old.holder() != "" {
				f.Evidence = append(f.Evidence, fmt.Sprintf("%q last renewed the one in namespace %s at %s", old.holder(), namespace, old.renewed().UTC().Format(time.RFC3339)))
			}
		}
		slices.Sort(f.Evidence[1:])
		return f
	case len(left) == 0:
		return nil
	}
	f := finding("namespace "+some(left, 5), ReasonNotWatched, "no operator watches namespace "+some(left, 5),
		"Add it to the chart's watchNamespace (the operator's --watch-namespace), or move the objects to a namespace that is watched.")
	for _, in := range s.installs {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s watches only %s", in, some(in.Namespaces, 8)))
	}
	return f
}

// down explains why no replica runs, or returns nil.
func (s *sight) down(in *install) *Finding {
	d := in.deployment
	switch {
	case d == nil:
		return nil
	case in.stopped():
		return finding(in.subject(), ReasonOperatorDown, in.String()+" is scaled to zero",
			fmt.Sprintf("Start it: kubectl -n %s scale deployment %s --replicas=1", in.Namespace, in.Name))
	case slices.ContainsFunc(in.pods, func(pod corev1.Pod) bool { return diagnose.PodReady(&pod) }), len(in.pods) == 0 && d.Status.ReadyReplicas > 0:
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
			f.Message, f.Fix = in.String()+" cannot create its Pod", "Supply what the refusal asks for, such as quota or the ServiceAccount."
		}
		if c.Type == appsv1.DeploymentAvailable && c.Status == corev1.ConditionFalse && s.now.Sub(c.LastTransitionTime.Time) > startup {
			f.Warning = false
		}
	}
	var causes []diagnose.Finding
	for _, pod := range in.pods {
		causes = append(causes, diagnose.Pod(&pod))
	}
	if cause := diagnose.First(causes); cause != nil {
		f.Warning, f.Fix, f.Evidence = f.Warning && !cause.Fault(), cause.Fix, append(f.Evidence, cause.Message)
		switch cause.Reason {
		case rayv1.ReasonUnschedulable:
			f.Fix = "Add a node that fits, or change the chart's resources, nodeSelector or tolerations."
		case rayv1.ReasonImagePullFailed:
			f.Fix = "Check the chart's image.repository, image.tag and imagePullSecrets."
		case rayv1.ReasonOutOfMemory:
			f.Fix = "Raise the chart's resources.limits.memory."
		}
	}
	return f
}

// notLeading explains why an operator that runs does not act, or returns nil.
func (s *sight) notLeading(in *install) *Finding {
	place := in.config.LeaseNamespace
	visible := slices.Contains(s.leasesRead, "") || slices.Contains(s.leasesRead, place)
	if in.Holder != "" || in.unknown || !in.config.LeaderElection || !visible {
		return nil
	}
	yields := in.Product == Raykeeper && !in.turnedOff(string(rbac.HoldBack))
	for _, other := range s.installs {
		if other.Holder == "" {
			continue
		}
		theirs := other.config.LeaseNamespace
		held := fmt.Sprintf("%q holds the Lease %s/%s", other.Holder, theirs, rbac.LeaseName)
		message := fmt.Sprintf("%s is held back by %s", in, other)
		if theirs == place {
			return finding(in.subject(), ReasonHeldBack, message, "Stop one of the two, or install them in different namespaces.", held+", which both contend for")
		}
		if why := leader.Overlap(other.Namespaces, in.Namespaces); yields && why != "" && !slices.Contains(in.config.IgnoreLeasesIn, theirs) {
			if other.unknown {
				why = "may manage the same namespaces"
			}
			return finding(in.subject(), ReasonHeldBack, message, "Stop one of the two, or give them different namespaces with the chart's watchNamespace. "+
				"If they share none, add "+theirs+" to its ignoreLeasesIn.", held+" and "+why)
		}
	}
	f := finding(in.subject(), ReasonOperatorDown, in.String()+" runs, but none of its Pods leads", "If that lasts, read its log: "+in.logs(),
		fmt.Sprintf("nothing renews the Lease %s/%s", place, rbac.LeaseName))
	own, exists := s.leases[place]
	f.Warning = (exists && s.now.Sub(own.renewed()) < election) || slices.ContainsFunc(in.pods, func(pod corev1.Pod) bool {
		return diagnose.PodReady(&pod) && s.now.Sub(diagnose.PodCondition(&pod, corev1.PodReady).LastTransitionTime.Time) < election
	})
	return f
}
