package engine

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
)

// An Item is a call that waits for a person.
type Item struct {
	SagaID string
	saga.Need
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
	engine *Engine
	known  map[string]surveyed
	tally  atomic.Pointer[Tally]
}

type surveyed struct {
	entries int64
	needs   []saga.Need // with those that the clock has yet to bring about
	view    *view       // kept while the saga is busy, so that only new entries are read
}

// NewSurvey returns a survey that has not been taken yet.
func (r Review) NewSurvey() *Survey {
	s := &Survey{engine: r.engine}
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
		for summary, err := range s.engine.inStage(ctx, stage, nil) {
			if err == nil {
				known[summary.SagaID], err = s.read(ctx, summary)
			}
			if err != nil {
				return err
			}
			t.Stages[stage]++
		}
	}
	for id, k := range known {
		for _, need := range k.needs {
			if need.Holds(t.Taken) {
				t.Items = append(t.Items, Item{id, need})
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
	k = s.known[summary.SagaID]
	if k.entries == summary.Entries {
		if s.engine.Now().Sub(summary.Updated) > time.Minute {
			k.view = nil
		}
		return k, nil
	}
	if k.view != nil {
		err = k.view.refresh(ctx)
	} else {
		k.view, err = s.engine.load(ctx, summary.SagaID)
	}
	s.engine.evidence.Note(err)
	if cannotRun(err) {
		return surveyed{entries: summary.Entries}, nil
	} else if err == nil {
		k.entries, k.needs = k.view.state.Seq, k.view.state.Needs()
	}
	return k, err
}
