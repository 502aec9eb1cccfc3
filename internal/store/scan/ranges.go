// Package scan checks the chains of a store, on all cores and in flat memory.
package scan

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog/internal/store"
)

const (
	rangesPerReader = 8 // so that a reader with short ranges takes over from the others
	samplesPerRange = 4
	maxRanges       = 512
	progressStep    = 4096
)

// A Progress is told how many entries have been checked, out of roughly how
// many. Calls do not overlap.
type Progress func(checked, total int64)

// InRanges divides the saga ids into ranges, calls check for each, several at
// a time, and returns the results in the order of the ids. A saga lies in one
// range. If saga is not empty, it is the only range. check calls tick for each
// entry that it reads.
//
// Each range is a snapshot of its own. That is sound while writers run, since
// a saga's entries are committed in order and never change.
func InRanges[T any](ctx context.Context, s store.Reader, saga string, progress Progress,
	check func(ctx context.Context, r store.Range, tick func()) (T, error),
) ([]T, error) {
	plan, ranges := store.Plan{Readers: 1}, []store.Range{{Saga: saga}}
	if saga == "" {
		var err error
		plan, err = s.Plan(ctx, maxRanges*samplesPerRange)
		if err != nil {
			return nil, err
		}
		ranges = divide(plan.Samples, min(plan.Readers*rangesPerReader, maxRanges))
	}

	var mu sync.Mutex
	var checked int64
	report := func(n int64) {
		mu.Lock()
		defer mu.Unlock()
		checked += n
		if progress != nil {
			progress(checked, max(checked, plan.Entries))
		}
	}
	results := make([]T, len(ranges))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(plan.Readers)
	for i, r := range ranges {
		g.Go(func() (err error) {
			var n int64
			results[i], err = check(ctx, r, func() {
				n++
				if n == progressStep {
					report(n)
					n = 0
				}
			})
			report(n)
			return err
		})
	}
	return results, g.Wait()
}

// divide returns up to n ranges that together cover every id, known or not.
func divide(samples []string, n int) []store.Range {
	slices.Sort(samples)
	ranges := []store.Range{{}}
	for i := 1; i < n && len(samples) > 0; i++ {
		last := &ranges[len(ranges)-1]
		if cut := samples[i*len(samples)/n]; cut > last.From {
			last.To = cut
			ranges = append(ranges, store.Range{From: cut})
		}
	}
	return ranges
}
