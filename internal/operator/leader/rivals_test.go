package leader

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// heldLease is a raykeeper's Lease of 15 s in the namespace "there", renewed just now.
func heldLease(manages string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "there", Name: rbac.LeaseName, ResourceVersion: "1",
			Annotations: map[string]string{rayv1.AnnotationManages: "pod_1 " + manages},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("pod_1"), LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NowMicro()),
		},
	}
}

func TestWhichLeaseIsARivals(t *testing.T) {
	const shared = "manages namespace ours too"
	longAgo := func(lease *coordinationv1.Lease) { lease.Spec.RenewTime.Time = time.Now().Add(-time.Hour) }
	for name, tc := range map[string]struct {
		manages string
		edit    func(*coordinationv1.Lease)
		// later is the time from the watch's last event to the decision.
		later time.Duration
		// renewed and watchBroken both write a second version, which the watch sees or misses.
		renewed, watchBroken, serverDown bool
		want                             string
	}{
		"all namespaces":    {want: "manages all namespaces"},
		"one of ours":       {manages: "x,ours", want: shared},
		"other namespaces":  {manages: "x"},
		"released":          {edit: func(l *coordinationv1.Lease) { l.Spec.HolderIdentity = new("") }},
		"ignored namespace": {edit: func(l *coordinationv1.Lease) { l.Namespace = "ignored" }},
		"annotation of an earlier holder": {
			manages: "x", edit: func(l *coordinationv1.Lease) { l.Spec.HolderIdentity = new("kuberay_1") },
			want: "may manage our namespaces (there is no Pod kuberay to read its arguments from)",
		},
		"abandoned":               {edit: longAgo},
		"renewed by a slow clock": {manages: "ours", edit: longAgo, renewed: true, want: shared},
		"about to expire":         {manages: "ours", later: 14 * time.Second, want: shared},
		"expired":                 {manages: "ours", later: 15 * time.Second},
		"renewal missed":          {manages: "ours", later: time.Minute, watchBroken: true, want: shared},
		"expiry unconfirmed":      {manages: "ours", later: time.Minute, serverDown: true, want: shared},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lease := heldLease(tc.manages)
				if tc.edit != nil {
					tc.edit(lease)
				}
				live := lease.DeepCopy()
				if tc.renewed || tc.watchBroken {
					live.ResourceVersion = "2"
				}
				client := fake.NewClientset(live)
				client.PrependReactor("list", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
					return tc.serverDown, nil, errors.New("connection refused")
				})
				finder := rivalFinder{
					client: client, leases: newLeaseWatch(client), managed: []string{"ours"}, ignored: []string{"ignored"},
				}
				finder.leases.store(lease)
				if tc.renewed {
					finder.leases.store(live)
				}
				time.Sleep(tc.later)

				var got string
				if rivals, _ := finder.find(t.Context()); len(rivals) > 0 {
					got = rivals[0].overlap
				}
				if got != tc.want {
					t.Errorf("got %q, want %q", got, tc.want)
				}
			})
		})
	}
}
