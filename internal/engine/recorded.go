package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sagalog/sagalog/internal/saga"
)

// Recorded is what the entries hold of one call.
type Recorded struct {
	Input         []byte
	Result        []byte
	HasResult     bool // false if there was none, or only its digest was kept
	Error         string
	Causes        []byte
	Before, After []byte
	// The names of the secrets that are hidden in any of them, and in the result.
	Redacted, RedactedInResult []string
}

// outcome reads how a call or an undo ended, from the entry at seq. Input and Before stay empty.
func (v *view) outcome(ctx context.Context, seq int64) (r Recorded, _ error) {
	if seq == 0 {
		return r, nil
	}
	e, err := v.entry(ctx, seq)
	if err != nil {
		return r, err
	}
	p, err := saga.Decode[saga.Payload](e.Payload)
	values, err2 := saga.Decode[saga.Values](e.Payload)
	if err = errors.Join(err, err2); err != nil {
		return r, fmt.Errorf("%w: entry %d: %w", saga.ErrIllegal, e.Seq, err)
	}
	r = Recorded{Error: p.Error, Causes: values.Causes, After: values.After, Redacted: values.Redacted, RedactedInResult: values.Redacted}
	r.Result, r.HasResult = values.ResultBytes()
	return r, nil
}

// recorded reads all that is known of c.
func (v *view) recorded(ctx context.Context, c saga.Call) (Recorded, error) {
	r, err := v.outcome(ctx, c.Run.Outcome)
	if err != nil {
		return r, err
	}
	e, err := v.entry(ctx, c.Seq)
	r.Input = e.Input
	if err == nil && c.Run.Seq > c.Seq {
		e, err = v.entry(ctx, c.Run.Seq)
	}
	if err != nil {
		return r, err
	}
	values, err := saga.Decode[saga.Values](e.Payload)
	if err != nil {
		return r, fmt.Errorf("%w: entry %d: %w", saga.ErrIllegal, e.Seq, err)
	}
	r.Before = values.Before
	r.Redacted = union(c.Redacted, values.Redacted, r.Redacted)
	return r, nil
}

func union(names ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names...))))
}
