package store

import (
	"context"
	"iter"
	"time"
)

// The kinds of leaf.
const (
	LeafHead   = "head"
	LeafErased = "erased"
)

// A Tree holds the leaves and checkpoints of anchoring, one tree for each
// origin. Nothing that it returns is to be trusted before it is checked. What
// an iterator yields is valid until the next value, and its loop must not use
// the Store: the last connection may be the one that it holds.
type Tree interface {
	TreeWriter
	Eraser

	// Origins names the trees that a sealer has worked on.
	Origins(ctx context.Context) ([]string, error)

	// Tip reads the end of a tree, in one snapshot.
	Tip(ctx context.Context, origin string) (Tip, error)

	// Checkpoint returns the note that was stored for a size, or nil.
	Checkpoint(ctx context.Context, origin string, size int64) ([]byte, error)

	// Leaves streams the leaves with from <= index < to, in that order.
	Leaves(ctx context.Context, origin string, from, to int64) iter.Seq2[*Leaf, error]

	// LeavesAt returns those of the leaves that exist, in any order.
	LeavesAt(ctx context.Context, origin string, indexes []int64) ([]Leaf, error)

	// SagaLeaves streams the leaves of the sagas in r, of every origin, ordered by
	// the bytes of the saga id. It ignores r.MinSeq.
	SagaLeaves(ctx context.Context, r Range) iter.Seq2[*Leaf, error]

	// LastLeaves returns the last leaf below size of each saga that has one.
	LastLeaves(ctx context.Context, origin string, size int64, sagaIDs []string) ([]Leaf, error)

	// Horizon returns the highest arrival id that has been given out, and whether
	// every entry up to it that will ever be committed can now be read. It waits
	// no longer than LockWait for that.
	Horizon(ctx context.Context) (id int64, settled bool, err error)

	// Arrivals streams up to limit rows whose arrival id is above after, by that id.
	Arrivals(ctx context.Context, after int64, limit int) iter.Seq2[*Arrival, error]

	// Backlog counts the rows above an arrival id, and gives the time of the first.
	Backlog(ctx context.Context, after int64) (n int64, first time.Time, err error)
}

// A TreeWriter is the part of a Tree that can be used within Alone.
type TreeWriter interface {
	// Grow stores all of g or none of it, and outside Alone returns only once that
	// is on disk. It returns ErrConflict unless the tree has g.Size leaves.
	Grow(ctx context.Context, g Growth) error
}

// An Eraser removes the entries of sagas whose erasure is anchored.
type Eraser interface {
	// MayErase returns an error if this connection lacks the right to erase.
	MayErase(ctx context.Context) error

	// Erase deletes, in one transaction, the entries that the leaves cover and
	// their sagas' rows in the index.
	Erase(ctx context.Context, leaves []Leaf) error

	// Scrub removes the bytes of erased entries from the database's files, also
	// those that a crash left, and says where they may remain. With rewrite it
	// does so even where that holds up the writers of other machines.
	Scrub(ctx context.Context, rewrite bool) (remains string, err error)
}

// ScrubWait is how long Scrub waits for readers that can still see erased entries.
const ScrubWait = time.Minute

// A Leaf pins a saga's entry Seq to its hash.
type Leaf struct {
	Origin     string
	Index      int64
	Kind       string
	SagaID     string
	Seq        int64
	Hash       string
	Time       time.Time // of sealing
	By, Reason string    // of an erasure
	// Nodes are the hashes of the subtrees that end with this leaf, of 2, 4, 8
	// and more leaves. They let a seal or a proof do without the older leaves.
	Nodes []byte
}

// A Growth is the content of one seal.
type Growth struct {
	Origin string
	Size   int64  // of the tree before
	Leaves []Leaf // none, if only the cursor moves
	// Sign returns the checkpoint that covers Leaves. It is called only once the
	// tree is locked and found to have Size leaves, so that the loser of a race
	// signs nothing.
	Sign   func() ([]byte, error)
	Cursor Cursor
}

// A Tip is the end of a tree.
type Tip struct {
	Size       int64  // of the largest stored checkpoint; 0 without one
	Checkpoint []byte // its note
	First, End int64  // the leaves lie at First <= index < End; both 0 without any
	Cursor     Cursor // zero without one
	Standby    bool   // the database follows another, and may be behind it
}

// A Cursor says where the next seal starts. It is not evidence.
type Cursor struct {
	After int64  // every entry up to this arrival id is sealed, or of a held saga
	Held  []byte // the sagas that were left out as damaged
	MAC   []byte // shows the sealer that it wrote this cursor itself
}

// An Arrival is a row with its place in the order of arrival.
type Arrival struct {
	Row
	ID int64
}
