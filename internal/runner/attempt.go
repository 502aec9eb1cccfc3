package runner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sagalog/sagalog/internal/backoff"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
)

const (
	doubtTries = 3 // of an idempotent call, before its saga is suspended
	maxBackoff = time.Minute
)

// attempt runs the tool once and records how that went. It returns true, after
// the pause, if another attempt is to follow.
func (c *call) attempt(ctx context.Context, a engine.Answer, tries int) (again bool, _ error) {
	t := c.Tool
	inner, release := c.sheltered(ctx)
	if c.replay != nil {
		// A recorded result stands for the whole call, so a replay would miss a call within it.
		inner = withoutSaga(inner)
	}
	step, failure := engine.Attempt(inner, a.IdempotencyKey, t.Timeout, c.Run)
	release()
	if step == saga.Doubt && t.ReadOnly {
		step = saga.Failed
	}
	o := saga.Outcome{Step: step}
	if step == saga.Done {
		result, faithful := c.Result()
		o.Result, o.Redacted = c.secrets.Hide(result)
		o.DigestOnly = !faithful
		c.shareSecrets()
	} else {
		o.Error = c.hide(failure.Error())
		o.Retry = a.Attempt.Number < t.Attempts && t.RetryIf != nil && t.RetryIf(failure)
	}

	recorded, counts, err := c.saga.End(ctx, a.Attempt, &o)
	switch step := recorded.Run.Step; {
	case err != nil:
		return false, c.inDoubt(a.Call, fmt.Errorf("it ran, and its outcome could not be recorded: %w", err))
	case recorded.Wanted && step == saga.Done:
		return false, c.endedLate(ctx, recorded)
	case counts && (step == saga.Done || step == saga.Failed):
		return false, failure
	case recorded.Over():
		return false, c.recorded(ctx, recorded)
	case step == saga.Doubt && (!t.Idempotent || tries >= max(doubtTries, t.Attempts)):
		return false, c.inDoubt(recorded, failure)
	}

	pause := backoff.Pause(tries, max(t.Backoff, 10*time.Millisecond), max(maxBackoff, t.Backoff))
	stopped := backoff.Sleep(ctx, pause/2+rand.N(pause/2+1))
	switch suspension := c.suspended(); {
	case stopped == nil && ctx.Err() == nil && suspension == nil:
		return true, nil
	case recorded.Run.Step != saga.Ready:
		return false, c.inDoubt(recorded, failure)
	case suspension != nil || errors.Is(context.Cause(ctx), ErrSuspended):
		return false, c.stopped(ctx, failure)
	}
	// The body is about to see this failure, so a replay must see it too.
	o.Retry = false
	if _, _, err := c.saga.End(ctx, a.Attempt, &o); err != nil {
		return false, c.suspend(err)
	}
	return false, failure
}

// endedLate deals with a call that succeeded after its undo was asked for. A
// body's calls are undone once it has returned; a loop's has nobody waiting.
func (c *call) endedLate(ctx context.Context, recorded saga.Call) error {
	err := fmt.Errorf("%w: call %d of %q succeeded after its undo was asked for", saga.ErrEnded, recorded.Seq, recorded.Tool)
	if c.replay == nil {
		_, undoing := c.saga.Undo(context.WithoutCancel(ctx), c.undoer(false))
		err = errors.Join(err, undoing)
	}
	return err
}

func withoutSaga(ctx context.Context) context.Context {
	return context.WithValue(ctx, executionInContext{}, (*Execution)(nil))
}

// sheltered returns a context that ends with ctx, unless that is because the
// saga is stopping. Cancelling a tool leaves its call in doubt, which neither a
// deploy nor a sibling's wait for approval should do.
func (x *Execution) sheltered(ctx context.Context) (_ context.Context, release func()) {
	if ctx.Done() == nil {
		return ctx, func() {}
	}
	inner, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if !x.spares(ctx) {
			cancel(context.Cause(ctx))
		}
	})
	release = func() { stop(); cancel(nil) }
	if deadline, ok := ctx.Deadline(); ok {
		timed, cancelTimed := context.WithDeadline(inner, deadline)
		return timed, func() { cancelTimed(); stop(); cancel(nil) }
	}
	return inner, release
}

// spares reports whether a tool should run on although ctx has ended.
func (x *Execution) spares(ctx context.Context) bool {
	x.mu.Lock()
	returned := x.returned
	x.mu.Unlock()
	// A deadline reaches the tool by itself, and as a deadline.
	return errors.Is(ctx.Err(), context.DeadlineExceeded) || errors.Is(context.Cause(ctx), ErrSuspended) ||
		x.outer.Err() == nil && x.replay != nil && (returned || x.suspended() != nil || x.aborted())
}
