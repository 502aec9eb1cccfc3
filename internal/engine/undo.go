package engine

import (
	"context"
	"errors"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/backoff"
	"github.com/sagalog/sagalog/internal/saga"
)

// RequestUndo aborts the saga, or asks for part of it to be undone, or for what
// was left to be tried again. It undoes nothing by itself.
func (s *Saga) RequestUndo(ctx context.Context, r saga.UndoRequest) error {
	return s.RequestUndoIf(ctx, r, nil)
}

// RequestUndoIf is RequestUndo with a condition, which sees the very state that
// is decided on.
func (s *Saga) RequestUndoIf(ctx context.Context, r saga.UndoRequest, allow func(*saga.State) error) error {
	return s.do(ctx, func(st *saga.State, _ time.Time) ([]chain.Entry, error) {
		if allow != nil {
			if err := allow(st); err != nil {
				return nil, err
			}
		}
		return st.RequestUndo(r)
	})
}

// Report says how far the undo has got, in the view as it stands.
func (s *Saga) Report() (r saga.Report) {
	s.View(func(st *saga.State) { r = st.Report(s.engine.Now()) })
	return r
}

// Preview returns the report as it would be just after the request, which it
// does not record. The pending leftovers are the plan.
func (s *Saga) Preview(r saga.UndoRequest) (saga.Report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.engine.Now()
	entries, err := s.state.RequestUndo(r)
	s.state.Save()
	defer s.state.Restore()
	for _, e := range entries {
		e.Seq, e.Time = s.state.Seq+1, now
		err = s.state.Apply(&e)
	}
	return s.state.Report(now), err
}

// BeginUndo asks to run the undo of one call, for a caller that runs it by
// itself. It may do so only on the verdict Go, and End must then follow.
func (s *Saga) BeginUndo(ctx context.Context, u saga.UndoStart) (Answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var verdict saga.Verdict
	err := s.doLocked(ctx, func(st *saga.State, now time.Time) (entries []chain.Entry, err error) {
		verdict, entries, err = st.BeginUndo(now, u)
		return entries, err
	})
	if err != nil {
		return Answer{}, err
	}
	return s.answer(verdict, u.Call, true), nil
}

// An Undo is the means to undo one call.
type Undo struct {
	// Run is tried up to saga.UndoTries times, unless its error wraps ErrFinal or
	// leaves it in doubt.
	Run        func(context.Context) error
	Hide       func(message string) string // if set, takes the secrets out of its error
	Idempotent bool
	Timeout    time.Duration
	Obstacle   string // instead of Run: why it cannot be undone, which is recorded
	Elsewhere  bool   // instead of Run: leave it, and all older calls, to another process
}

// An Undoer has the undos of one server's calls, or with no label those of a
// program's own tools.
type Undoer struct {
	Server string
	// Prepare must have no effect. A redacted or missing value that the undo
	// needs is an Obstacle.
	Prepare func(saga.Call, Recorded) Undo
}

// Undo runs the undos that have been asked for, newest first, until none is left
// for u or another process has its turn. When ctx ends, it finishes the undo that
// is running and starts no other. The report says what is left.
func (s *Saga) Undo(ctx context.Context, u Undoer) (saga.Report, error) {
	s.undoing.Lock()
	defer s.undoing.Unlock()
	defer s.engine.Hold(ctx, s.ID)()
	for {
		more, err := s.undoNext(ctx, u)
		if !more || err != nil {
			return s.Report(), err
		}
	}
}

func (s *Saga) undoNext(ctx context.Context, u Undoer) (more bool, _ error) {
	if err := errors.Join(context.Cause(ctx), s.Expire(ctx)); err != nil {
		return false, err
	}
	var c saga.Call
	s.View(func(st *saga.State) {
		for next := range st.Undos() {
			if next.Server == u.Server {
				c = next
				break
			}
		}
	})
	if c.Seq == 0 {
		return false, nil
	}
	if c.Undo.Tries > 0 && c.Undo.Step != saga.Running {
		if err := backoff.Sleep(ctx, 100*time.Millisecond<<c.Undo.Tries); err != nil {
			return false, err
		}
	}
	recorded, err := s.Recorded(ctx, c)
	if err != nil {
		return false, err
	}
	undo := u.Prepare(c, recorded)
	if undo.Elsewhere {
		return false, nil
	}
	// An undo that is recorded as begun must also run, so ctx cannot stop the append.
	own := context.WithoutCancel(ctx)
	a, err := s.BeginUndo(own, saga.UndoStart{Call: c.Seq, Idempotent: undo.Idempotent, Timeout: undo.Timeout, Obstacle: undo.Obstacle})
	if err != nil || a.Verdict == saga.Over {
		return true, err
	} else if a.Verdict == saga.Busy {
		return !s.undoRuns(u.Server), nil // else a newer call has only now joined the queue
	}
	step, err := Attempt(own, a.IdempotencyKey, undo.Timeout, undo.Run)
	o := saga.Outcome{Step: step}
	if err != nil {
		o.Error, o.Retry = err.Error(), a.Call.Undo.Tries < saga.UndoTries && !errors.Is(err, ErrFinal)
		if undo.Hide != nil {
			o.Error = undo.Hide(o.Error)
		}
	}
	_, _, err = s.End(own, a.Attempt, &o)
	return true, err
}

func (s *Saga) undoRuns(server string) (runs bool) {
	s.View(func(st *saga.State) {
		for _, c := range st.Active() {
			runs = runs || c.Server == server && c.Undo.Step == saga.Running
		}
	})
	return runs
}
