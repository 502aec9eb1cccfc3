// Package engine runs sagas on a store. It stores what package saga decides,
// with a conditional append as the fence between processes. The library, the
// proxy, the server and the command line all work through it.
package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/redact"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/commit"
	"github.com/sagalog/sagalog/internal/store/scan"
)

// Other errors are those of packages saga and commit, and a [*chain.Finding] for
// a saga whose chain does not verify.
var (
	ErrUnknownSaga = errors.New("no such saga")
	ErrNotRun      = errors.New("this journal does not run the saga: it was appended or imported")
	ErrOtherKind   = errors.New("the saga id is in use")
)

// An Engine is a store with the one queue that appends to it.
type Engine struct {
	store.Store
	Queue *commit.Queue
	Now   func() time.Time
	Log   *slog.Logger

	Secrets *redact.Secrets
	// SetUp, if set, is a mistake in the options, and keeps any saga from running.
	SetUp error

	journalID atomic.Pointer[string]
	leases    leases
	closing   sync.Once
}

// New returns an engine on s, and takes over closing s.
func New(s store.Store, now func() time.Time, log *slog.Logger) *Engine {
	e := &Engine{Store: s, Queue: commit.NewQueue(s, now, log), Now: now, Log: log}
	e.leases.owner, e.leases.held = rand.Text(), map[string]*hold{}
	return e
}

// Close waits for the appends under way and closes the store.
func (e *Engine) Close() error {
	e.closing.Do(func() {
		e.stopRenewing()
		e.Queue.Close()
	})
	return e.Store.Close()
}

// JournalID asks the store only once.
func (e *Engine) JournalID(ctx context.Context) (string, error) {
	if id := e.journalID.Load(); id != nil {
		return *id, nil
	}
	id, err := e.Store.JournalID(ctx)
	if err == nil && id == "" {
		err = errors.New("table sagalog_journal is empty; give it one row with the journal's id")
	}
	if err != nil {
		return "", fmt.Errorf("read the journal's id: %w", err)
	}
	e.journalID.Store(&id)
	return id, nil
}

// PossibleID reports whether a saga could have this id. The database is not
// asked for any other.
func PossibleID(sagaID string) bool {
	return (&chain.Entry{SagaID: sagaID, Phase: "_"}).Validate() == nil
}

// UnknownSaga returns ErrUnknownSaga with the id.
func UnknownSaga(id string) error { return fmt.Errorf("%w: %q", ErrUnknownSaga, id) }

// Load reads a saga that this journal runs, and checks its chain.
func (e *Engine) Load(ctx context.Context, id string) (*Saga, error) {
	if !PossibleID(id) {
		return nil, UnknownSaga(id)
	}
	s := &Saga{ID: id, engine: e}
	if err := s.Refresh(ctx); err != nil {
		return nil, err
	} else if s.state.Seq == 0 {
		return nil, UnknownSaga(id)
	}
	return s, nil
}

// Begin starts a saga, or returns the one that was started under this id in the
// same way: with the same mode, workflow, owner and input. created tells which.
// A new saga costs one append and no read.
func (e *Engine) Begin(ctx context.Context, id string, start saga.Start, input []byte) (_ *Saga, created bool, err error) {
	if start.Journal, err = e.JournalID(ctx); err != nil {
		return nil, false, err
	}
	s := &Saga{ID: id, engine: e}
	var was saga.Start
	err = s.do(ctx, func(st *saga.State, _ time.Time) ([]chain.Entry, error) {
		if was, created = st.Start, st.Seq == 0; !created {
			return nil, nil
		}
		return []chain.Entry{saga.Begin(start, input)}, nil
	})
	switch {
	case err != nil:
		return nil, false, err
	case created:
		return s, true, nil
	case was.Mode != start.Mode:
		return nil, false, fmt.Errorf("%w: %q was begun as a %s saga", ErrOtherKind, id, was.Mode)
	case was.Workflow != start.Workflow:
		return nil, false, fmt.Errorf("%w: %q runs workflow %q", ErrOtherKind, id, was.Workflow)
	case was.Owner != start.Owner:
		return nil, false, fmt.Errorf("%w: another caller began %q", ErrOtherKind, id)
	case start.Mode == saga.Workflow:
		if first, err := s.Entry(ctx, 1); err != nil {
			return nil, false, err
		} else if string(first.Input) != string(input) {
			return nil, false, fmt.Errorf("%w: %q was begun with another input", ErrOtherKind, id)
		}
	}
	return s, false, nil
}

// Entries yields the entries of a saga, without checking its chain.
func (e *Engine) Entries(ctx context.Context, sagaID string) iter.Seq2[chain.Entry, error] {
	return store.Stream(func(yield func(chain.Entry) bool) error {
		if !PossibleID(sagaID) {
			return UnknownSaga(sagaID)
		}
		found := false
		err := scan.Pages(ctx, e.Store, store.Range{Saga: sagaID}, func(entry chain.Entry) bool {
			found = true
			return yield(entry)
		})
		if err == nil && !found {
			return UnknownSaga(sagaID)
		}
		return err
	})
}
