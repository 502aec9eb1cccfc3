package web

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
)

// A Decision is an approver's answer to the request at Seq.
type Decision struct {
	SagaID     string
	Seq        int64
	Approve    bool
	By, Reason string
	InputHash  string // if set, of the input that the approver saw
}

// Load reads a saga for a person to act on. A chain that was cut or computed anew
// passes the engine's check, so it is held against the anchors too.
func (b *Backend) Load(ctx context.Context, id string) (*engine.Saga, error) {
	if _, err := b.Integrity.Reach(ctx, id); err != nil {
		return nil, err
	} else if err := b.Integrity.Known(id); err != nil {
		return nil, err
	}
	return b.Engine.Load(ctx, id)
}

// Decide records a decision.
func (b *Backend) Decide(ctx context.Context, d Decision) (saga.Call, error) {
	s, err := b.Load(ctx, d.SagaID)
	if err != nil {
		return saga.Call{}, err
	}
	if d.InputHash != "" {
		if opening, err := s.Entry(ctx, d.Seq); err != nil {
			return saga.Call{}, err
		} else if engine.InputHash(opening.Input) != d.InputHash {
			return saga.Call{}, Problemf(http.StatusConflict, "other-input", "entry %d has another input than the one that was decided on", d.Seq)
		}
	}
	c, err := s.Decide(ctx, d.Seq, d.Approve, d.By, d.Reason)
	if err != nil {
		return c, fmt.Errorf("saga %q: %w", d.SagaID, err)
	}
	return c, nil
}

// Resolve records a person's answer, without the secrets that the policy names.
func (b *Backend) Resolve(ctx context.Context, s *engine.Saga, seq int64, r saga.Resolution) error {
	if r.Result != nil {
		about, err := s.Entry(ctx, seq)
		if err != nil {
			return err
		}
		r.Result, r.Redacted = b.Policy.Secrets(about.ToolName).ForCall().Hide(r.Result)
	}
	return s.Resolve(ctx, seq, r)
}
