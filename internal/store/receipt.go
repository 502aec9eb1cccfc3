package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"
)

// ErrRepeated is returned by Insert if a receipt with one of the batch's keys is
// there already. Nothing was stored.
var ErrRepeated = errors.New("the request has been carried out before")

// Receipts let many servers carry out one request only once. They are not evidence: a receipt
// says where to look, and only entries decide.
type Receipts interface {
	// Receipt returns the note that was stored under a key.
	Receipt(ctx context.Context, key ReceiptKey) (note string, found bool, err error)

	// DropReceipts forgets those that were stored before a time.
	DropReceipts(ctx context.Context, before time.Time) error
}

// A ReceiptKey is a digest, so that the database holds no text of a client's.
type ReceiptKey [sha256.Size]byte

// KeyOf returns the key of a list of names.
func KeyOf(names ...string) (key ReceiptKey) {
	for _, name := range names {
		key = sha256.Sum256(append(key[:], name...))
	}
	return key
}

// A Receipt is stored in the same commit as the entries that it is for.
type Receipt struct {
	Key  ReceiptKey
	Time time.Time
	Note string
}
