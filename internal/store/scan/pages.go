package scan

import (
	"context"
	"fmt"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
)

const (
	pageEntries = 1024
	pageBytes   = 8 << 20
)

// Pages reads the entries of r a page at a time, and holds no connection while it
// calls yield.
func Pages(ctx context.Context, s store.Reader, r store.Range, yield func(chain.Entry) bool) error {
	r.Limit = pageEntries
	for {
		page, next, err := readPage(ctx, s, r)
		for _, e := range page {
			if !yield(e) {
				return nil
			}
		}
		if next == nil {
			return err
		}
		// Ask for little more than fitted, so that large entries are not fetched twice.
		r.From, r.MinSeq, r.Limit = next.SagaID, next.Seq, min(2*len(page)+1, pageEntries)
	}
}

// readPage returns a page, and the entry that starts the next if there is one.
func readPage(ctx context.Context, s store.Reader, r store.Range) (page []chain.Entry, next *chain.Entry, _ error) {
	var damage error
	size := 0
	for row, err := range s.Scan(ctx, r) {
		if err != nil {
			return page, nil, fmt.Errorf("read entries: %w", err)
		}
		n := len(page)
		switch f := Malformed(row); {
		case damage != nil: // read on, since ErrUnstable comes only at the end and would explain the damage
		case f != nil:
			damage = f
		case n == 0 || n < r.Limit-1 && size < pageBytes:
			page = append(page, store.Detach(&row.Entry))
			size += len(row.Input) + len(row.Payload)
		// The next page must start after the last row, and after the start of this
		// page. With a damaged index, Pages could otherwise loop for ever.
		case row.Seq > 0 && follows(&row.Entry, page[n-1].SagaID, page[n-1].Seq) && follows(&row.Entry, r.From, r.MinSeq):
			return page, &chain.Entry{SagaID: row.SagaID, Seq: row.Seq}, nil
		default:
			damage = &chain.Finding{
				Kind: chain.Edited, SagaID: row.SagaID, Seq: row.Seq,
				Message: fmt.Sprintf("entry %d is repeated or out of its place", row.Seq),
			}
		}
	}
	return page, nil, damage
}

func follows(e *chain.Entry, sagaID string, seq int64) bool {
	return e.SagaID > sagaID || e.SagaID == sagaID && e.Seq > seq
}

// One reads the entry at seq, without a check. It returns nil if there is none.
func One(ctx context.Context, s store.Reader, sagaID string, seq int64) (*store.Row, error) {
	for row, err := range s.Scan(ctx, store.Range{Saga: sagaID, MinSeq: seq, Limit: 1}) {
		if err != nil || row.Seq != seq {
			return nil, err
		}
		return &store.Row{Entry: store.Detach(&row.Entry), Malformed: row.Malformed}, nil
	}
	return nil, nil
}
