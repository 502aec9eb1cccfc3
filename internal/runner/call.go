package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/redact"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store/commit"
)

// An Invocation is one call of a tool, with its input bound.
type Invocation struct {
	Tool     *Tool
	Key      string
	Input    []byte
	Approval time.Duration
	Check    func(context.Context) error
	// Run keeps its typed result to itself, and Result encodes it afterwards. If
	// that cannot be done faithfully, Result returns a stand-in and false.
	Run    func(context.Context) error
	Result func() (_ []byte, faithful bool)
	// Replay takes a recorded result in place of Run's.
	Replay func(result []byte) error
}

// A call is an Invocation on its way through an execution.
type call struct {
	*Execution
	*Invocation
	request saga.Request
	secrets *redact.Call
	refusal error
}

// Call makes a call in the saga of ctx, or returns its recorded outcome.
func Call(ctx context.Context, inv *Invocation) error {
	x, _ := ctx.Value(executionInContext{}).(*Execution)
	if x == nil {
		return fmt.Errorf("%w: %q needs the context that Run or Begin gives; an undo has none, and neither has a tool that a function or workflow calls",
			ErrNoSaga, inv.Tool.Name)
	}
	t := inv.Tool
	if err := t.Validate(); err != nil {
		return err
	} else if !x.enter(t) {
		return fmt.Errorf("%w: %q was called after the body of saga %q had returned", ErrNoSaga, t.Name, x.saga.ID)
	}
	defer x.inFlight.Done()

	c := &call{Execution: x, Invocation: inv, secrets: x.runner.engine.Secrets.ForCall()}
	c.request = saga.Request{Key: inv.Key, Tool: t.Name, Idempotent: t.Idempotent, Timeout: t.Timeout, Approval: inv.Approval}
	c.request.Input, c.request.Redacted, c.request.HMAC = c.secrets.Input(inv.Input)
	c.shareSecrets()
	if t.ReadOnly {
		c.request.Effect = saga.ReadOnly
	} else if t.Undo != nil {
		c.request.Effect = saga.Undoable
	}
	if x.replay != nil {
		recorded, err := x.replay.claim(t, &c.request)
		if err != nil {
			return x.suspend(err)
		}
		if x.remember(recorded.Seq, t); recorded.Over() {
			return c.recorded(ctx, recorded)
		}
		c.request.Call = recorded.Seq
		if recorded.Run.Step == saga.Approved {
			// An approval must not go stale because a sibling call still waits for its own.
			var release func()
			ctx, release = x.sheltered(ctx)
			defer release()
		}
		if err := c.admit(ctx, recorded); err != nil {
			return err
		}
	}
	return c.make(ctx)
}

func (x *Execution) enter(t *Tool) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.returned {
		x.inFlight.Add(1)
		x.byName[t.Name] = t
	}
	return !x.returned
}

func (x *Execution) remember(seq int64, t *Tool) {
	if seq != 0 && t.Undo != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.byCall[seq] = t
	}
}

func (c *call) shareSecrets() {
	if c.runner.engine.Secrets != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.messages.Adopt(c.secrets)
	}
}

// admit holds back a call of a body that could have an effect, until the body
// has shown that it is still the one that was recorded.
func (c *call) admit(ctx context.Context, recorded saga.Call) error {
	if c.aborted() {
		return c.abortedError()
	}
	err := c.replay.catchUp(ctx, recorded.Seq)
	switch suspension := c.suspended(); {
	case err == nil && recorded.Run.Step == saga.Approved && errors.Is(suspension, ErrWaiting):
		return nil
	case suspension != nil:
		return suspension
	case errors.Is(err, ErrDiverged):
		return c.suspend(err)
	case err != nil:
		return c.stopped(ctx, err)
	}
	return nil
}

// make takes a call to its end, through approval, checks and attempts.
func (c *call) make(ctx context.Context) error {
	checked, waited := c.Check == nil, false
	if !checked && c.isNew() {
		if checked = true; !c.check(ctx) {
			return c.stopped(ctx, context.Cause(ctx))
		}
	}
	for tries := 1; ; {
		c.request.Peek = !checked
		a, err := c.open(ctx)
		if err != nil {
			return c.stopped(ctx, err)
		}
		c.request.Call = a.Call.Seq
		switch a.Verdict {
		case saga.Clear:
			// What held when approval was asked for may not hold a day later. After an
			// attempt, a check could trip over that attempt's own effect.
			if checked = true; a.Call.Run.Count == 0 && !c.check(ctx) {
				return c.stopped(ctx, context.Cause(ctx))
			}
		case saga.Wait:
			waiting := fmt.Errorf("%w: call %d of %q", ErrWaiting, a.Call.Seq, a.Call.Tool)
			if waited || c.wait <= 0 {
				return c.suspend(waiting)
			}
			if err := c.saga.AwaitDecision(ctx, a.Call.Seq, c.wait); c.outer.Err() != nil {
				return c.suspend(waiting)
			} else if err != nil {
				return c.stopped(ctx, err)
			}
			checked, waited = c.Check == nil, true
		case saga.Busy:
			return c.suspend(fmt.Errorf("%w, or was: call %d of %q has until %s to end",
				errLostRace, a.Call.Seq, a.Call.Tool, a.Call.Run.Deadline.Format(time.RFC3339)))
		case saga.Unsure:
			return c.inDoubt(a.Call, errors.New(a.Call.Run.Error))
		case saga.Over:
			return c.recorded(ctx, a.Call)
		case saga.Go:
			c.remember(a.Call.Seq, c.Tool)
			if again, err := c.attempt(ctx, a, tries); !again {
				return err
			}
			tries++
		}
	}
}

func (c *call) open(ctx context.Context) (engine.Answer, error) {
	if c.replay == nil {
		return c.saga.Open(ctx, &c.request)
	}
	return c.saga.OpenIf(ctx, &c.request, c.replay)
}

func (c *call) isNew() (isNew bool) {
	c.saga.View(func(st *saga.State) {
		_, seq, _, err := st.Open(c.runner.engine.Now(), &c.request)
		isNew = err == nil && seq > st.Seq
	})
	return isNew
}

// check returns false if ctx ended before the check had an answer.
func (c *call) check(ctx context.Context) bool {
	if c.refusal = c.Check(withoutSaga(ctx)); c.refusal != nil {
		c.request.Refusal = c.hide(c.refusal.Error())
		if c.request.Refusal == "" {
			c.request.Refusal = "the check gave no reason"
		}
	}
	return c.refusal == nil || ctx.Err() == nil
}

// stopped turns what kept a call from being recorded into its error. Only what
// the same call would meet again is the body's to handle.
func (c *call) stopped(ctx context.Context, err error) error {
	switch suspension := c.suspended(); {
	case c.aborted():
		return c.abortedError()
	case suspension != nil:
		return suspension
	case errors.Is(context.Cause(ctx), ErrSuspended):
		return c.suspend(context.Cause(ctx))
	case c.replay != nil && (errors.Is(err, saga.ErrEnded) || errors.Is(err, saga.ErrKeyReused)):
		return c.suspend(fmt.Errorf("%w: a new call of %q: %v", ErrDiverged, c.Tool.Name, err)) //nolint:errorlint // it is no ErrEnded to the caller
	case errors.Is(err, saga.ErrEnded), errors.Is(err, saga.ErrKeyReused), errors.Is(err, saga.ErrBadRequest), errors.Is(err, chain.ErrInvalid),
		ctx.Err() != nil && !errors.Is(err, commit.ErrUnconfirmed) && errors.Is(err, context.Cause(ctx)):
		return fmt.Errorf("%q did not run: %w", c.Tool.Name, err)
	}
	return c.suspend(fmt.Errorf("%q did not run: %w", c.Tool.Name, err))
}

func (c *call) inDoubt(recorded saga.Call, cause error) error {
	err := fmt.Errorf("%w: call %d of %q may or may not have happened", engine.ErrInDoubt, recorded.Seq, recorded.Tool)
	if cause != nil && cause.Error() != "" {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	return c.suspend(err)
}

// recorded returns the outcome of a call that is over.
func (c *call) recorded(ctx context.Context, recorded saga.Call) error {
	switch recorded.Run.Step {
	case saga.Rejected, saga.Expired:
		return rejection(recorded)
	case saga.Refused:
		if c.refusal != nil {
			return fmt.Errorf("%q was %w: %w", recorded.Tool, ErrRefused, c.refusal)
		}
	}
	r, err := c.saga.Outcome(context.WithoutCancel(ctx), recorded)
	gap := ""
	switch {
	case err != nil:
		return c.suspend(err)
	case recorded.Run.Step == saga.Refused:
		return fmt.Errorf("%q was %w: %w", recorded.Tool, ErrRefused, recordedError(r.Error))
	case recorded.Run.Step == saga.Failed:
		return recordedError(r.Error)
	case c.Tool.NoResult:
		return nil
	case !r.HasResult && recorded.Run.Resolved:
		gap = "was not given when it was resolved; resolve it again, with its result"
	case !r.HasResult:
		gap = "was recorded only by its digest"
	case r.RedactedInResult != nil:
		gap = fmt.Sprintf("was recorded without the secret %q", r.RedactedInResult[0])
	default:
		if err := c.Replay(r.Result); err != nil {
			gap = "does not fit the tool's type: " + err.Error()
		}
	}
	if gap != "" {
		return c.suspend(fmt.Errorf("call %d of %q cannot be replayed: its result %s", recorded.Seq, recorded.Tool, gap))
	}
	return nil
}

func rejection(c saga.Call) error {
	if c.Run.Step == saga.Expired {
		return fmt.Errorf("call %d of %q was %w in time", c.Seq, c.Tool, ErrRejected)
	}
	err := fmt.Errorf("call %d of %q was %w: %q rejected it", c.Seq, c.Tool, ErrRejected, c.Decision.By)
	if c.Decision.Reason != "" {
		err = fmt.Errorf("%w: %s", err, c.Decision.Reason)
	}
	return err
}

// A recordedError is a tool's error, of which only the message is left. So that
// a body takes the same branch again, it matches an error whose message is one
// of its colon-separated parts.
type recordedError string

func (e recordedError) Error() string { return string(e) }

func (e recordedError) Is(target error) bool {
	return target != ErrSuspended && strings.Contains(": "+string(e)+": ", ": "+target.Error()+": ")
}
