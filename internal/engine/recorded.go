package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/sagalog/sagalog/chain"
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
	// The names of the secrets that are gone from any of them, and from the result.
	Redacted, RedactedInResult []string

	unsealed bool // it holds a secret
}

// An audience says who a recorded value is read for.
type audience int

const (
	forPeople audience = iota // sealed secrets stay hidden
	forTools                  // a replay and an undo get their true values
)

// values reads an entry with the large members of its payload.
func (v *view) values(ctx context.Context, seq int64) (chain.Entry, saga.Values, error) {
	e, err := v.entry(ctx, seq)
	if err != nil {
		return e, saga.Values{}, err
	}
	values, err := saga.Decode[saga.Values](e.Payload)
	if err != nil {
		return e, values, fmt.Errorf("%w: entry %d: %w", saga.ErrIllegal, e.Seq, err)
	}
	return e, values, nil
}

// read returns what one entry holds of a call.
func (v *view) read(ctx context.Context, seq int64, a audience) (r Recorded, _ error) {
	e, values, err := v.values(ctx, seq)
	var sealed envelope
	if err == nil && a == forTools {
		sealed, err = v.engine.unseal(ctx, &values.Secrets)
	}
	r = Recorded{
		Input: restore(e.Input, sealed.Input), Before: restore(values.Before, sealed.Before), After: values.After,
		Error: values.Error, Causes: values.Causes, Redacted: values.Redacted, unsealed: a == forTools && values.Sealed != nil,
	}
	r.Result, r.HasResult = values.ResultBytes()
	r.Result = restore(r.Result, sealed.Result)
	return r, err
}

// outcome reads how a call or an undo ended, from the entry at seq. Input and Before stay empty.
func (v *view) outcome(ctx context.Context, seq int64, a audience) (Recorded, error) {
	if seq == 0 {
		return Recorded{}, nil
	}
	r, err := v.read(ctx, seq, a)
	r.Input, r.RedactedInResult = nil, r.Redacted
	return r, err
}

// recorded reads all that is known of c.
func (v *view) recorded(ctx context.Context, c saga.Call, a audience) (Recorded, error) {
	r, err := v.outcome(ctx, c.Run.Outcome, a)
	if err != nil {
		return r, err
	}
	opening, err := v.read(ctx, c.Seq, a)
	intent := opening
	if err == nil && c.Run.Seq > c.Seq {
		intent, err = v.read(ctx, c.Run.Seq, a)
	}
	r.Input, r.Before, r.unsealed = opening.Input, intent.Before, r.unsealed || opening.unsealed || intent.unsealed
	r.Redacted = union(opening.Redacted, intent.Redacted, r.Redacted)
	return r, err
}

// input reads the true input of a workflow.
func (v *view) input(ctx context.Context) ([]byte, error) {
	first, err := v.read(ctx, 1, forTools)
	if err == nil && first.Redacted != nil {
		err = fmt.Errorf("the input of saga %q held the secret %q, which is gone with the journal's old secret; undo the saga", v.id, first.Redacted[0])
	}
	return first.Input, err
}

// learn makes the gate hide the secrets that it hands to a tool, should they come back in an error.
func (g *Gate) learn(tool string, r Recorded) {
	secrets := g.engine.secrets(tool)
	secrets.Input(r.Input)
	secrets.Output(r.Before)
	secrets.Output(r.Result)
	g.remember(secrets, 0)
}

// forUndo reads all that the undo of c needs.
func (g *Gate) forUndo(ctx context.Context, c saga.Call) (Recorded, error) {
	r, err := g.recorded(ctx, c, forTools)
	if r.unsealed {
		g.learn(c.Tool, r)
	}
	return r, err
}

func union(names ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names...))))
}
