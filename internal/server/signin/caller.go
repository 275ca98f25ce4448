package signin

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"
	"unique"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

const (
	// verdictLife is how long a right that was taken away still counts. Open pages ask many times a second.
	verdictLife = 10 * time.Second
	// refusalLife is how long a search of many namespaces passes over one that has refused the caller.
	refusalLife   = 2 * time.Minute
	reviewsAtOnce = 16
	// tidyFrom is the number of verdicts from which the expired ones are dropped.
	tidyFrom = 256
)

var errTokenRefused = fmt.Errorf("%w: Kubernetes does not accept the token", ErrUnknown)

// Right is one thing that a caller may be allowed to do.
type Right struct {
	Verb, Group, Resource, Subresource, Namespace, Name string
	// NamespaceUID, if it is known, keeps a verdict from outliving the namespace.
	NamespaceUID types.UID
	// Path takes the place of a resource, as for /metrics.
	Path string
}

// ReadLogs is the right to read the logs of all Pods in a namespace, or with "" in every namespace. The history asks for it.
func ReadLogs(namespace string, uid types.UID) Right {
	return Right{Verb: "get", Resource: "pods", Subresource: "log", Namespace: namespace, NamespaceUID: uid}
}

func (r Right) question() authorizationv1.SelfSubjectAccessReviewSpec {
	if r.Path != "" {
		path := &authorizationv1.NonResourceAttributes{Verb: r.Verb, Path: r.Path}
		return authorizationv1.SelfSubjectAccessReviewSpec{NonResourceAttributes: path}
	}
	return authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Verb: r.Verb, Group: r.Group, Resource: r.Resource, Subresource: r.Subresource, Namespace: r.Namespace, Name: r.Name,
	}}
}

// review asks Kubernetes whether one caller may do one thing.
type review func(context.Context, Right) (allowed bool, err error)

type verdict struct {
	allowed bool
	until   time.Time
}

// Caller is the holder of one credential. It is safe for concurrent use.
type Caller struct {
	// Config reaches Kubernetes as the caller. It is nil for the holder of a client certificate, who cannot lend it.
	Config *rest.Config
	review review

	mu sync.Mutex
	// verdicts shares its keys with other callers, who are asked about the same namespaces.
	verdicts map[unique.Handle[Right]]verdict
	tidyAt   int
	name     string
	named    time.Time
}

// Holding returns the caller with the credential of a config. It asks with that credential, so the API server checks
// it, and any impersonation, by itself.
func Holding(config *rest.Config) *Caller {
	return &Caller{Config: config, review: func(ctx context.Context, right Right) (bool, error) {
		client, err := authorizationclient.NewForConfig(config)
		if err != nil {
			return false, err
		}
		question := &authorizationv1.SelfSubjectAccessReview{Spec: right.question()}
		answer, err := client.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		switch {
		case apierrors.IsUnauthorized(err):
			return false, errTokenRefused
		case apierrors.IsForbidden(err):
			return false, nil
		case err != nil:
			return false, err
		}
		return answer.Status.Allowed, nil
	}}
}

// Name returns the user that Kubernetes takes the caller for. The caller must have a Config.
func (c *Caller) Name(ctx context.Context) (string, error) {
	c.mu.Lock()
	name, fresh := c.name, time.Since(c.named) < verdictLife
	c.mu.Unlock()
	if fresh {
		return name, nil
	}
	client, err := authenticationclient.NewForConfig(c.Config)
	if err != nil {
		return "", err
	}
	answer, err := client.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	switch {
	case apierrors.IsUnauthorized(err), err == nil && answer.Status.UserInfo.Username == "system:anonymous":
		return "", errTokenRefused
	case err != nil:
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.name, c.named = answer.Status.UserInfo.Username, time.Now()
	return c.name, nil
}

// May reports whether the caller has a right. One that has just been granted counts at once.
func (c *Caller) May(ctx context.Context, right Right) (bool, error) {
	if allowed, known := c.recall(right); known && allowed {
		return true, nil
	}
	return c.ask(ctx, right)
}

// Among returns those of many rights that the caller has. It believes a refusal for refusalLife, since a tenant is
// refused nearly everywhere.
func (c *Caller) Among(ctx context.Context, rights []Right) ([]Right, error) {
	return c.among(ctx, rights, true)
}

// AmongNow is Among that asks again wherever the caller was refused.
func (c *Caller) AmongNow(ctx context.Context, rights []Right) ([]Right, error) {
	return c.among(ctx, rights, false)
}

func (c *Caller) among(ctx context.Context, rights []Right, believeRefusals bool) (held []Right, err error) {
	allowed := make([]bool, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(reviewsAtOnce)
	for i, right := range rights {
		var known bool
		if allowed[i], known = c.recall(right); !known || !allowed[i] && !believeRefusals {
			group.Go(func() (err error) {
				allowed[i], err = c.ask(ctx, right)
				return err
			})
		}
	}
	err = group.Wait()
	for i, right := range rights {
		if allowed[i] {
			held = append(held, right)
		}
	}
	return held, err
}

func (c *Caller) recall(right Right) (allowed, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.verdicts[unique.Make(right)]
	return found.allowed, time.Now().Before(found.until)
}

func (c *Caller) ask(ctx context.Context, right Right) (bool, error) {
	allowed, err := c.review(ctx, right)
	if err != nil {
		return false, err
	}
	now, life := time.Now(), refusalLife
	if allowed {
		life = verdictLife
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.verdicts == nil {
		c.verdicts = map[unique.Handle[Right]]verdict{}
	}
	if len(c.verdicts) >= max(c.tidyAt, tidyFrom) {
		maps.DeleteFunc(c.verdicts, func(_ unique.Handle[Right], old verdict) bool { return old.until.Before(now) })
		c.tidyAt = 2 * len(c.verdicts)
	}
	c.verdicts[unique.Make(right)] = verdict{allowed, now.Add(life)}
	return allowed, nil
}
