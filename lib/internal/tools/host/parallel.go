package host

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// Map uses all cores, and keeps the order.
func Map[In, Out any](inputs []In, f func(In) Out) []Out {
	outputs, _ := MapOrFail(inputs, func(in In) (Out, error) { return f(in), nil })
	return outputs
}

// MapOrFail starts on no further input after an error, and returns the error of the earliest input.
func MapOrFail[In, Out any](inputs []In, f func(In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	errs := make([]error, len(inputs))
	var taken atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(inputs)) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(taken.Add(1)) - 1
				if i >= len(inputs) {
					return
				}
				outputs[i], errs[i] = f(inputs[i])
				if errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return outputs, cmp.Or(errs...)
}
