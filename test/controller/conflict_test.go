package controller

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The objects have not changed, so no watch event follows the 409.
func TestConflictWithNoEditIsRetried(t *testing.T) {
	s := newScene(t)
	mend := s.refuseAsConflicts(http.MethodPatch)
	c, j, v := s.createCluster(), s.createJob(), s.createService(s.listenServe())
	cron := s.create(cronManifest, set("/spec/suspend", true))
	mend()
	c.waitReady()
	j.waitRunning()
	v.waitReady()
	cron.waitNotReady(rayv1.ReasonSuspended)
}

func TestConflictOverDeletingAPodIsRetried(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	mend := s.refuseAsConflicts(http.MethodDelete)
	c.edit(set(replicas, 1))
	mend()
	c.waitGroup("pool", 1)
}

// refuseAsConflicts answers 409 to a method. mend ends that, once the operator has met it and gone quiet.
func (s *scene) refuseAsConflicts(method string) (mend func()) {
	var met, mended atomic.Bool
	matches := func(r request) bool { return r.method == method && !mended.Load() }
	s.api.inject(1<<30, matches, func(send func() (*http.Response, error)) (*http.Response, error) {
		met.Store(true)
		return refuse(http.StatusConflict, metav1.StatusReasonConflict)(send)
	})
	return func() {
		s.eventually(func() error { return differ("a write was refused", met.Load(), true) })
		s.waitQuiet(time.Second)
		mended.Store(true)
	}
}
