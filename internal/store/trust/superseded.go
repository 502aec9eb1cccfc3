package trust

import (
	"context"
	"time"

	"github.com/sagalog/sagalog/internal/store"
)

// SupersededTrees returns, by origin, the size of each tree whose last seal came before the first
// seal of another. A tree that this process holds against its anchors is in use, and is left out.
func SupersededTrees(ctx context.Context, s store.Store) (map[string]int64, error) {
	origins, err := s.Origins(ctx)
	if err != nil {
		return nil, err
	}
	var newestBegan time.Time
	sizes, lastSeals := map[string]int64{}, map[string]time.Time{}
	for _, origin := range origins {
		tip, err := s.Tip(ctx, origin)
		if err != nil {
			return nil, err
		} else if tip.Size == 0 {
			continue
		}
		ends, err := s.LeavesAt(ctx, origin, []int64{0, tip.Size - 1})
		if err != nil {
			return nil, err
		}
		for _, leaf := range ends {
			if leaf.Index == 0 && leaf.Time.After(newestBegan) {
				newestBegan = leaf.Time
			}
			if leaf.Index == tip.Size-1 {
				sizes[origin], lastSeals[origin] = tip.Size, leaf.Time
			}
		}
	}
	for origin, lastSeal := range lastSeals {
		_, guarded := s.Shared().Guards.Load(origin)
		if guarded || !lastSeal.Before(newestBegan) {
			delete(sizes, origin)
		}
	}
	return sizes, nil
}
