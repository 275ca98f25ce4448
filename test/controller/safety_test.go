package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestSettledClustersCostNothing(t *testing.T) {
	s := newScene(t)
	s.readyCluster(append([]edit{recreate, withSidecar, slowRounds, set(head+"/serviceType", "LoadBalancer")}, everyChild...)...)
	s.createCluster(nameIs("demo-asleep"), set("/spec/suspend", true)).waitNotReady(rayv1.ReasonSuspended)
	s.createCluster(nameIs("demo-invalid"), set(head+"/rayStartParams/num-cpus", "x")).waitNotReady(rayv1.ReasonInvalidSpec)
	s.waitQuiet(12 * time.Second)

	s.stopOperator()
	s.api.forget()
	s.startOperator()
	s.waitCaughtUp()
	s.equal("writes after a restart", s.api.requests(isWrite, mentions("demo")).String(), "")
}

func TestStaleCacheCausesNoSurplus(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"pods", "rayclusters", "services"} {
		t.Run(resource, func(t *testing.T) {
			s := newScene(t)
			s.waitCaughtUp()
			var c cluster
			var resume func()
			if resource == "rayclusters" {
				s.kubelet.hold("pool", unready)
				c = s.createCluster(set(replicas, 5))
				c.head()
				resume = s.api.pauseWatch(resource)
			} else {
				resume = s.api.pauseWatch(resource)
				c = s.createCluster(set(replicas, 5))
			}
			c.waitGroup("pool", 5)
			s.kubelet.release("pool")
			c.prod()
			resume()
			c.waitReady()
			s.equal("Pods created", len(s.api.requests(creates("pods"), mentions("demo"), succeeded)), 6)
			s.equal("Pods deleted", s.api.requests(deletes("pods")).String(), "")
		})
	}
}

func TestStaleCacheCausesNoExtraDeletion(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(replicas, 6))
	resume := s.api.pauseWatch("pods")
	c.edit(set(replicas, 3))
	c.waitGroup("pool", 3)
	kept := c.pods()
	c.prod()
	resume()
	c.waitReady()
	c.keeps(kept)
}

// prod makes the operator look at the cluster a few more times.
func (c cluster) prod() {
	c.s.Helper()
	for i := range 3 {
		c.edit(annotate("prod", fmt.Sprint(i)), set(pool+"/maxReplicas", 100+i))
		c.s.service(c.name + "-head-svc").edit(annotate("prod", fmt.Sprint(i)))
		time.Sleep(300 * time.Millisecond)
	}
}

func TestLostRepliesCauseNoSurplus(t *testing.T) {
	t.Parallel()
	for _, hosts := range []int{1, 2} {
		t.Run(fmt.Sprint(hosts, " hosts"), func(t *testing.T) {
			s := newScene(t)
			s.waitCaughtUp()
			s.api.forget()
			resume := s.api.pauseWatch("pods")
			s.api.inject(3, creates("pods"), dropReply)
			s.api.inject(1, creates("services"), dropReply)
			c := s.createCluster(set(pool+"/numOfHosts", hosts))
			c.head()
			c.prod()
			resume()
			c.waitReady()
			s.equal("Pods created", len(s.api.requests(creates("pods"), succeeded)), 1+2*hosts)
			s.equal("Pods deleted", s.api.requests(deletes("pods")).String(), "")
		})
	}
}

// A request that timed out may be carried out after the next one.
func TestLateCreateMakesNoSecondHead(t *testing.T) {
	s := newScene(t)
	late := make(chan func() (*http.Response, error), 1)
	s.api.inject(1, creates("pods"), func(send func() (*http.Response, error)) (*http.Response, error) {
		late <- send
		return nil, errInjected
	})
	c := s.readyCluster(remove(groups))
	before := c.pods()
	reply, err := (<-late)()
	s.must(err)
	s.must(reply.Body.Close())
	s.equal("reply to the late request", reply.StatusCode, http.StatusConflict)
	c.keeps(before)
}

func TestRestartInMidCreationCausesNoSurplus(t *testing.T) {
	s := newScene(t)
	crashed := make(chan struct{})
	down, up := switchedOn()
	s.api.inject(4, creates("pods"), func(send func() (*http.Response, error)) (*http.Response, error) { return send() })
	s.api.inject(1, creates("pods"), func(send func() (*http.Response, error)) (*http.Response, error) {
		defer close(crashed)
		return dropReply(send)
	})
	s.api.inject(1<<30, func(r request) bool { return down() && creates("pods")(r) }, dropRequest)
	c := s.createCluster(set(replicas, 10))
	s.eventually(func() error {
		select {
		case <-crashed:
			return nil
		default:
			return errors.New("the fifth Pod has not been created")
		}
	})
	c.waitGroup("pool", 4)
	s.stopOperator()
	up()
	s.startOperator()
	c.waitReady()
	s.equal("Pods", len(c.pods()), 11)
	s.equal("Pods deleted", s.api.requests(deletes("pods")).String(), "")
}

func TestNoNewHeadUntilTheOldOneIsGone(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before, old := c.pods(), c.head()
	letGo := s.kubelet.linger(old)
	s.deletePod(old)
	c.waitNotReady(rayv1.ReasonTerminating, old.Name)
	s.waitCaughtUp()
	c.keeps(before)
	letGo()
	c.waitGroup(rayv1.HeadGroupName, 1, old)
	c.waitReady()
}

func TestDeletedClusterGetsNoNewChildren(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set("/metadata/finalizers", []string{finalizer}))
	c.delete()
	s.waitCaughtUp()
	s.api.forget()
	// The garbage collector would do this.
	s.must(s.client.DeleteAllOf(t.Context(), &corev1.Pod{}))
	s.service("demo-head-svc").delete()
	s.waitCaughtUp()
	s.equal("Pods created", s.api.requests(creates("pods"), mentions("demo")).String(), "")
	s.equal("Services created", s.api.requests(creates("services"), mentions("demo")).String(), "")
}

// switchedOn returns a switch that any goroutine may read.
func switchedOn() (isOn func() bool, turnOff func()) {
	ctx, cancel := context.WithCancel(context.Background())
	return func() bool { return ctx.Err() == nil }, cancel
}
