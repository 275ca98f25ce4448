package controller

import (
	"testing"
	"time"
)

func TestCacheThatMissesAnObjectEndsNoWork(t *testing.T) {
	t.Parallel()
	for name, missed := range map[string]func(cluster) (resource, name string){
		"the job's head":    func(c cluster) (string, string) { return "pods", c.head().Name },
		"the job's cluster": func(c cluster) (string, string) { return "rayclusters", c.name },
		"a replica's host":  func(c cluster) (string, string) { return "pods", c.group("pool")[0].Name },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob(set("/spec/shutdownAfterJobFinishes", true), set("/spec/rayClusterSpec/workerGroupSpecs/0/numOfHosts", 2))
			c := j.cluster()
			pods := c.pods()
			s.stopOperator()
			s.api.hide(missed(c))
			s.startOperator()
			j.waitPolls()
			s.waitCaughtUp()
			s.waitQuiet(time.Second)
			j.waitRunning()
			c.keeps(pods)
		})
	}
}
