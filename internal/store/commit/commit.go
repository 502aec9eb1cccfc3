package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sagalog/sagalog/internal/backoff"
	"github.com/sagalog/sagalog/internal/store"
)

// How an attempt learns the heads, by the number of races that it has lost.
const (
	guessHeads = iota // one round trip, and right for a saga that one process writes
	readHeads         // enough for a saga that moves between processes
	lockHeads         // cannot lose, so that a busy writer starves nobody

	// Under the lock only a writer that is not sagalog can win a race.
	maxRacesLost = 1000
)

// commit answers every waiter of the group.
func (q *Queue) commit(ctx context.Context, group []*waiter) {
	var (
		lost   int
		away   outage
		err    error
		warnAt = time.Now().Add(5 * time.Second)
	)
	for {
		if group = dropCancelled(group, err); len(group) == 0 {
			return
		}
		var d draft
		if d, err = q.attempt(ctx, group, lost); errors.Is(err, store.ErrNoAnswer) {
			err = q.settle(ctx, group, d.batch, err)
		}
		switch {
		case err == nil:
			q.acknowledge(group, d)
			return
		case errors.Is(err, ErrUnconfirmed):
			fail(group, err)
			return
		case errors.Is(err, store.ErrConflict) && lost < maxRacesLost:
			lost++
		case errors.Is(err, store.ErrBusy), errors.Is(err, store.ErrUnavailable):
			if q.closed.Load() || errors.Is(err, store.ErrUnavailable) && !away.wait(q.Patience) {
				fail(group, err)
				return
			}
			if time.Now().After(warnAt) {
				q.log.WarnContext(ctx, "an append is still waiting", "cause", err)
				warnAt = time.Now().Add(time.Minute)
			}
		case len(group) > 1:
			// One request may be to blame, and must not take the others with it.
			q.commit(ctx, group[:len(group)/2])
			q.commit(ctx, group[len(group)/2:])
			return
		default:
			fail(group, err)
			return
		}
	}
}

func (q *Queue) attempt(ctx context.Context, group []*waiter, lost int) (d draft, err error) {
	ctx, cancel := withDeadline(ctx, group)
	defer cancel()
	write := func(w store.Writer) error {
		var read map[string]store.Head
		if lost != guessHeads {
			if read, err = w.Heads(ctx, sagaIDs(group)); err != nil {
				return err
			}
		}
		if d = q.link(group, read); len(d.batch.Entries) == 0 {
			return nil
		}
		return w.Insert(ctx, d.batch)
	}
	if lost >= lockHeads {
		err = q.store.Alone(ctx, func(tx store.Tx) error { return write(tx) })
	} else {
		err = write(q.store)
	}
	return d, err
}

// withDeadline keeps a connection that has silently died from holding up the queue.
func withDeadline(ctx context.Context, group []*waiter) (context.Context, context.CancelFunc) {
	limit := 30 * time.Second
	for _, w := range group {
		limit += time.Duration(w.bytes>>20+len(w.Entries)>>10) * time.Second
	}
	return context.WithTimeout(ctx, limit)
}

// settle finds out what became of a commit that went unanswered. Reading is
// not enough, because the commit may still be on its way. So it sends the same
// rows again: either they go in, which shuts the first attempt out, or their
// place is taken, and the token tells by whom.
//
// It returns nil if the batch is stored, ErrConflict if it never will be, and
// otherwise ErrUnconfirmed.
func (q *Queue) settle(ctx context.Context, group []*waiter, b store.Batch, cause error) error {
	if len(b.Entries) == 0 {
		return nil
	}
	var away outage
	for away.wait(q.Patience) && slices.ContainsFunc(group, func(w *waiter) bool { return !w.gone.Load() }) {
		ctx, cancel := withDeadline(ctx, group)
		sent := q.store.Insert(ctx, b)
		ours := sent == nil
		var read error
		if !ours {
			ours, read = q.holds(ctx, b)
		}
		cancel()
		switch {
		case ours:
			return nil
		case errors.Is(sent, store.ErrConflict) && read == nil:
			return sent
		case errors.Is(sent, store.ErrBusy):
			away = outage{} // the database is there, and may be working on the first attempt
		case !errors.Is(sent, store.ErrConflict) && !errors.Is(sent, store.ErrUnavailable) && !errors.Is(sent, store.ErrNoAnswer):
			return fmt.Errorf("%w: %w", ErrUnconfirmed, sent)
		}
		if q.closed.Load() {
			break
		}
	}
	return fmt.Errorf("%w: %w", ErrUnconfirmed, cause)
}

// holds reports whether the database has b. One row speaks for the whole batch.
func (q *Queue) holds(ctx context.Context, b store.Batch) (bool, error) {
	first := b.Entries[0]
	for row, err := range q.store.Scan(ctx, store.Range{Saga: first.SagaID, MinSeq: first.Seq, Limit: 1}) {
		return err == nil && row.Seq == first.Seq && row.Token == b.Token, err
	}
	return false, nil
}

// acknowledge gives refusals only now, since one may rest on an earlier
// request of the group having been stored.
func (q *Queue) acknowledge(group []*waiter, d draft) {
	for _, w := range group {
		w.done <- w.refusal
	}
	for id, h := range d.heads {
		if !h.Started {
			q.heads.Add(id, h)
		}
	}
}

func fail(group []*waiter, err error) {
	for _, w := range group {
		w.done <- err
	}
}

// dropCancelled answers the callers that no longer want their entries stored.
// delay is what kept the last attempt from storing them, if there was one.
func dropCancelled(group []*waiter, delay error) []*waiter {
	return slices.DeleteFunc(group, func(w *waiter) bool {
		switch {
		case w.ctx.Err() == nil:
			return false
		case delay == nil:
			w.done <- cancelled(w.ctx)
		default:
			w.done <- fmt.Errorf("%w: %w", cancelled(w.ctx), delay)
		}
		return true
	})
}

// An outage paces the attempts on a database that is away.
type outage struct {
	since time.Time
	pause time.Duration
}

// wait pauses before the next attempt, or returns false once patience is spent.
func (o *outage) wait(patience time.Duration) bool {
	if o.since.IsZero() {
		o.since = time.Now()
	} else if time.Since(o.since) > patience {
		return false
	}
	time.Sleep(o.pause)
	o.pause = backoff.Next(o.pause, 5*time.Millisecond, 250*time.Millisecond)
	return true
}
