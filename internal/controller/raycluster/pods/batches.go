package pods

import (
	"cmp"
	"iter"
	"sync"
	"time"
)

// widestBatch bounds the requests that one cluster has in flight, by the time that its fastest batch took. An API server
// that answers at once is kept busy by four, and more would only make the cluster's neighbours wait. One that is far
// away, or has slow webhooks, needs more.
func widestBatch(fastest time.Duration) int {
	const least, most, timePerRequest = 4, 16, 4 * time.Millisecond
	return int(min(max(fastest/timePerRequest, least), most))
}

// inBatches calls do for each item in parallel, in batches of 1, 2, 4 and so on, and stops after a
// batch with an error. A refusal that would hit every item thus costs one request. No item is taken
// before its batch is due.
func inBatches[T any](items iter.Seq[T], do func(T) error) (done []T, failure error) {
	var batch []T
	fastest := time.Hour
	run := func() {
		start := time.Now()
		errs := make([]error, len(batch))
		var group sync.WaitGroup
		for i, item := range batch {
			group.Go(func() { errs[i] = do(item) })
		}
		group.Wait()
		fastest = min(fastest, time.Since(start))
		for i, err := range errs {
			if err == nil {
				done = append(done, batch[i])
			}
		}
		batch, failure = nil, cmp.Or(errs...)
	}
	size := 1
	for item := range items {
		batch = append(batch, item)
		if len(batch) < size {
			continue
		}
		run()
		if failure != nil {
			return done, failure
		}
		size = min(2*size, widestBatch(fastest))
	}
	run()
	return done, failure
}
