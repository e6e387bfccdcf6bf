// Package jq gives the results of shell-operator's jq filters. That operator's own code cannot be stopped,
// and compiles the filter of each patch anew.
package jq

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/itchyny/gojq"

	"github.com/hookset/hookset/lib/internal/core/numbers"
)

// A Filter is compiled once, and is safe for concurrent use.
type Filter struct {
	code       *gojq.Code
	compileErr error
	// fields are those of an object that the filter can read or change.
	fields *fieldTree
	// givesObject is set if a result can be the object itself, changed or not.
	givesObject bool
	// literals are the values of the code's variables, as JSON.
	literals []string
}

// Compile keeps its error for a run, because a patch with a broken filter fails only when it meets an object.
func Compile(text string) Filter { return compile(text, nil) }

func compile(text string, variables []string) Filter {
	query, err := gojq.Parse(text)
	if err != nil {
		return Filter{compileErr: err, fields: &fieldTree{}}
	}
	code, err := gojq.Compile(query, gojq.WithVariables(variables))
	fields := &fieldTree{}
	return Filter{code: code, compileErr: err, fields: fields, givesObject: fields.follow(query)}
}

// run returns nil for no result, and a list for several. gojq writes to the object, so it must be a copy.
func (f Filter) run(ctx context.Context, object any) (_ any, err error) {
	if f.compileErr != nil {
		return nil, f.compileErr
	}
	defer func() {
		if recover() != nil {
			err = errors.New("jq has panicked") // its value can quote the object
		}
	}()
	var results []any
	outputs := f.code.RunWithContext(ctx, object, decodeLiterals(f.literals)...)
	for {
		result, more := outputs.Next()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		err, failed := result.(error)
		if !more || isPlainHalt(err) {
			break
		}
		if failed {
			return nil, err
		}
		results = append(results, result)
	}
	switch len(results) {
	case 0:
		return nil, nil
	case 1:
		return results[0], nil
	}
	return results, nil
}

// Apply runs the filter within limits of time and memory, past which its error is ErrStopped. It leaves the object alone, and returns JSON.
func (f Filter) Apply(ctx context.Context, timeout time.Duration, object map[string]any) ([]byte, error) {
	ctx, release := withLimits(ctx, timeout)
	defer release()
	result, err := f.run(ctx, numbers.Copy(object))
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

func isPlainHalt(err error) bool {
	halt, halted := errors.AsType[*gojq.HaltError](err)
	return halted && halt.Value() == nil
}
