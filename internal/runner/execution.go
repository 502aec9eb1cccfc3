package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/redact"
	"github.com/sagalog/sagalog/internal/saga"
)

// Options change how a saga is run.
type Options struct {
	Wait     time.Duration // for an approval, within the call
	FailFast bool
}

// An Execution is one run of a body, or one handle on a loop.
type Execution struct {
	runner *Runner
	saga   *engine.Saga
	mode   saga.Mode
	wait   time.Duration
	outer  context.Context // the one that the body was started with
	replay *replay         // nil for a loop

	mu         sync.Mutex
	suspension error // once set, a body makes no new call
	returned   bool
	inFlight   sync.WaitGroup
	byCall     map[int64]*Tool // the tools that have been used here, for their undos
	byName     map[string]*Tool
	messages   *redact.Call // knows each secret that has passed here
}

type executionInContext struct{}

// A Failure is the end of a saga that was aborted.
type Failure struct {
	Cause  error
	Report saga.Report
}

func (f *Failure) Error() string { return f.Cause.Error() }

func (r *Runner) newExecution(s *engine.Saga, wait time.Duration) *Execution {
	x := &Execution{
		runner: r, saga: s, wait: wait, outer: context.Background(),
		byCall: map[int64]*Tool{}, byName: map[string]*Tool{}, messages: r.engine.Secrets.ForCall(),
	}
	s.View(func(st *saga.State) {
		if x.mode = st.Start.Mode; x.mode.Replays() {
			x.replay = newReplay(st)
		}
	})
	return x
}

// Context returns ctx with the saga in it.
func (x *Execution) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, executionInContext{}, x)
}

// suspend returns the error for a reason to stop for now. A body cannot swallow it.
func (x *Execution) suspend(reason error) error {
	err := reason
	if !errors.Is(reason, ErrSuspended) {
		err = fmt.Errorf("saga %q is %w: %w", x.saga.ID, ErrSuspended, reason)
	}
	if x.replay != nil {
		x.mu.Lock()
		if x.suspension == nil {
			x.suspension = err
			close(x.replay.halted)
		}
		x.mu.Unlock()
	}
	return err
}

// suspended returns why the body must stop, if it must.
func (x *Execution) suspended() error {
	if cause := context.Cause(x.outer); cause != nil && (x.mode == saga.Workflow || errors.Is(cause, ErrSuspended)) {
		return x.suspend(cause)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.suspension
}

func (x *Execution) aborted() (aborted bool) {
	x.saga.View(func(st *saga.State) { aborted = st.Aborted })
	return aborted
}

// hide returns a message without the secrets of this execution.
func (x *Execution) hide(message string) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.messages.Text(message)
}

// Run starts or resumes a function or, with a name and an input, a workflow.
func (r *Runner) Run(ctx context.Context, id, workflow string, input []byte, o Options, body func(context.Context) error) error {
	defer r.engine.Hold(ctx, id)()
	s, created, err := r.begin(ctx, id, workflow, input, o)
	if err != nil {
		return err
	}
	if !created {
		if workflow != "" {
			r.engine.Take(ctx, id) // a worker that has it already is stopped by the fence, or stops this run
		}
		if err := s.Expire(ctx); err != nil {
			return fmt.Errorf("saga %q is %w: %w", id, ErrSuspended, err)
		}
	}
	return r.newExecution(s, o.Wait).drive(ctx, body)
}

// Start records a workflow for a worker to run.
func (r *Runner) Start(ctx context.Context, id, workflow string, input []byte, o Options) error {
	_, _, err := r.begin(ctx, id, workflow, input, o)
	return err
}

func (r *Runner) begin(ctx context.Context, id, workflow string, input []byte, o Options) (*engine.Saga, bool, error) {
	if r.engine.SetUp != nil {
		return nil, false, r.engine.SetUp
	}
	start := saga.Start{Mode: saga.Function, FailFast: o.FailFast}
	if workflow != "" {
		start.Mode, start.Workflow = saga.Workflow, workflow
		if _, names := r.engine.Secrets.ForCall().Hide(input); names != nil {
			return nil, false, fmt.Errorf("the input of workflow %q holds the secret %q, without which no worker could resume it; let the body look the secret up",
				workflow, names[0])
		}
	}
	return r.engine.Begin(ctx, id, start, input)
}

// drive runs the body, and then completes, suspends or undoes the saga.
func (x *Execution) drive(ctx context.Context, body func(context.Context) error) error {
	x.outer = ctx
	var completed, cutBack bool
	x.saga.View(func(st *saga.State) {
		completed = st.Completed
		for c := range st.Calls() {
			cutBack = cutBack || c.Wanted
		}
	})
	switch {
	case x.aborted():
		if x.lacksTools() {
			x.learnTools(ctx, body)
		}
		return x.finishUndo(ctx, nil)
	case cutBack:
		return fmt.Errorf("%w: part of saga %q has been undone, so its results no longer hold", saga.ErrEnded, x.saga.ID)
	}

	err := x.runBody(ctx, body)
	own := context.WithoutCancel(ctx)
	switch suspension := x.suspended(); {
	case x.aborted():
		return x.finishUndo(ctx, err)
	case suspension != nil:
		return suspension
	case errors.Is(err, ErrSuspended), err != nil && completed:
		return err
	case err != nil:
		return x.fail(ctx, err)
	case x.replay.missing() != nil:
		return x.suspend(x.replay.missing())
	}
	if err = x.saga.Commit(own); x.aborted() {
		return x.finishUndo(ctx, nil)
	} else if err != nil {
		return x.suspend(err)
	}
	return nil
}

// fail aborts the saga for a body's error, unless another process has gone on
// with it: what this run saw is then out of date.
func (x *Execution) fail(ctx context.Context, cause error) error {
	request := saga.UndoRequest{Reason: x.hide(cause.Error())}
	if err := x.saga.RequestUndoIf(context.WithoutCancel(ctx), request, x.replay.allowAbort); err != nil && !x.aborted() {
		return x.suspend(errors.Join(err, cause))
	}
	return x.finishUndo(ctx, cause)
}

// runBody returns once the body and every call that it began have.
func (x *Execution) runBody(ctx context.Context, body func(context.Context) error) (err error) {
	parent := ctx
	if x.mode == saga.Workflow {
		parent = context.WithoutCancel(ctx)
	}
	inner, cancel := context.WithCancelCause(x.Context(parent))
	if x.mode == saga.Workflow {
		defer context.AfterFunc(ctx, func() { cancel(x.suspended()) })()
	}
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
			x.runner.engine.Log.ErrorContext(ctx, "a body panicked", "saga", x.saga.ID, "error", x.hide(err.Error()), "stack", string(debug.Stack()))
		}
		x.mu.Lock()
		x.returned = true
		x.mu.Unlock()
		cancel(nil)
		x.inFlight.Wait()
	}()
	return body(inner)
}

// BeginLoop begins an agent loop, or returns a new handle on it.
func (r *Runner) BeginLoop(ctx context.Context, id string, o Options) (*Execution, error) {
	if r.engine.SetUp != nil {
		return nil, r.engine.SetUp
	}
	s, _, err := r.engine.Begin(ctx, id, saga.Start{Mode: saga.Loop, FailFast: o.FailFast}, nil)
	if err != nil {
		return nil, err
	}
	return r.newExecution(s, o.Wait), nil
}

// Commit completes a loop. If it has been aborted, Commit finishes the undo.
func (x *Execution) Commit(ctx context.Context) error {
	err := x.saga.Expire(ctx)
	if err == nil {
		err = x.saga.Commit(ctx)
	}
	if x.aborted() {
		return x.finishUndo(ctx, nil)
	} else if !errors.Is(err, saga.ErrUnfinished) {
		return err
	}
	reason := ErrWaiting
	x.saga.View(func(st *saga.State) {
		if st.Stage() != saga.StageWaiting {
			reason = engine.ErrInDoubt
		}
	})
	return x.suspend(fmt.Errorf("%w: %w", reason, err))
}

// Abort undoes a loop, even if ctx has ended. It leaves a completed one alone,
// so that it can be deferred.
func (x *Execution) Abort(ctx context.Context, reason string) (saga.Report, error) {
	ctx = context.WithoutCancel(ctx)
	if err := x.saga.RequestUndoIf(ctx, saga.UndoRequest{Reason: x.hide(reason)}, notCompleted); err != nil {
		return saga.Report{}, err
	}
	return x.saga.Undo(ctx, x.undoer(true))
}

func notCompleted(st *saga.State) error {
	if st.Completed && !st.Aborted {
		return fmt.Errorf("%w: it was completed", saga.ErrEnded)
	}
	return nil
}
