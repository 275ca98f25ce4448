package leader

import (
	"context"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// ownLease is the elector's client for the Lease of this install. It adds rayv1.AnnotationManages to each write.
type ownLease struct {
	coordinationclient.LeaseInterface
	events    coreclient.EventInterface
	namespace string
	identity  string
	managed   []string
	// loggedHolder is the last other holder that Get has logged.
	loggedHolder string
}

func (l *ownLease) String() string { return l.namespace + "/" + rbac.LeaseName }

// Leases implements coordinationclient.LeasesGetter.
func (l *ownLease) Leases(string) coordinationclient.LeaseInterface { return l }

func (l *ownLease) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	lease, err := l.LeaseInterface.Get(ctx, name, options)
	if err != nil {
		return nil, err
	}
	if holder := holderOf(lease); holder != "" && holder != l.identity && holder != l.loggedHolder {
		l.loggedHolder = holder
		log.Log.Info("standing by: another operator holds the Lease", "lease", l.String(), "holder", holder)
	}
	return lease, nil
}

func (l *ownLease) Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Create(ctx, l.annotated(lease), options)
}

func (l *ownLease) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Update(ctx, l.annotated(lease), options)
}

// annotated stores "<holder> <namespace>,<namespace>", with no namespace for all. It names the holder
// because KubeRay leaves the annotation in place when it takes the Lease over.
func (l *ownLease) annotated(lease *coordinationv1.Lease) *coordinationv1.Lease {
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, rayv1.AnnotationManages, l.identity+" "+strings.Join(l.managed, ","))
	return lease
}

// release lets the next replica take the Lease without waiting for it to run out.
func (l *ownLease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := l.LeaseInterface.Get(ctx, rbac.LeaseName, metav1.GetOptions{})
		if err != nil || holderOf(lease) != l.identity {
			return client.IgnoreNotFound(err)
		}
		lease.Spec.HolderIdentity = new("")
		lease.Spec.LeaseDurationSeconds = new(int32(1))
		delete(lease.Annotations, rayv1.AnnotationManages)
		_, err = l.LeaseInterface.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot release the Lease, so the next leader has to wait until it runs out")
	}
}

// recordEvent puts an event on the Lease, which need not exist. It uses the core API, as the chart's Role allows.
func (l *ownLease) recordEvent(ctx context.Context, eventType, reason, message string) {
	subject := corev1.ObjectReference{
		APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: "Lease", Namespace: l.namespace, Name: rbac.LeaseName,
	}
	// kubectl describe finds an object's events by its UID.
	if lease, err := l.LeaseInterface.Get(ctx, rbac.LeaseName, metav1.GetOptions{}); err == nil {
		subject.UID = lease.UID
	}
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: rbac.LeaseName + "."},
		InvolvedObject: subject,
		Source:         corev1.EventSource{Component: "raykeeper"},
		Type:           eventType, Reason: reason, Message: message,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if _, err := l.events.Create(ctx, event, metav1.CreateOptions{}); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "cannot record an event", "reason", reason)
	}
}
