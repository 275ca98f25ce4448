package controller

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const newImage = "rayproject/ray:2.55.0"

var recreate = set("/spec/upgradeStrategy/type", "Recreate")

func TestEditsReachOnlyNewPodsByDefault(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before, worker := c.pods(), c.group("pool")[0]
	c.edit(set(headRay+"/image", newImage), set(poolRay+"/image", newImage))
	c.waitReady()
	c.keeps(before)

	s.deletePod(worker)
	images := map[string]int{}
	for _, pod := range c.waitGroup("pool", 2, worker) {
		images[pod.Spec.Containers[0].Image]++
	}
	s.equal("images", images, map[string]int{"rayproject/ray:2.54.0": 1, newImage: 1})
}

func TestRecreateReplacesEveryPodOnce(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(recreate)
	before := c.pods()
	c.edit(set(replicas, 3), set(label("team"), "vision"))
	c.waitReady()
	s.equal("Pods that outlived scaling", shared(c.pods(), before), 3)

	before = c.pods()
	s.api.forget()
	c.edit(set(headRay+"/image", newImage))
	c.waitReady()
	s.equal("Pods that outlived a new image", shared(c.pods(), before), 0)
	s.equal("Pods created", len(s.api.requests(creates("pods"), succeeded)), 4)
	s.equal("the head's image", c.head().Spec.Containers[0].Image, newImage)
}

func TestRecreateOutlastsARestart(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(recreate)
	before, slow := c.pods(), c.head()
	letGo := s.kubelet.linger(slow)
	c.edit(set(poolRay+"/image", newImage))
	s.waitTerminating(slow)
	s.stopOperator()
	letGo()
	s.startOperator()
	c.waitReady()
	s.equal("Pods of the old spec", shared(c.pods(), before), 0)
}

// Several messages tell the user to edit the cluster and then delete its head.
func TestHeadDeletedAfterAnEditGetsTheEdit(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change edit
		shows  func(head corev1.Pod) bool
	}{
		"spec":       {set(headRay+"/image", newImage), func(head corev1.Pod) bool { return head.Spec.Containers[0].Image == newImage }},
		"annotation": {withNative, func(head corev1.Pod) bool { return len(head.Spec.Containers) == 1 }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c := s.readyCluster(withSidecar, slowRounds)
			old := c.head()
			s.waitQuiet(time.Second)
			resume := s.api.pauseWatch("rayclusters")
			c.edit(tc.change)
			s.deletePod(old)
			s.waitQuiet(2 * time.Second)
			resume()
			s.equal("the new head has the edit", tc.shows(c.waitGroup(rayv1.HeadGroupName, 1, old)[0]), true)
		})
	}
}
