package store

import (
	"context"
	"sync"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store/keyring"
)

// ErrNoAnchor means that a saga has to wait until an anchor answers.
var ErrNoAnchor error = noAnchor{}

type noAnchor struct{}

func (noAnchor) Unwrap() error { return ErrUnavailable }
func (noAnchor) Error() string {
	return "no anchor has answered yet, so nobody can tell whether the journal was restored from an old backup"
}

// Authentication holds what shows that sagalog wrote the entries of the sagas that it runs.
type Authentication interface {
	keyring.Database

	// Shared returns the same value to all who use this store.
	Shared() *Shared

	// StartedAfter returns up to limit ids of sagas that begin with PhaseStarted, in order.
	StartedAfter(ctx context.Context, after string, limit int) ([]string, error)
	// SignedHeads returns the last entry of each of the sagas that begins with PhaseStarted.
	SignedHeads(ctx context.Context, sagaIDs []string) ([]SignedHead, error)
}

// A SignedHead is the last entry of a saga, with its MAC.
type SignedHead struct {
	SagaID string
	chain.Head
	MAC []byte
}

// Shared is what the journal, the sealers and the verifiers of one store have in common.
type Shared struct {
	Keyring *keyring.Keyring
	Guards  sync.Map // of Guard, by the origin of its tree
}

// A Guard holds the database against the anchors of one tree.
type Guard interface {
	// Admit returns a finding while an anchor holds a checkpoint that the tree lacks.
	// With needAnswer, it returns ErrNoAnchor until an anchor has answered once.
	Admit(ctx context.Context, needAnswer bool) error
	// LastLeaf returns the last leaf of a saga under the newest checkpoint, if it has one.
	LastLeaf(ctx context.Context, sagaID string) ([]Leaf, error)
}

// A NewRow is an entry to be stored, with its MAC if it has one.
type NewRow struct {
	*chain.Entry
	MAC []byte
}

// Live reports whether the row is written by a process that runs its saga. The store
// then requires that it follows the last entry directly and, for a first entry, that no
// leaf shows an earlier saga of that id. So a cut tail is not written over.
func (r NewRow) Live() bool { return len(r.MAC) > 0 && keyring.Standing(r.MAC[0]) == keyring.Live }
