package engine

import (
	"context"
	"sync"
	"time"

	"github.com/sagalog/sagalog/internal/store"
)

// LeaseTime is how long workers leave a saga to a process that has gone silent.
const LeaseTime = 15 * time.Second

// leases are the sagas that this process is working on.
type leases struct {
	owner string

	mu     sync.Mutex
	held   map[string]*hold
	timer  *time.Timer // runs while anything is held
	closed bool

	sessions sync.Map // of session, by id

	writing sync.RWMutex // keeps a renewal from following the release that it raced with
}

type hold struct {
	count  int
	stored bool // the index may have the lease
}

// Hold keeps workers from a saga until release is called. It writes nothing by
// itself: the lease goes with the next mark that would make the saga due.
func (e *Engine) Hold(ctx context.Context, id string) (release func()) {
	l := e.leases
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.held[id]
	if h == nil {
		h = &hold{}
		l.held[id] = h
	}
	h.count++
	if l.timer == nil && !l.closed {
		l.timer = time.AfterFunc(LeaseTime/3, e.renew)
	}
	return func() {
		l.mu.Lock()
		h.count--
		giveUp := h.count == 0 && h.stored && !l.closed
		if h.count == 0 {
			delete(l.held, id)
		}
		l.mu.Unlock()
		if giveUp {
			l.writing.RLock()
			defer l.writing.RUnlock()
			e.writeLease(context.WithoutCancel(ctx), []string{id}, time.Time{})
		}
	}
}

// Take stores the lease on a saga that is held, unless another process has it.
func (e *Engine) Take(ctx context.Context, id string) bool {
	won := len(e.writeLease(ctx, []string{id}, e.Now().Add(LeaseTime))) > 0
	e.leases.mu.Lock()
	defer e.leases.mu.Unlock()
	if h := e.leases.held[id]; h != nil {
		h.stored = true // if another process has the lease, a renewal takes it once that one lets go
	}
	return won
}

func (e *Engine) holds(id string) bool {
	e.leases.mu.Lock()
	defer e.leases.mu.Unlock()
	return e.leases.held[id] != nil
}

// leaseWith returns the lease to store with m. A saga that is not due needs
// none, so one that ends gives its lease up in the same commit.
func (e *Engine) leaseWith(m *store.Mark) (lease store.Lease) {
	e.leases.mu.Lock()
	defer e.leases.mu.Unlock()
	if h := e.leases.held[m.SagaID]; h != nil {
		lease.Owner = e.leases.owner
		h.stored = !m.Due.IsZero()
		if h.stored {
			lease.Until = e.Now().Add(LeaseTime)
		}
	}
	return lease
}

// writeLease only logs an error: without a lease, the fence still holds.
func (e *Engine) writeLease(ctx context.Context, ids []string, until time.Time) []string {
	ctx, cancel := context.WithTimeout(ctx, LeaseTime/3)
	defer cancel()
	won, err := e.Store.Lease(ctx, ids, store.Lease{Owner: e.leases.owner, Until: until}, e.Now())
	if err != nil {
		e.Log.DebugContext(ctx, "a lease could not be written", "error", err)
	}
	return won
}

func (e *Engine) renew() {
	l := e.leases
	l.writing.Lock()
	defer l.writing.Unlock()
	var ids []string
	l.mu.Lock()
	l.timer = nil
	if !l.closed && len(l.held) > 0 {
		l.timer = time.AfterFunc(LeaseTime/3, e.renew)
		for id, h := range l.held {
			if h.stored {
				ids = append(ids, id)
			}
		}
	}
	l.mu.Unlock()
	if len(ids) > 0 {
		e.writeLease(context.Background(), ids, e.Now().Add(LeaseTime))
	}
}

func (e *Engine) stopRenewing() {
	l := e.leases
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.timer != nil {
		l.timer.Stop()
	}
}
