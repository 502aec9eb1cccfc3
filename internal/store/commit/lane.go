package commit

import (
	"context"
	"runtime"
	"slices"
	"sync"
)

const (
	maxBatchEntries = 4096
	maxBatchBytes   = 16 << 20
)

// A lane has one commit under way at a time. A caller who finds it free commits
// alone; those who come meanwhile are committed in groups, by run.
type lane struct {
	mu      sync.Mutex
	busy    bool
	waiting []*waiter     // empty unless busy
	wake    chan struct{} // hands the lane to run
}

// join reports whether the lane was free, and is now the caller's until leave.
// Otherwise w waits in it.
func (l *lane) join(w *waiter) (free bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	free = !l.busy
	l.busy = true
	if !free {
		l.waiting = append(l.waiting, w)
	}
	return free
}

// leave frees the lane, or hands it to run if others are waiting.
func (l *lane) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy = len(l.waiting) > 0
	if l.busy {
		l.wake <- struct{}{}
	}
}

func (l *lane) run(ctx context.Context, commit func(context.Context, []*waiter)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		}
		for group := l.take(); len(group) > 0; group = l.take() {
			commit(ctx, group)
			if len(group) > 1 {
				l.gather()
			}
		}
	}
}

// gather lets the callers that were just answered come back with their next
// appends. Otherwise the first one back would get a commit to itself, and the
// rest would wait for it.
func (l *lane) gather() {
	before := -1
	for {
		runtime.Gosched()
		l.mu.Lock()
		n := len(l.waiting)
		l.mu.Unlock()
		if n == before || n >= maxBatchEntries {
			return
		}
		before = n
	}
}

// take claims the next group, in order of arrival. If there is none, it frees the lane.
func (l *lane) take() []*waiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	group := make([]*waiter, 0, min(len(l.waiting), maxBatchEntries))
	var taken, entries, bytes int
	for _, w := range l.waiting {
		if len(group) > 0 && (entries+len(w.Entries) > maxBatchEntries || bytes+w.bytes > maxBatchBytes) {
			break
		}
		taken++
		if w.claimed.CompareAndSwap(false, true) {
			group = append(group, w)
			entries, bytes = entries+len(w.Entries), bytes+w.bytes
		}
	}
	l.waiting, l.busy = slices.Delete(l.waiting, 0, taken), len(group) > 0
	return group
}
