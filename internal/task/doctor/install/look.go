package install

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/operator/config"
)

const (
	requestTimeout = 20 * time.Second
	pageSize       = 250
)

// look is one reading of the cluster.
type look struct {
	client    kubernetes.Interface
	question  Question
	unchecked []string
	// ahead is by how much the API server's clock is ahead of ours, which may be a laptop's.
	ahead atomic.Int64
}

func newLook(server *rest.Config, q Question) (l *look, err error) {
	l, server = &look{question: q}, rest.CopyConfig(server)
	server.QPS, server.RateLimiter, server.Timeout = -1, nil, cmp.Or(server.Timeout, requestTimeout)
	server.Wrap(func(next http.RoundTripper) http.RoundTripper { return dated{next, &l.ahead} })
	l.client, err = kubernetes.NewForConfig(server)
	return l, err
}

type dated struct {
	next  http.RoundTripper
	ahead *atomic.Int64
}

func (d dated) WrappedRoundTripper() http.RoundTripper { return d.next }

func (d dated) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := d.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(reply.Header.Get("Date")); err == nil {
			d.ahead.Store(int64(time.Until(date)))
		}
	}
	return reply, err
}

func (l *look) now() time.Time { return time.Now().Add(time.Duration(l.ahead.Load())) }

// sight is what can be seen of the operators.
type sight struct {
	installs []*install
	// leases is keyed by namespace.
	leases map[string]lease
	// leasesRead lists where Leases could be listed; "" is everywhere.
	leasesRead []string
	// whole says that Deployments and Leases could be listed everywhere, so none is hidden.
	whole bool
	now   time.Time
}

// install is an operator with what its state is judged by.
type install struct {
	Operator
	// deployment is nil if only a Lease shows the operator.
	deployment *appsv1.Deployment
	pods       []corev1.Pod
	account    string
	config     config.Config
	// unknown is set if its settings could not be read, so it may manage any namespace or none.
	unknown bool
}

func (l *look) operators(ctx context.Context) *sight {
	s := &sight{leases: map[string]lease{}}
	places := l.question.Namespaces
	deploymentsErr := l.deployments(ctx, s, metav1.NamespaceAll)
	if deploymentsErr != nil {
		s.installs = nil
		for _, namespace := range places {
			// The note below covers a failure here too.
			_ = l.deployments(ctx, s, namespace)
		}
	}
	leasesErr := l.leases(ctx, s, metav1.NamespaceAll)
	if leasesErr != nil {
		for _, in := range s.installs {
			places = append(slices.Clone(places), in.config.LeaseNamespace)
		}
		for _, namespace := range slices.Compact(slices.Sorted(slices.Values(places))) {
			_ = l.leases(ctx, s, namespace)
		}
	}
	if err := cmp.Or(deploymentsErr, leasesErr); err != nil {
		l.skip("which operators run", err)
	} else {
		s.whole = true
	}
	for _, namespace := range slices.Sorted(maps.Keys(s.leases)) {
		if held := s.leases[namespace]; held.live {
			l.attribute(ctx, s, held)
		}
	}
	s.now = l.now()
	return s
}

// deployments reads them all, since Helm values can change every label of an operator.
func (l *look) deployments(ctx context.Context, s *sight, namespace string) error {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := l.client.AppsV1().Deployments(namespace).List(ctx, options)
		if err != nil {
			return err
		}
		for _, d := range page.Items {
			product, container := recognize(&d.Spec.Template.Spec)
			if container == nil {
				continue
			}
			in := &install{Operator: Operator{Product: product, Namespace: d.Namespace, Name: d.Name}, deployment: &d}
			l.configure(ctx, in, &d.Spec.Template.Spec, container)
			if pods, err := l.client.CoreV1().Pods(d.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)}); err != nil {
				l.skip("the Pods of "+in.String(), err)
			} else {
				in.pods = pods.Items
			}
			s.installs = append(s.installs, in)
		}
		options.Continue = page.Continue
		if page.Continue == "" {
			return nil
		}
	}
}
