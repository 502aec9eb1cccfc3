package limit

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A Share is an amount of memory that requests take and give back.
type Share struct {
	size int64
	free *semaphore.Weighted
}

// NewShare returns a share of size bytes.
func NewShare(size int64) *Share { return &Share{size, semaphore.NewWeighted(size)} }

// TryTake takes n bytes if they are free and nobody waits. For more than the share has,
// it takes all of it, so such a request runs alone. release may be called often.
func (s *Share) TryTake(n int64) (release func(), ok bool) {
	n = min(n, s.size)
	if !s.free.TryAcquire(n) {
		return nil, false
	}
	return sync.OnceFunc(func() { s.free.Release(n) }), true
}

// Take is TryTake that waits for its turn until ctx ends.
func (s *Share) Take(ctx context.Context, n int64) (release func(), ok bool) {
	n = min(n, s.size)
	if !s.free.TryAcquire(n) && s.free.Acquire(ctx, n) != nil {
		return nil, false
	}
	return sync.OnceFunc(func() { s.free.Release(n) }), true
}
