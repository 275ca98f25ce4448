package live

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// maxPoints bounds each series of a cluster. The oldest points go first.
const maxPoints = 240

// Point is two amounts, which hold until the next point.
type Point struct {
	// Unix is the time in seconds, which takes a third of the room of a time.Time.
	Unix        int64
	Have, Asked float32
}

// Trend is what the index has seen of a cluster since it started.
type Trend struct {
	// Workers has the workers that are ready, and those that are wanted.
	Workers []Point
	// CPUs has those that work has reserved, and those together with what waits. Ray is asked only while somebody looks,
	// so a point holds for no longer than until the next look was due.
	CPUs []Point
}

func appended(points []Point, p Point) []Point {
	if n := len(points); n > 0 && points[n-1].Unix == p.Unix {
		points = points[:n-1]
	}
	if len(points) == maxPoints {
		points = slices.Delete(points, 0, 1)
	}
	return append(points, p)
}

// noteTrend follows the change of one row, either side of which may be nil. The caller holds the lock.
func (x *Index) noteTrend(before, after *Row) {
	if before != nil && (after == nil || after.UID != before.UID) {
		delete(x.trends, before.UID)
	}
	if after == nil || after.Kind != KindCluster {
		return
	}
	if x.trends[after.UID] == nil {
		x.trends[after.UID] = &Trend{}
	}
	trend, now := x.trends[after.UID], Point{time.Now().Unix(), float32(after.Ready), float32(after.Wanted)}
	if n := len(trend.Workers); n == 0 || trend.Workers[n-1].Have != now.Have || trend.Workers[n-1].Asked != now.Asked {
		trend.Workers = appended(trend.Workers, now)
	}
}

// NoteCPUs adds what Ray has just said of a cluster.
func (x *Index) NoteCPUs(cluster types.UID, reserved, waiting float64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if trend := x.trends[cluster]; trend != nil {
		trend.CPUs = appended(trend.CPUs, Point{time.Now().Unix(), float32(reserved), float32(reserved + waiting)})
	}
}

// Trend returns a copy of a cluster's.
func (x *Index) Trend(cluster types.UID) Trend {
	x.mu.Lock()
	defer x.mu.Unlock()
	if trend := x.trends[cluster]; trend != nil {
		return Trend{slices.Clone(trend.Workers), slices.Clone(trend.CPUs)}
	}
	return Trend{}
}
