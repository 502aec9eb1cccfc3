package sagalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sagalog/sagalog/internal/runner"
)

// A Workflow is a body with a name and a recorded input, so that a worker can
// resume it after an approval or a restart.
type Workflow[In any] struct{ spec *runner.Workflow }

// NewWorkflow returns a workflow, for [Journal.Register]. Its input is recorded
// as JSON, and body gets what that keeps. The rules of [Journal.Run] apply.
func NewWorkflow[In any](name string, body func(context.Context, In) error) *Workflow[In] {
	return &Workflow[In]{&runner.Workflow{Name: name, Body: func(input []byte) (func(context.Context) error, error) {
		in, err := decodeJSON[In](input)
		return func(ctx context.Context) error { return body(ctx, in) }, err
	}}}
}

// NewWorkflowWithResult is [NewWorkflow] for a body that returns a result. That is
// recorded as JSON when the saga completes, and [Journal.Wait] reads it. A result that
// cannot be encoded is an error of the body.
func NewWorkflowWithResult[In, Out any](name string, body func(context.Context, In) (Out, error)) *Workflow[In] {
	return NewWorkflow(name, func(ctx context.Context, in In) error {
		out, err := body(ctx, in)
		if err != nil {
			return err
		}
		result, err := encodeJSON(out)
		if err != nil {
			return fmt.Errorf("the result of workflow %q cannot be recorded: %w", name, err)
		}
		runner.SetResult(ctx, result)
		return nil
	})
}

// Run runs the workflow here, like [Journal.Run], except that the end of ctx
// only suspends it. A worker takes over where it stops.
func (w *Workflow[In]) Run(ctx context.Context, j *Journal, sagaID string, in In, options ...RunOption) error {
	input, body, err := w.bind(in)
	if err != nil {
		return err
	}
	return abortError(sagaID, j.runner().Run(ctx, sagaID, w.spec.Name, input, runOptions(options), body))
}

// Start records the workflow for a worker to run. Starting it again with the
// same id and input does nothing. It refuses [WaitForApproval].
func (w *Workflow[In]) Start(ctx context.Context, j *Journal, sagaID string, in In, options ...RunOption) error {
	input, _, err := w.bind(in)
	if err != nil {
		return err
	}
	return j.runner().Start(ctx, sagaID, w.spec.Name, input, runOptions(options))
}

func (w *Workflow[In]) bind(in In) (input []byte, body func(context.Context) error, err error) {
	if w.spec.Name == "" {
		return nil, nil, errors.New("a workflow needs a name")
	}
	input, err = encodeJSON(in)
	if err == nil {
		body, err = w.spec.Body(input)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the input of workflow %q cannot be recorded: %w", w.spec.Name, err)
	}
	return input, body, nil
}

func (w *Workflow[In]) register(r *runner.Runner) error { return r.AddWorkflow(w.spec) }

// Wait waits until a saga has ended, in whatever process it runs, and also while it
// needs a person. For one that is aborted, it waits for the undos and returns an
// [*AbortError]. Unless result is nil, it is a pointer into which Wait decodes what a
// [NewWorkflowWithResult] returned. If ctx ends first, the error names the saga's status.
func (j *Journal) Wait(ctx context.Context, sagaID string, result any) error {
	r, err := j.runner().Wait(ctx, sagaID)
	switch {
	case err != nil || result == nil:
		return abortError(sagaID, err)
	case !r.HasResult:
		return fmt.Errorf("saga %q is completed, and has no result or one that was too large to record", sagaID)
	case r.RedactedInResult != nil:
		return fmt.Errorf("saga %q is completed, and its result was recorded without the secret %q", sagaID, r.RedactedInResult[0])
	}
	if err := json.Unmarshal(r.Result, result); err != nil {
		return fmt.Errorf("saga %q is completed, and its result cannot be decoded: %w", sagaID, err)
	}
	return nil
}
