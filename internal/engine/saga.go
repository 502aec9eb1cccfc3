package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/backoff"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/commit"
	"github.com/sagalog/sagalog/internal/store/scan"
)

// A Saga is this process's view of one saga. It is safe for concurrent use, and
// may be kept for long: a stale view costs a read, and decides nothing.
type Saga struct {
	ID     string
	engine *Engine

	mu     sync.Mutex
	state  saga.State
	hashes []string // of each entry, to check one that is read again

	undoing sync.Mutex
}

// View shows fn the state as it was last read or written. fn must not keep it,
// or use the Saga.
func (s *Saga) View(fn func(*saga.State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn(&s.state)
}

// Refresh reads the entries that others have added.
func (s *Saga) Refresh(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refresh(ctx)
}

// headAt returns the head as it was after the entry at seq.
func (s *Saga) headAt(seq int64) chain.Head {
	if seq == 0 {
		return chain.Head{}
	}
	return chain.Head{Seq: seq, Hash: s.hashes[seq-1]}
}

func (s *Saga) refresh(ctx context.Context) error {
	journalID, err := s.engine.JournalID(ctx)
	if err != nil {
		return err
	}
	head := s.headAt(int64(len(s.hashes)))
	r := store.Range{Saga: s.ID}
	if head.Seq > 0 {
		r.MinSeq = head.Seq + 1
	}
	for row, err := range s.engine.Scan(ctx, r) {
		if err != nil {
			return fmt.Errorf("read saga %q: %w", s.ID, err)
		}
		if f := check(&head, row); f != nil {
			return f
		}
		if err = s.state.Apply(&row.Entry); !s.state.RunBy(journalID) {
			err = ErrNotRun
		}
		if err != nil {
			return fmt.Errorf("saga %q: %w", s.ID, err)
		}
		s.hashes = append(s.hashes, row.Hash)
	}
	return nil
}

func check(head *chain.Head, row *store.Row) *chain.Finding {
	if f := scan.Malformed(row); f != nil {
		return f
	}
	return head.Check(&row.Entry)
}

// Entry reads an entry of the view again, and checks that it is still the same.
func (s *Saga) Entry(ctx context.Context, seq int64) (chain.Entry, error) {
	s.mu.Lock()
	if seq < 1 || seq > int64(len(s.hashes)) {
		s.mu.Unlock()
		return chain.Entry{}, fmt.Errorf("%w: saga %q has no entry %d", saga.ErrNoCall, s.ID, seq)
	}
	head, want := s.headAt(seq-1), s.headAt(seq)
	s.mu.Unlock()
	for row, err := range s.engine.Scan(ctx, store.Range{Saga: s.ID, MinSeq: seq, Limit: 1}) {
		if err != nil {
			return chain.Entry{}, fmt.Errorf("read saga %q: %w", s.ID, err)
		}
		if f := check(&head, row); f != nil {
			return chain.Entry{}, f
		} else if head != want {
			return chain.Entry{}, &chain.Finding{Kind: chain.Edited, SagaID: s.ID, Seq: seq, Message: fmt.Sprintf("entry %d has been replaced", seq)}
		}
		e := row.Entry
		e.Input, e.Payload = bytes.Clone(e.Input), bytes.Clone(e.Payload)
		return e, nil
	}
	return chain.Entry{}, &chain.Finding{Kind: chain.Missing, SagaID: s.ID, Seq: seq, Message: fmt.Sprintf("entry %d is gone", seq)}
}

// A decision returns the entries to append, and may be asked several times.
type decision func(st *saga.State, now time.Time) ([]chain.Entry, error)

func (s *Saga) do(ctx context.Context, decide decision) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.doLocked(ctx, decide)
}

// doLocked stores a decision only if the saga is as the decision saw it. An
// answer without entries has no such fence, so it is given from a fresh read.
func (s *Saga) doLocked(ctx context.Context, decide decision) error {
	for fresh, stuck := false, 0; ; fresh = true {
		entries, err := decide(&s.state, s.engine.Now())
		if err == nil && len(entries) > 0 {
			if err = s.append(ctx, entries); !errors.Is(err, commit.ErrMoved) {
				return err
			}
		} else if fresh {
			return err
		}
		before := s.state.Seq
		if err := s.refresh(ctx); err != nil {
			return err
		}
		// The saga ends elsewhere, and yet has nothing new.
		if stuck++; s.state.Seq > before {
			stuck = 0
		} else if stuck > 2 {
			return &chain.Finding{Kind: chain.Edited, SagaID: s.ID, Seq: before, Message: "the saga no longer ends with the entry that was read or written here"}
		}
	}
}

func (s *Saga) append(ctx context.Context, entries []chain.Entry) error {
	st := &s.state
	after := store.Head{Head: s.headAt(st.Seq), Started: st.Seq > 0}
	stage, due, head := st.Stage(), st.Due(), after.Head
	now := s.engine.Now().UTC().Truncate(time.Microsecond)
	decided := st.Seq == 0

	st.Save()
	for i := range entries {
		e := &entries[i]
		e.SagaID, e.Time = s.ID, now
		err := e.Validate()
		if err == nil {
			head.Link(e)
			err = st.Apply(e)
		}
		if err != nil {
			st.Restore()
			return err
		}
		decided = decided || e.Phase == saga.PhaseApproved || e.Phase == saga.PhaseUndoRequested
	}
	request := commit.Request{Entries: entries, After: &after, Linked: true}
	// A worker that has given up on a saga looks again when its mark is newer.
	if decided || st.Stage() != stage || !st.Due().Equal(due) {
		request.Mark = s.mark()
		request.Mark.Lease = s.engine.leaseWith(request.Mark)
	}
	if err := s.engine.Queue.Append(ctx, request); err != nil {
		st.Restore()
		return err
	}
	st.Keep()
	for i := range entries {
		s.hashes = append(s.hashes, entries[i].Hash)
		s.logEntry(ctx, &entries[i])
	}
	s.logStage(ctx, stage)
	return nil
}

func (s *Saga) mark() *store.Mark {
	st := &s.state
	return &store.Mark{SagaID: s.ID, Seq: st.Seq, Began: st.Began, Stage: string(st.Stage()), Due: st.Due()}
}

// Await reads the saga again and again until done says true, for up to limit.
// It returns an error only if ctx ends or the saga cannot be trusted.
func (s *Saga) Await(ctx context.Context, limit time.Duration, done func(*saga.State) bool) (reached bool, _ error) {
	end := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if s.View(func(st *saga.State) { reached = done(st) }); reached || !time.Now().Before(end) {
			return reached, nil
		}
		if err := backoff.Sleep(ctx, min(pause, time.Until(end))); err != nil {
			return false, err
		}
		if err := s.Refresh(ctx); Untrusted(err) {
			return false, err
		}
	}
}

// Untrusted reports whether err says that a saga is damaged or cannot be
// followed, which no retry will mend.
func Untrusted(err error) bool {
	_, damaged := errors.AsType[*chain.Finding](err)
	return damaged || errors.Is(err, saga.ErrIllegal)
}
