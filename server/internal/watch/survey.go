package watch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
)

// A Need says why a person is wanted.
type Need string

// The needs.
const (
	Approval    Need = "approval"
	CallInDoubt Need = "call in doubt"
	UndoInDoubt Need = "undo in doubt"
	UndoFailed  Need = "undo failed"
)

// Needs lists them all.
var Needs = []Need{Approval, CallInDoubt, UndoInDoubt, UndoFailed}

// An Item is a call that waits for a person.
type Item struct {
	Need   Need
	SagaID string
	Call   int64
	Tool   string
	Entry  int64 // which began the request or the attempt: another attempt is another item
	Since  time.Time
	Until  time.Time // when a request expires
}

// A Tally is the result of a survey.
type Tally struct {
	Items  []Item // oldest first
	Stages map[saga.Stage]int
	Taken  time.Time // zero before the first survey
}

// Stages are those that a survey reads, in the order in which sagas pass them.
var Stages = []saga.Stage{saga.StageOpen, saga.StageWaiting, saga.StageUndoing, saga.StageDirty}

// A Survey goes over the sagas that are not settled. It looks at their state and
// not at new entries, as an agent that dies in a call writes none.
type Survey struct {
	engine    *engine.Engine
	integrity *Integrity
	known     map[string]surveyed
	tally     atomic.Pointer[Tally]
}

type surveyed struct {
	entries int64
	items   []Item       // with those that the clock has yet to bring about
	view    *engine.Saga // kept while the saga is busy, so that only new entries are read
}

// NewSurvey returns a survey that tells integrity of the damage that it meets.
func NewSurvey(e *engine.Engine, integrity *Integrity) *Survey {
	s := &Survey{engine: e, integrity: integrity}
	s.tally.Store(&Tally{})
	return s
}

// Tally returns the last result. It is safe to call during Take.
func (s *Survey) Tally() *Tally { return s.tally.Load() }

// Take surveys once. It reads only the sagas that have changed.
func (s *Survey) Take(ctx context.Context) error {
	t := &Tally{Stages: map[saga.Stage]int{}, Taken: s.engine.Now()}
	known := make(map[string]surveyed, len(s.known))
	for _, stage := range Stages {
		for summary, err := range s.engine.InStage(ctx, stage, nil) {
			if err == nil {
				known[summary.SagaID], err = s.read(ctx, summary)
			}
			if err != nil {
				return err
			}
			t.Stages[stage]++
		}
	}
	for _, k := range known {
		for _, item := range k.items {
			if !item.Since.After(t.Taken) && (item.Until.IsZero() || item.Until.After(t.Taken)) {
				t.Items = append(t.Items, item)
			}
		}
	}
	slices.SortFunc(t.Items, func(a, b Item) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.SagaID, b.SagaID), cmp.Compare(a.Call, b.Call))
	})
	s.known = known
	s.tally.Store(t)
	return nil
}

func (s *Survey) read(ctx context.Context, summary store.Summary) (k surveyed, err error) {
	if k = s.known[summary.SagaID]; k.entries == summary.Entries {
		if s.engine.Now().Sub(summary.Updated) > time.Minute {
			k.view = nil
		}
		return k, nil
	}
	if k.view != nil {
		err = k.view.Refresh(ctx)
	} else {
		k.view, err = s.engine.Load(ctx, summary.SagaID)
	}
	if s.integrity.Note(err); engine.Untrusted(err) || errors.Is(err, engine.ErrNotRun) || errors.Is(err, engine.ErrUnknownSaga) {
		return surveyed{entries: summary.Entries}, nil
	} else if err == nil {
		k.view.View(func(st *saga.State) { k.entries, k.items = st.Seq, itemsOf(summary.SagaID, st) })
	}
	return k, err
}

func itemsOf(id string, st *saga.State) (items []Item) {
	for c := range st.Calls() {
		add := func(need Need, entry int64, since, until time.Time) {
			items = append(items, Item{need, id, c.Seq, c.Tool, entry, since, until})
		}
		doubt := func(need Need, a saga.Attempts) {
			switch a.Step {
			case saga.Running:
				add(need, a.Seq, a.Deadline, time.Time{})
			case saga.Doubt:
				add(need, a.Seq, a.Ended, time.Time{})
			}
		}
		if c.Run.Step == saga.Waiting {
			add(Approval, c.Seq, c.Opened, c.Expires)
		} else if c.Effect != saga.ReadOnly {
			doubt(CallInDoubt, c.Run)
		}
		if doubt(UndoInDoubt, c.Undo); c.Undo.Step == saga.Failed {
			add(UndoFailed, c.Undo.Outcome, c.Undo.Ended, time.Time{})
		}
	}
	return items
}
