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
	"k8s.io/client-go/kubernetes"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// scope is the namespaces that another operator manages.
type scope struct {
	// namespaces is empty for all, and if they are unknown.
	namespaces []string
	// whyUnknown is empty if the namespaces are known.
	whyUnknown string
	// retry is set if the cause of that may pass.
	retry bool
}

// Manages returns the namespaces that a Lease's holder manages, none for all. Only raykeeper says so.
func Manages(lease *coordinationv1.Lease) (namespaces []string, said bool) {
	stated, said := statedScope(lease)
	return stated.namespaces, said
}

// Overlap completes "It holds the Lease and ...", or is empty if two operators share no namespace.
func Overlap(theirs, ours []string) string {
	if len(theirs) == 0 {
		return "manages all namespaces"
	}
	for _, namespace := range theirs {
		if len(ours) == 0 || slices.Contains(ours, namespace) {
			return "manages namespace " + namespace + " too"
		}
	}
	return ""
}

func (s scope) overlap(ours []string) string {
	if s.whyUnknown != "" {
		return "may manage our namespaces (" + s.whyUnknown + ")"
	}
	return Overlap(s.namespaces, ours)
}

func statedScope(lease *coordinationv1.Lease) (scope, bool) {
	list, found := strings.CutPrefix(lease.Annotations[rayv1.AnnotationManages], holderOf(lease)+" ")
	if !found {
		return scope{}, false
	}
	return parseScope(list), true
}

// scopeOfHolder reads the Lease if a raykeeper holds it. KubeRay's states no scope, but its holder is
// "<Pod>_<random>", and that Pod's arguments do.
func scopeOfHolder(ctx context.Context, client kubernetes.Interface, lease *coordinationv1.Lease) scope {
	if stated, found := statedScope(lease); found {
		return stated
	}
	name, _, _ := strings.Cut(holderOf(lease), "_")
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return scope{whyUnknown: "that is no Pod's name"}
	}
	pod, err := client.CoreV1().Pods(lease.Namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return scope{whyUnknown: "there is no Pod " + name + " to read its arguments from"}
	}
	if err != nil {
		return scope{whyUnknown: "its Pod cannot be read", retry: !permanent(err)}
	}
	return scopeOfPod(pod)
}

func scopeOfPod(pod *corev1.Pod) scope {
	var lists []string
	for _, container := range pod.Spec.Containers {
		words := slices.Concat(container.Command, container.Args)
		watched := flagValues(words, "watch-namespace")
		// A sidecar may have a --config of its own.
		isOperator := len(watched) > 0 || len(pod.Spec.Containers) == 1
		if isOperator && len(flagValues(words, "config")) > 0 {
			return scope{whyUnknown: "its settings are in a file"}
		}
		lists = append(lists, watched...)
	}
	if slices.Contains(lists, "") {
		return scope{}
	}
	return parseScope(strings.Join(lists, ","))
}

func parseScope(list string) scope {
	if list == "" {
		return scope{}
	}
	names := strings.Split(list, ",")
	if slices.ContainsFunc(names, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }) {
		return scope{whyUnknown: "its --watch-namespace is no plain list of names"}
	}
	return scope{namespaces: names}
}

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
