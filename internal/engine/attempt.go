package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sagalog/sagalog/internal/saga"
)

// Errors that a tool or an undo can wrap.
var (
	// ErrInDoubt says that the effect may or may not have happened.
	ErrInDoubt = errors.New("the outcome is unknown")
	// ErrNoEffect says that it has not, whatever else the error holds.
	ErrNoEffect = errors.New("it had no effect")
	// ErrFinal says that an undo has failed, and that trying again now is useless.
	ErrFinal = errors.New("left alone")
)

type keyInContext struct{}

// IdempotencyKey returns the key of the attempt that ctx belongs to, or "".
func IdempotencyKey(ctx context.Context) string {
	key, _ := ctx.Value(keyInContext{}).(string)
	return key
}

// Attempt runs a tool or an undo once, on the verdict Go, and returns how that ended
// with its error. A panic is in doubt, and so is an error that leaves room for an effect.
func Attempt(ctx context.Context, a Answer, timeout time.Duration, run func(context.Context) error) (o Outcome, err error) {
	o.Attempt = saga.Attempt{Call: a.Seq, Number: a.Attempt}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, keyInContext{}, a.IdempotencyKey), cmp.Or(timeout, saga.DefaultTimeout))
	defer cancel()
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
			o.Step, o.Error = saga.Doubt, err.Error()
		}
	}()
	err = run(ctx)
	if err == nil {
		o.Step = saga.Done
		return o, nil
	}
	o.Step, o.Error = saga.Failed, err.Error()
	o.NoEffect = errors.Is(err, ErrNoEffect) || errors.Is(err, ErrFinal)
	// A tool whose context has ended may not wrap the context's error.
	if errors.Is(err, ErrInDoubt) || !o.NoEffect && (ctx.Err() != nil || brokeOff(err)) {
		o.Step = saga.Doubt
	}
	return o, err
}
