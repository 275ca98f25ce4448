package autoscaler

import (
	"fmt"
	"runtime"
	"testing"

	"k8s.io/utils/clock"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// BenchmarkNativeMemory reports the heap and stacks that a settled cluster of 10 workers keeps alive.
// The stand-in's end of each connection is in this process too, so the figure is an upper bound.
func BenchmarkNativeMemory(b *testing.B) {
	const clusters, workers = 200, 10
	gcs, err := raytest.Listen("127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer gcs.Close()
	busyCluster := func() *inputRig {
		s := newInputRig(workers)
		s.view.GCS = gcs.Address()
		s.addNode("head", ray.NodeRunning, ray.Resources{"memory": 1 << 30}, nil)
		for i := range workers {
			s.addNode(s.addPod(fmt.Sprint("worker-", i)).Name, ray.NodeRunning, ray.Resources{"CPU": 2, "memory": 1 << 30}, nil)
		}
		return s
	}
	gcs.SetState(busyCluster().state)
	for b.Loop() {
		before := liveBytes()
		var loops []*native
		var views []View
		for range clusters {
			loop, view := (&Autoscalers{Heads: &raywatch.Dialer{}, Clock: clock.RealClock{}}).newNative(), busyCluster().view
			if health, _ := loop.Step(b.Context(), view); health.Reason != rayv1.ReasonAutoscaling {
				b.Fatalf("the autoscaler does not work: %v", health)
			}
			loops, views = append(loops, loop), append(views, view)
		}
		b.ReportMetric((liveBytes()-before)/clusters/1024, "KiB/cluster")
		runtime.KeepAlive(views)
		for _, loop := range loops {
			loop.Close()
		}
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapInuse + stats.StackInuse)
}
