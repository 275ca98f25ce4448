package pods

import (
	"cmp"
	"iter"
	"sync"
)

// widestBatch bounds the requests that one cluster has in flight. A wider one makes its neighbours wait.
const widestBatch = 16

// inBatches calls do for each item in parallel, in batches of 1, 2, 4 and so on, and stops after a
// batch with an error. A refusal that would hit every item thus costs one request. No item is taken
// before its batch is due.
func inBatches[T any](items iter.Seq[T], do func(T) error) (done []T, failure error) {
	var batch []T
	run := func() {
		errs := make([]error, len(batch))
		var group sync.WaitGroup
		for i, item := range batch {
			group.Go(func() { errs[i] = do(item) })
		}
		group.Wait()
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
		size = min(2*size, widestBatch)
	}
	run()
	return done, failure
}
