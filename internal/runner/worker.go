package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
)

// How long an undo must have waited before a worker without its tool records it
// as failed and goes on. Until then another process may have the tool: a newer
// build of this program or, if none of the saga's tools is here, another program.
const (
	graceKnown   = time.Minute
	graceUnknown = time.Hour
)

// Plan is the engine.Planner of a Go program.
func (r *Runner) Plan(s *engine.Saga) func(context.Context) error {
	var (
		w            *Workflow
		open, known  bool
		due, updated time.Time
	)
	s.View(func(st *saga.State) {
		w, open, updated = r.workflow(st.Start.Workflow), !st.Ended(), st.Updated
		if due = st.Due(); due.Equal(st.Began) {
			due = r.engine.Now() // the clock of the process that began it may be ahead
		}
		for c := range st.Calls() {
			known = known || r.tool(c.Tool) != nil
		}
	})
	x := r.newExecution(s, 0)
	undos := x.pendingUndos()
	switch {
	case r.engine.SetUp != nil, !x.ownsUndos(), due.IsZero(), due.After(r.engine.Now()):
		return nil
	case w != nil && open:
		return func(ctx context.Context) error { return x.resume(ctx, w) }
	case len(undos) == 0, undos[0].Undo.Step == saga.Running:
		return nil
	}
	idle := r.engine.Now().Sub(updated)
	last := idle > graceUnknown || (known || w != nil) && idle > graceKnown
	if r.tool(undos[0].Tool) == nil && w == nil && !last {
		return nil
	}
	return func(ctx context.Context) error {
		if w != nil && x.lacksTools() {
			if body, err := x.bodyOf(ctx, w); err == nil {
				x.learnTools(ctx, body)
			}
		}
		_, err := s.Undo(ctx, x.undoer(last))
		return err
	}
}

func (x *Execution) bodyOf(ctx context.Context, w *Workflow) (func(context.Context) error, error) {
	first, err := x.saga.Entry(ctx, 1)
	if err != nil {
		return nil, err
	}
	body, err := w.Body(first.Input)
	if err != nil {
		return nil, fmt.Errorf("the recorded input does not fit workflow %q: %w", w.Name, err)
	}
	return body, nil
}

// resume runs a workflow on. Its failure and its waiting are the saga's own
// course, and no error of the worker.
func (x *Execution) resume(ctx context.Context, w *Workflow) error {
	body, err := x.bodyOf(ctx, w)
	if err != nil {
		return err
	}
	err = x.drive(ctx, body)
	if _, failed := errors.AsType[*Failure](err); failed || ctx.Err() != nil ||
		errors.Is(err, ErrWaiting) || errors.Is(err, engine.ErrInDoubt) || errors.Is(err, errLostRace) {
		return nil
	}
	return err
}
