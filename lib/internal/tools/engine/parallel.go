package engine

import (
	"runtime"
	"sync"
)

// mapParallel keeps the order. Filtering and printing thousands of objects is most of a large run.
func mapParallel[In, Out any](inputs []In, f func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	workers := min(runtime.GOMAXPROCS(0), len(inputs))
	var all sync.WaitGroup
	for first := range workers {
		all.Go(func() {
			for i := first; i < len(inputs); i += workers {
				outputs[i] = f(inputs[i])
			}
		})
	}
	all.Wait()
	return outputs
}
