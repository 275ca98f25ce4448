package token

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// check is one look at the Secret that holds the token of new Pods.
type check struct {
	secret, key string
	// generated means that the operator makes the Secret.
	generated bool
	// run tells one run of Ray in the head from the next. It is empty unless a head has this Secret's token.
	run string
	// trigger changes when the Secret is worth another read: with the spec, the head, the number of
	// Pods, and the number of those that lack their configuration.
	trigger       string
	unreadyWorker bool
}

// planCheck returns the zero value for a cluster that needs no token.
func planCheck(c feature.Cluster) (k check) {
	k.secret, k.key, k.generated = desired.PodToken(c.RayCluster)
	if k.secret == "" {
		return check{}
	}
	if head := c.Pods.Head(); head != nil && !raypod.Terminating(head) && desired.AuthOf(head).Secret == k.secret {
		if ray := diagnose.RayContainer(head); ray != nil && ray.State.Running != nil {
			k.run = fmt.Sprint(head.UID, ray.RestartCount)
		}
	}
	var pods, unconfigured int
	for pod := range c.Pods.All() {
		pods++
		if !raypod.IsHead(pod) && !raypod.Terminating(pod) && !diagnose.PodReady(pod) {
			k.unreadyWorker = true
		}
		if slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), lacksConfig) {
			unconfigured++
		}
	}
	k.trigger = fmt.Sprint(c.Generation, k.run, pods, unconfigured)
	return k
}

func lacksConfig(status corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && status.State.Waiting.Reason == "CreateContainerConfigError"
}

// mayGenerate is false while a head uses the old token, since no worker could join it with a new one.
func (k check) mayGenerate() bool { return k.generated && k.run == "" }

// unread explains a Secret that could not be read.
func (k check) unread(c feature.Cluster, err error) *diagnose.Finding {
	var fix string
	switch {
	case k.run != "" && k.generated:
		fix = "Restore it with the token that the head started with, or get a new token: " + restartRay(c)
	case k.run != "":
		fix = "Restore it with the token that the head started with."
	default:
		fix = fmt.Sprintf(`Create it (kubectl -n %s create secret generic %s --from-literal=%s="$(openssl rand -base64 32)"), `+
			`or correct authOptions.secretName.`, c.Namespace, k.secret, k.key)
	}
	return new(diagnose.UnreadSecret(k.secret, err, fix))
}

// headToken is the digest of the token that was first read during one run of the head.
type headToken struct {
	run    string
	digest [sha256.Size]byte
}

// judge returns what is wrong with the Secret, or else the token to remember for the head.
func (k check) judge(c feature.Cluster, secret *corev1.Secret, known headToken) (headToken, *diagnose.Finding) {
	owner := metav1.GetControllerOfNoCopy(secret)
	if k.mayGenerate() && owner != nil && owner.Kind == "RayCluster" && owner.Name == c.Name && owner.UID != c.UID {
		return known, &diagnose.Finding{
			Reason:  rayv1.ReasonTerminating,
			Message: fmt.Sprintf("waiting for Secret %q, the token of an earlier cluster of this name, to go", k.secret),
		}
	}
	token, fault := diagnose.Token(secret, k.key)
	read := headToken{run: k.run, digest: sha256.Sum256([]byte(token))}
	switch {
	case fault != nil:
		return known, fault
	case k.run == "" || k.run != known.run:
		return read, nil
	case read != known && k.unreadyWorker:
		return known, &diagnose.Finding{
			Reason:  rayv1.ReasonTokenChanged,
			Message: fmt.Sprintf("the token in Secret %q has changed since the head started, so new workers cannot join", k.secret),
			Fix:     "Put the old token back, or " + restartRay(c),
		}
	}
	return known, nil
}

// outdatedHead explains a head that an edit of authOptions has not reached, or returns nil.
func outdatedHead(c feature.Cluster) *diagnose.Finding {
	head := c.Pods.Head()
	if head == nil || raypod.Terminating(head) || c.Recreates() {
		return nil
	}
	has, wants := desired.AuthOf(head), desired.HeadAuth(c.RayCluster)
	has.Literal, wants.Literal = "", ""
	// Without authOptions, the variables may come from a webhook or the operator's defaults.
	notOurs := !rayspec.WantsToken(&c.Spec) && (wants.On || has.Secret != desired.TokenSecretName(c.RayCluster))
	if has == wants || notOurs {
		return nil
	}
	message := "the head was started with other authOptions, so new workers cannot join"
	if !has.On {
		message = "the head was started before authOptions asked for a token, and still admits anybody"
	}
	return &diagnose.Finding{Reason: rayv1.ReasonHeadOutdated, Message: message, Fix: "To apply the change, " + restartRay(c)}
}

func restartRay(c feature.Cluster) string {
	return "delete the cluster's Pods, which restarts Ray: " + c.RestartCommand()
}
