// Package backoff paces what is tried again.
package backoff

import (
	"context"
	"time"
)

// Next returns the pause that follows last, which is 0 before the first. Pauses
// begin at first, and double up to limit.
func Next(last, first, limit time.Duration) time.Duration { return min(max(2*last, first), limit) }

// Pause returns the nth of those pauses, counted from 1.
func Pause(n int, first, limit time.Duration) (pause time.Duration) {
	for ; n > 0 && pause < limit; n-- {
		pause = Next(pause, first, limit)
	}
	return pause
}

// Sleep pauses for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
