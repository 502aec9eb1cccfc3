package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/saga"
)

// Errors that a tool or an undo can wrap.
var (
	// ErrInDoubt says that the effect may or may not have happened.
	ErrInDoubt = errors.New("the outcome is unknown")
	// ErrFinal says that an undo has failed, and that trying again now is useless.
	ErrFinal = errors.New("left alone")
)

type keyInContext struct{}

// IdempotencyKey returns the key of the attempt that ctx belongs to, or "".
func IdempotencyKey(ctx context.Context) string {
	key, _ := ctx.Value(keyInContext{}).(string)
	return key
}

// Attempt runs a tool or an undo once, and says how it ended. A timeout, a
// cancellation and a panic are in doubt, never failed.
func Attempt(ctx context.Context, key string, timeout time.Duration, run func(context.Context) error) (step saga.Step, err error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, keyInContext{}, key), cmp.Or(timeout, saga.DefaultTimeout))
	defer cancel()
	defer func() {
		if v := recover(); v != nil {
			step, err = saga.Doubt, fmt.Errorf("panic: %v", v)
		}
	}()
	if err = run(ctx); err == nil {
		return saga.Done, nil
	}
	// A tool's client may have a timeout of its own, or may not wrap the context's error.
	var slow interface{ Timeout() bool }
	if ctx.Err() != nil || errors.Is(err, ErrInDoubt) || errors.Is(err, context.Canceled) ||
		errors.Is(err, context.DeadlineExceeded) || errors.As(err, &slow) && slow.Timeout() {
		return saga.Doubt, err
	}
	return saga.Failed, err
}

// An Outcome says how an attempt of a call or of its undo has ended, with the true values.
type Outcome struct {
	saga.Attempt
	saga.Outcome
	// Input is not recorded. It tells a gate that did not see the question which
	// secrets the result may repeat.
	Input []byte
}

// A Receipt says where a call or its undo stands after an outcome.
type Receipt struct {
	Step      saga.Step
	Counts    bool // the step is that of this outcome, and not of another attempt or of a person's word
	UndoAsked bool
}

// Report records an outcome, even if ctx has ended. The same one can be reported twice.
func (g *Gate) Report(ctx context.Context, o Outcome) (Receipt, error) {
	ctx = context.WithoutCancel(ctx)
	c := g.call(o.Call)
	if c.Seq == 0 { // another process may have opened it
		if err := g.refresh(ctx); err != nil {
			return Receipt{}, err
		}
		c = g.call(o.Call)
	}
	hidden := g.hideOutcome(c.Tool, &o)
	if hidden.Step == saga.Doubt && c.Effect == saga.ReadOnly && !o.Undo {
		hidden.Step = saga.Failed
	}

	g.mu.Lock()
	err := g.doLocked(ctx, func(st *saga.State, _ time.Time) ([]chain.Entry, error) { return st.End(o.Attempt, &hidden) })
	c, _ = g.state.Call(o.Call)
	runs := c.Attempts(o.Undo)
	receipt := Receipt{runs.Step, err == nil && runs.Outcome == g.state.Seq, c.UndoAsked}
	g.mu.Unlock()
	if errors.Is(err, saga.ErrDecided) && runs.Count == o.Number && g.stands(ctx, runs, &hidden) {
		err = nil
	}
	return receipt, err
}

func (g *Gate) hideOutcome(tool string, o *Outcome) saga.Outcome {
	secrets := g.engine.secrets(tool)
	g.secretsMu.Lock()
	secrets.Adopt(g.inInputs[o.Call])
	if o.Step != saga.Doubt { // after a doubt, a late result may yet come
		delete(g.inInputs, o.Call)
	}
	g.secretsMu.Unlock()
	secrets.Hide(o.Input)
	hidden := o.Outcome
	hidden.Result, hidden.Redacted = secrets.Hide(o.Result)
	g.remember(secrets, 0)
	hidden.Error = g.Hide(tool, o.Error)
	return hidden
}

// stands reports whether o is the outcome that is recorded, as when a client that did
// not get the answer sends it again.
func (g *Gate) stands(ctx context.Context, runs *saga.Attempts, o *saga.Outcome) bool {
	retried := o.Step == saga.Failed && o.Retry && runs.Step == saga.Ready
	if runs.Step != o.Step && !retried {
		return false
	}
	recorded, err := g.outcome(ctx, runs.Outcome)
	return err == nil && bytes.Equal(recorded.Result, o.Result)
}
