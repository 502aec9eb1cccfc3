package commit

import (
	"context"
	"time"

	"github.com/sagalog/sagalog/internal/store"
)

// An entry has no field for its writer, and its payload is stored as it was given. So the
// name is kept in a receipt under the entry's hash, with a time that no clean-up reaches.
var keptForGood = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func writerKey(hash string) store.ReceiptKey { return store.KeyOf("writer", hash) }

// writerReceipts returns a receipt for each entry, if the request names its writer and was not refused.
func (w *waiter) writerReceipts() (receipts []store.Receipt) {
	if w.Writer == "" || w.refusal != nil {
		return nil
	}
	for i := range w.Entries {
		receipts = append(receipts, store.Receipt{Key: writerKey(w.Entries[i].Hash), Time: keptForGood, Note: w.Writer})
	}
	return receipts
}

// WriterOf returns the [Request.Writer] of the entry with this hash, or "" if it had none.
func WriterOf(ctx context.Context, s store.Receipts, hash string) (string, error) {
	name, _, err := s.Receipt(ctx, writerKey(hash))
	return name, err
}
