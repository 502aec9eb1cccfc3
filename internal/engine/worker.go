package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sagalog/sagalog/internal/backoff"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/commit"
)

const (
	pollEvery   = 250 * time.Millisecond
	workerJobs  = 64
	duePage     = 256
	maxPause    = time.Minute
	pausedSagas = 1 << 16
)

// A Planner returns what this process can do for a saga that is due, or nil for
// nothing. The job runs under the saga's lease. What the clock has decided is
// already recorded, so a nil Planner makes a worker that only does that.
type Planner func(Due) (job func(context.Context) error)

// A Due is a saga that a worker looks at.
type Due struct {
	*Gate
	Resume bool // it is a workflow that can go on now
	Calls  []saga.Call
}

// A worker does what is due.
type worker struct {
	*Engine
	plan    Planner
	slots   chan struct{}
	jobs    sync.WaitGroup
	running sync.Map // of saga ids
	paused  *lru.Cache[string, pause]
	failed  func(id string, err error)
}

// A pause keeps a worker from reading a saga at each poll when it has done all
// that it can for it. A newer mark ends it.
type pause struct {
	seq    int64
	until  time.Time
	length time.Duration
}

func (e *Engine) newWorker(plan Planner, failed func(string, error)) *worker {
	paused, _ := lru.New[string, pause](pausedSagas) // fails only for a size below 1
	return &worker{Engine: e, plan: plan, slots: make(chan struct{}, workerJobs), paused: paused, failed: failed}
}

// Work does what is due until ctx ends, and then waits for its jobs. It logs
// errors and goes on. Any number of processes can work on one database.
func (e *Engine) Work(ctx context.Context, plan Planner) error {
	w := e.newWorker(plan, func(id string, err error) {
		if ctx.Err() == nil {
			e.Log.ErrorContext(ctx, "a saga could not be continued", "saga", id, "error", err)
		}
	})
	defer w.jobs.Wait()
	for failing := false; ; {
		_, err := w.poll(ctx)
		if e.Queue.Closed() {
			return commit.ErrClosed
		} else if err != nil && !failing && ctx.Err() == nil {
			e.Log.WarnContext(ctx, "the worker cannot poll, and keeps trying", "error", err)
		}
		failing = err != nil
		if backoff.Sleep(ctx, pollEvery) != nil {
			return nil
		}
	}
}

// WorkOnce does what is due now, and what that makes due, and returns the errors.
func (e *Engine) WorkOnce(ctx context.Context, plan Planner) error {
	var (
		mu     sync.Mutex
		failed = map[string]error{}
	)
	w := e.newWorker(plan, func(id string, err error) {
		mu.Lock()
		defer mu.Unlock()
		failed[id] = fmt.Errorf("saga %q: %w", id, err)
	})
	for {
		progress, err := w.poll(ctx)
		w.jobs.Wait()
		if err != nil || !progress.Load() {
			for _, failure := range failed {
				err = errors.Join(err, failure)
			}
			return err
		}
	}
}

// poll starts a job for each saga that is due. Once they have ended, progress
// says whether any had news.
func (w *worker) poll(ctx context.Context) (progress *atomic.Bool, _ error) {
	progress = new(atomic.Bool)
	now := w.Now()
	for after := (store.Mark{}); ; {
		page, err := w.Store.Due(ctx, now, after, duePage)
		if err != nil {
			return progress, err
		}
		for _, m := range page {
			p, _ := w.paused.Get(m.SagaID)
			if _, running := w.running.Load(m.SagaID); running || w.holds(m.SagaID) || p.seq == m.Seq && now.Before(p.until) {
				continue
			}
			select {
			case w.slots <- struct{}{}:
			case <-ctx.Done():
				return progress, context.Cause(ctx)
			}
			if p.seq != m.Seq {
				p.length = 0
				progress.Store(true)
			}
			w.running.Store(m.SagaID, true)
			w.jobs.Go(func() {
				defer func() { <-w.slots }()
				defer w.running.Delete(m.SagaID)
				if err := w.work(ctx, m.SagaID); err != nil {
					w.failed(m.SagaID, err)
				}
				length := backoff.Next(p.length, time.Second, maxPause)
				w.paused.Add(m.SagaID, pause{m.Seq, w.Now().Add(length), length})
			})
		}
		if len(page) < duePage {
			return progress, nil
		}
		after = page[len(page)-1]
	}
}

func (w *worker) work(ctx context.Context, id string) error {
	v, err := w.load(ctx, id)
	if err != nil {
		return err
	}
	if err := v.expire(ctx); err != nil || w.plan == nil || w.plan(v.due()) == nil {
		return err
	}
	defer w.Hold(ctx, id)()
	if !w.Take(ctx, id) {
		return nil
	}
	// The last holder may have finished it in the meantime.
	if err := v.refresh(ctx); err != nil {
		return err
	}
	if job := w.plan(v.due()); job != nil {
		return job(ctx)
	}
	return nil
}

func (v *view) due() Due {
	st := &v.state
	// The clock of the process that began it may be ahead of ours.
	at := st.Due()
	ready := !at.IsZero() && (at.Equal(st.Began) || !at.After(v.engine.Now()))
	return Due{newGate(v), ready && st.Start.Mode.Has(saga.Resumes) && !st.Ended(), slices.Collect(st.Calls())}
}
