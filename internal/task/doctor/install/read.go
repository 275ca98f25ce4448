package install

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

const (
	requestTimeout = 20 * time.Second
	pageSize       = 250
	// renewal is longer than either operator waits between two renewals of its Lease.
	renewal = 3 * time.Second
)

// reader fills one snapshot.
type reader struct {
	snapshot
	client kubernetes.Interface
	// clockOffset is by how much the API server's clock is ahead of ours, which may be a laptop's.
	clockOffset atomic.Int64
}

func newReader(server *rest.Config) (r *reader, err error) {
	r = &reader{snapshot: snapshot{leases: map[string]lease{}}}
	server = rest.CopyConfig(server)
	server.QPS, server.RateLimiter, server.Timeout = -1, nil, cmp.Or(server.Timeout, requestTimeout)
	server.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateRecorder{next, &r.clockOffset} })
	r.client, err = kubernetes.NewForConfig(server)
	return r, err
}

// dateRecorder learns the API server's time from the Date header of its replies.
type dateRecorder struct {
	next   http.RoundTripper
	offset *atomic.Int64
}

func (d dateRecorder) WrappedRoundTripper() http.RoundTripper { return d.next }

func (d dateRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := d.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(reply.Header.Get("Date")); err == nil {
			d.offset.Store(int64(time.Until(date)))
		}
	}
	return reply, err
}

func (r *reader) serverTime() time.Time { return time.Now().Add(time.Duration(r.clockOffset.Load())) }

// read finds the operators first, since they decide which CRDs and permissions matter.
func (r *reader) read(ctx context.Context, q Question) *snapshot {
	r.readOperators(ctx, q.Namespaces)
	concerned := r.concerned(q)
	r.readCRDs(ctx, q, concerned)
	for _, in := range concerned {
		r.readPermissions(ctx, q, in)
	}
	return &r.snapshot
}

// readOperators looks in every namespace or, if the user may not, in those given. The note on the
// first failure also covers any failure in one namespace.
func (r *reader) readOperators(ctx context.Context, namespaces []string) {
	deploymentsErr := r.readDeployments(ctx, metav1.NamespaceAll)
	if deploymentsErr != nil {
		r.instances = nil
		for _, namespace := range namespaces {
			_ = r.readDeployments(ctx, namespace)
		}
	}
	leasesErr := r.readLeases(ctx, metav1.NamespaceAll)
	if leasesErr != nil {
		places := sets.New(namespaces...)
		for _, in := range r.instances {
			places.Insert(in.config.LeaseNamespace)
		}
		for _, namespace := range sets.List(places) {
			_ = r.readLeases(ctx, namespace)
		}
	}
	r.complete = deploymentsErr == nil && leasesErr == nil
	r.skip("which operators run", cmp.Or(deploymentsErr, leasesErr))
	for _, namespace := range slices.Sorted(maps.Keys(r.leases)) {
		if held := r.leases[namespace]; held.live {
			r.attribute(held, r.lookupsIn(ctx, namespace))
		}
	}
	r.now = r.serverTime()
}

// readDeployments reads them all, since Helm values can change every label of an operator.
func (r *reader) readDeployments(ctx context.Context, namespace string) error {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := r.client.AppsV1().Deployments(namespace).List(ctx, options)
		if err != nil {
			return err
		}
		for _, d := range page.Items {
			if in := r.addDeployment(&d, r.lookupsIn(ctx, d.Namespace)); in != nil {
				r.readPods(ctx, in)
			}
		}
		if page.Continue == "" {
			return nil
		}
		options.Continue = page.Continue
	}
}

func (r *reader) readPods(ctx context.Context, in *instance) {
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(in.deployment.Spec.Selector)}
	pods, err := r.client.CoreV1().Pods(in.Namespace).List(ctx, options)
	r.skip("the Pods of "+in.String(), err)
	in.pods = pods.Items
}

func (r *reader) lookupsIn(ctx context.Context, namespace string) lookups {
	core := r.client.CoreV1()
	return lookups{
		pod: func(name string) (*corev1.Pod, error) {
			return core.Pods(namespace).Get(ctx, name, metav1.GetOptions{})
		},
		configMap: func(name string) (*corev1.ConfigMap, error) {
			return core.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		},
	}
}

func (r *reader) readLeases(ctx context.Context, namespace string) error {
	leases := r.client.CoordinationV1().Leases(namespace)
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + rbac.LeaseName}
	first, err := leases.List(ctx, options)
	if err != nil {
		return err
	}
	r.leasesRead = append(r.leasesRead, namespace)
	if doubtful := r.addLeases(first.Items, r.serverTime()); !doubtful {
		return nil
	}
	wait.Pause(ctx, renewal)
	second, err := leases.List(ctx, options)
	if err == nil {
		r.addRenewals(second.Items)
	}
	return err
}

// readCRDs finds the installed ones through discovery, which everyone may read.
func (r *reader) readCRDs(ctx context.Context, q Question, concerned []*instance) {
	var served metav1.APIResourceList
	if err := r.get(ctx, &served, "/apis/"+rayv1.GroupVersion.String()); err != nil && !apierrors.IsNotFound(err) {
		r.skip("the CRDs", err)
		return
	}
	r.crds = &installedCRDs{lacks: map[string][]string{}}
	for _, resource := range served.APIResources {
		r.crds.served = append(r.crds.served, resource.Name)
	}
	kinds := r.kindsNeeded(q, concerned)
	for _, kind := range kinds {
		if r.crds.has(kind) && r.needsOurCRDs(concerned) {
			r.skip("whether the CRDs are up to date", r.compareCRD(ctx, kind))
		}
	}
	if len(served.APIResources) == 0 && len(kinds) > 0 {
		var older metav1.APIResourceList
		err := r.get(ctx, &older, "/apis/"+rayv1.GroupVersion.Group+"/v1alpha1")
		r.crds.onlyAlpha = err == nil && len(older.APIResources) > 0
	}
}

func (r *reader) compareCRD(ctx context.Context, kind string) error {
	var live apiextensionsv1.CustomResourceDefinition
	err := r.get(ctx, &live, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+crdName(kind))
	if err == nil {
		r.crds.lacks[kind] = crdLacks(manifest.CRD(kind), &live)
	}
	return err
}

func (r *reader) get(ctx context.Context, into any, path string) error {
	result := r.client.Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	text, _ := result.Raw()
	return json.Unmarshal(text, into)
}
