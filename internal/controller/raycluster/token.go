package raycluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const tokenBytes = 32

// tokenNote is what is remembered of the cluster's token. Its type is its key in memory.notes.
type tokenNote struct {
	// checked is the state of the cluster in which the Secret was last found in order.
	checked string
	// digest is that of the token which was first read during this run of the head.
	run    string
	digest [sha256.Size]byte
}

// keepToken holds Pods back until their token exists. Secrets are not watched, so it looks when the
// spec or the Pods have changed, and while something is wrong. It never changes or deletes a Secret.
func (p *pass) keepToken(ctx context.Context, seen observed) (podsMayStart bool) {
	head := seen.head()
	p.compareAuth(ctx, head)
	name, key, generated := desired.PodToken(p.cluster)
	if name == "" {
		return true
	}
	note, _ := p.memory.notes[tokenNote{}].(*tokenNote)
	if note == nil {
		note = &tokenNote{}
		p.memory.notes[tokenNote{}] = note
	}
	// run is empty unless a head has the Secret's token in its environment.
	run := ""
	if head != nil && !terminating(head) && desired.AuthOf(head).Secret == name {
		if ray := diagnose.RayContainer(head); ray != nil && ray.State.Running != nil {
			run = fmt.Sprint(head.UID, ray.RestartCount)
		}
	}
	pods, unready, stuck := tokenUsers(seen)
	state := fmt.Sprint(p.cluster.Generation, run, pods, stuck)
	if note.checked == state {
		return true
	}
	note.checked = ""
	return !p.try(ctx, "token/"+run, "", func() *diagnose.Finding {
		token, f := p.findToken(ctx, client.ObjectKey{Namespace: p.cluster.Namespace, Name: name}, key, generated, run != "")
		if f != nil {
			return f
		}
		if digest := sha256.Sum256([]byte(token)); run == "" || run != note.run {
			note.run, note.digest = run, digest
		} else if digest != note.digest && unready {
			return &diagnose.Finding{
				Reason: rayv1.ReasonTokenChanged, Message: fmt.Sprintf("the token in Secret %q has changed since the head started, so new workers cannot join", name),
				Fix: "Put the old token back, or " + p.restartAll(),
			}
		}
		note.checked = state
		return nil
	})
}

// tokenUsers counts the Pods, and those whose environment the kubelet cannot fill.
func tokenUsers(seen observed) (pods int, unreadyWorker bool, stuck int) {
	for _, group := range seen.groups {
		for _, pod := range group {
			pods++
			unreadyWorker = unreadyWorker || !isHead(pod) && !terminating(pod) && !diagnose.PodReady(pod)
			if slices.ContainsFunc(pod.Status.InitContainerStatuses, lacksConfig) || slices.ContainsFunc(pod.Status.ContainerStatuses, lacksConfig) {
				stuck++
			}
		}
	}
	return pods, unreadyWorker, stuck
}

func lacksConfig(status corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && status.State.Waiting.Reason == "CreateContainerConfigError"
}

// findToken makes no new token while a head uses the old one: no worker could join with it.
func (p *pass) findToken(ctx context.Context, name client.ObjectKey, key string, generated, inUse bool) (string, *diagnose.Finding) {
	secret := &corev1.Secret{}
	err := p.client.Live.Get(ctx, name, secret)
	if apierrors.IsNotFound(err) && generated && !inUse {
		token := make([]byte, tokenBytes)
		_, _ = rand.Read(token) // It never fails.
		secret = desired.TokenSecret(p.cluster, base64.StdEncoding.EncodeToString(token))
		err = p.client.Create(ctx, secret)
		if err != nil {
			return "", diagnose.Refused(fmt.Sprintf("cannot create Secret %q", name.Name), err)
		}
	}
	if err != nil {
		fix := fmt.Sprintf(`Create it (kubectl -n %s create secret generic %s --from-literal=%s="$(openssl rand -base64 32)"), or correct authOptions.secretName.`, name.Namespace, name.Name, key)
		switch {
		case inUse && generated:
			fix = "Restore it with the token that the head started with, or get a new token: " + p.restartAll()
		case inUse:
			fix = "Restore it with the token that the head started with."
		}
		return "", new(diagnose.UnreadSecret(name.Name, err, fix))
	}
	owner := metav1.GetControllerOfNoCopy(secret)
	if generated && !inUse && owner != nil && owner.Kind == kindRayCluster && owner.Name == p.cluster.Name && owner.UID != p.cluster.UID {
		return "", &diagnose.Finding{
			Reason: rayv1.ReasonTerminating, Message: fmt.Sprintf("waiting for Secret %q, the token of an earlier cluster of this name, to go", name.Name),
		}
	}
	return diagnose.Token(secret, key)
}

// compareAuth reports a head that an edit of authOptions has not reached.
func (p *pass) compareAuth(ctx context.Context, head *corev1.Pod) {
	if head == nil || terminating(head) {
		return
	}
	has, wants := desired.AuthOf(head), desired.HeadAuth(p.cluster)
	has.Literal, wants.Literal = "", ""
	// Without authOptions, the variables may come from a webhook or the operator's defaults.
	if has == wants || !rayspec.WantsToken(&p.cluster.Spec) && (wants.On || has.Secret != desired.TokenSecretName(p.cluster)) {
		return
	}
	if strategy := p.cluster.Spec.UpgradeStrategy; strategy != nil && strategy.Type == rayv1.UpgradeRecreate {
		return
	}
	f := diagnose.Finding{Reason: rayv1.ReasonHeadOutdated, Message: "the head was started with other authOptions, so new workers cannot join", Fix: "To apply the change, " + p.restartAll()}
	if !has.On {
		f.Message = "the head was started before authOptions asked for a token, and still admits anybody"
	}
	p.try(ctx, "authOptions", "", func() *diagnose.Finding { return &f })
}

func (p *pass) restartAll() string {
	return fmt.Sprintf("delete the cluster's Pods, which restarts Ray: kubectl -n %s delete pods -l %s=%s", p.cluster.Namespace, rayv1.LabelCluster, p.cluster.Name)
}
