package sagalog

import (
	"context"
	"iter"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/scan"
)

// Entries yields the entries of a saga in order of seq, or [ErrUnknownSaga].
//
// It does not check the chain. A row that cannot be read as an entry ends the
// loop with a [*chain.Finding]. Entries are read a page at a time, so the loop
// may be slow and may use the journal.
func (j *Journal) Entries(ctx context.Context, sagaID string) iter.Seq2[Entry, error] {
	return j.engine().Entries(ctx, sagaID)
}

// All yields every entry, ordered by saga id and then by seq, in the way of
// [Journal.Entries].
func (j *Journal) All(ctx context.Context) iter.Seq2[Entry, error] {
	return store.Stream(func(yield func(Entry) bool) error {
		return scan.Pages(ctx, j.engine().Store, store.Range{}, yield)
	})
}
