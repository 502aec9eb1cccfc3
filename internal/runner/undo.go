package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/redact"
	"github.com/sagalog/sagalog/internal/saga"
)

// toolFor returns the tool that made c here, else one of its name.
func (x *Execution) toolFor(c saga.Call) *Tool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return cmp.Or(x.byCall[c.Seq], x.runner.tool(c.Tool), x.byName[c.Tool])
}

func (x *Execution) pendingUndos() (calls []saga.Call) {
	x.saga.View(func(st *saga.State) {
		for c := range st.Undos() {
			calls = append(calls, c)
		}
	})
	return calls
}

func (x *Execution) lacksTools() bool {
	for _, c := range x.pendingUndos() {
		if x.toolFor(c) == nil {
			return true
		}
	}
	return false
}

// learnTools replays the body of a saga that has ended. It can have no effect
// any more, and shows which tools it uses.
func (x *Execution) learnTools(ctx context.Context, body func(context.Context) error) {
	_ = x.runBody(ctx, body)
}

// undoer has the undos of this process. A tool that it lacks is recorded as a
// failure if last is set, and else left to a process that may have it.
func (x *Execution) undoer(last bool) engine.Undoer {
	return engine.Undoer{Prepare: func(c saga.Call, r engine.Recorded) engine.Undo {
		t := x.toolFor(c)
		switch {
		case t == nil:
			return engine.Undo{Elsewhere: !last, Obstacle: fmt.Sprintf("no tool is registered as %q, or as formerly so named", c.Tool)}
		case t.Undo == nil:
			return engine.Undo{Obstacle: fmt.Sprintf("tool %q no longer has an undo", t.Name)}
		case r.Redacted != nil && !t.UndoWithGaps:
			return engine.Undo{Obstacle: fmt.Sprintf("the call was recorded without the secret %q, and the tool does not declare UndoWithGaps", r.Redacted[0])}
		case !r.HasResult && !t.NoResult && !t.UndoWithGaps:
			return engine.Undo{Obstacle: "the result of the call is not recorded, and the tool does not declare UndoWithGaps"}
		case r.Redacted != nil:
			r.Input, r.Result = redact.Blank(r.Input), redact.Blank(r.Result)
		}
		if !r.HasResult {
			r.Result = nil
		}
		run, err := t.Undo(r.Input, r.Result)
		if err != nil {
			return engine.Undo{Obstacle: "the recorded call does not fit the tool's types: " + err.Error()}
		}
		return engine.Undo{Idempotent: t.IdempotentUndo, Timeout: t.Timeout, Hide: x.hide, Run: func(ctx context.Context) error {
			return run(withoutSaga(ctx))
		}}
	}}
}

// finishUndo undoes an aborted saga and returns its Failure. Only the shutdown
// of a workflow's process interrupts that: a worker goes on with it.
func (x *Execution) finishUndo(ctx context.Context, cause error) error {
	if x.mode != saga.Workflow {
		ctx = context.WithoutCancel(ctx)
	}
	report, err := x.saga.Undo(ctx, x.undoer(true))
	recorded := x.abortCause()
	switch {
	case cause == nil || errors.Is(cause, ErrSuspended) || errors.Is(cause, saga.ErrEnded):
		cause = recorded
	case errors.Is(recorded, ErrRejected) && !errors.Is(cause, ErrRejected):
		cause = errors.Join(recorded, cause)
	}
	if err != nil {
		cause = fmt.Errorf("%w; the undo stopped: %w", cause, err)
	}
	return &Failure{cause, report}
}

// abortCause returns what the entries say aborted the saga.
func (x *Execution) abortCause() (err error) {
	x.saga.View(func(st *saga.State) {
		c, byCall := st.Call(st.Cause.Call)
		switch {
		case c.Run.Step == saga.Rejected || c.Run.Step == saga.Expired:
			err = rejection(c)
		case byCall:
			err = fmt.Errorf("call %d of %q %s: %w", c.Seq, c.Tool, c.Run.Step, recordedError(st.Cause.Reason))
		case st.Cause.By != "":
			err = fmt.Errorf("%q asked for the undo: %s", st.Cause.By, cmp.Or(st.Cause.Reason, "no reason was given"))
		default:
			err = recordedError(cmp.Or(st.Cause.Reason, "no reason was given"))
		}
	})
	return err
}

func (x *Execution) abortedError() error {
	return fmt.Errorf("%w: %q was aborted: %w", saga.ErrEnded, x.saga.ID, x.abortCause())
}

// Undo asks for a saga to be undone, and does it as far as the tools are here.
func (r *Runner) Undo(ctx context.Context, id string, request saga.UndoRequest) (saga.Report, error) {
	defer r.engine.Hold(ctx, id)()
	s, err := r.engine.Load(ctx, id)
	if err != nil {
		return saga.Report{}, err
	}
	if err := s.RequestUndo(ctx, request); err != nil {
		return saga.Report{}, err
	}
	x := r.newExecution(s, 0)
	if !x.ownsUndos() {
		return s.Report(), nil
	}
	return s.Undo(context.WithoutCancel(ctx), x.undoer(false))
}

// ownsUndos is false for a saga whose tools are not those of a Go program,
// whatever their names.
func (x *Execution) ownsUndos() bool { return x.mode != saga.Remote && x.mode != saga.Proxy }
