package leader

import (
	"context"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// reach is what another operator manages.
type reach struct {
	// namespaces is empty for all, and where there is doubt.
	namespaces []string
	// doubt says why the answer is not known.
	doubt    string
	askAgain bool
}

// overlap completes "It holds the Lease and ...", or is empty if no namespace is shared.
func (r reach) overlap(ours []string) string {
	shared := slices.DeleteFunc(slices.Clone(r.namespaces), func(name string) bool { return len(ours) > 0 && !slices.Contains(ours, name) })
	switch {
	case r.doubt != "":
		return "may manage our namespaces (" + r.doubt + ")"
	case len(r.namespaces) == 0:
		return "manages all namespaces"
	case len(shared) > 0:
		return "manages namespace " + shared[0] + " too"
	}
	return ""
}

// reachOf asks the Lease if its holder is a raykeeper. KubeRay's does not say, but its holder is
// "<Pod>_<random>", and that Pod's arguments do.
func (r *rivals) reachOf(ctx context.Context, s sighting) reach {
	if list, ours := strings.CutPrefix(s.lease.Annotations[annotationManages], s.holder()+" "); ours {
		return readNamespaces(list)
	}
	name, _, _ := strings.Cut(s.holder(), "_")
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return reach{doubt: "that is no Pod's name"}
	}
	pod, err := r.me.client.CoreV1().Pods(s.lease.Namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return reach{doubt: "there is no Pod " + name + " to read its arguments from"}
	} else if err != nil {
		return reach{doubt: "its Pod cannot be read", askAgain: !final(err)}
	}
	return reachOfPod(pod)
}

// final reports whether asking again would get the same answer.
func final(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

func reachOfPod(pod *corev1.Pod) reach {
	var lists []string
	for _, container := range pod.Spec.Containers {
		words := slices.Concat(container.Command, container.Args)
		own := flagValues(words, "watch-namespace")
		// A sidecar may have a --config of its own.
		if len(flagValues(words, "config")) > 0 && (len(own) > 0 || len(pod.Spec.Containers) == 1) {
			return reach{doubt: "its settings are in a file"}
		}
		lists = append(lists, own...)
	}
	if slices.Contains(lists, "") {
		return reach{}
	}
	return readNamespaces(strings.Join(lists, ","))
}

func readNamespaces(list string) reach {
	if list == "" {
		return reach{}
	}
	names := strings.Split(list, ",")
	if slices.ContainsFunc(names, notNamespace) {
		return reach{doubt: "its --watch-namespace is no plain list of names"}
	}
	return reach{namespaces: names}
}

func notNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }

// flagValues returns the values of a flag, in any spelling that Go's flag package takes.
func flagValues(words []string, flag string) (values []string) {
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		if name != "--"+flag && name != "-"+flag {
			continue
		}
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		values = append(values, value)
	}
	return values
}

// Manages returns the namespaces that a Lease's holder manages, none for all. Only raykeeper says so.
func Manages(lease *coordinationv1.Lease) (namespaces []string, said bool) {
	list, said := strings.CutPrefix(lease.Annotations[annotationManages], ptr.Deref(lease.Spec.HolderIdentity, "")+" ")
	if !said {
		return nil, false
	}
	return readNamespaces(list).namespaces, true
}

// Overlap completes "It holds the Lease and ...", or is empty if two operators share no namespace.
func Overlap(theirs, ours []string) string { return reach{namespaces: theirs}.overlap(ours) }
