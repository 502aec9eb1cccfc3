package anchor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/transparency-dev/formats/proof"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor/internal/tree"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/jsonl"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/scan"
)

const (
	pageEntries = 1024
	pageBytes   = 8 << 20
)

// ErrNotSealed is returned by [Prove] for a saga that has no leaf yet.
var ErrNotSealed = errors.New("the saga has not been sealed")

// A Proof describes what [Prove] wrote, or what [Verifier.VerifyProof] read.
type Proof struct {
	SagaID     string    `json:"sagaId"`
	EntryCount int64     `json:"entryCount"` // it holds entries 1 to EntryCount
	Origin     string    `json:"origin"`     // of the tree, whose public key checks it
	SealedAt   time.Time `json:"sealedAt"`
	// LeftOut counts later entries, which are not sealed yet. Only Prove knows of them.
	LeftOut int64 `json:"-"`
}

// Prove writes the sealed entries of a saga to w, with the proof that a signed
// checkpoint covers them. That text reveals no other saga, and
// [Verifier.VerifyProof] checks it without the database.
//
// It needs no key. With an empty origin it uses the tree that has most of the
// saga, and of those the one that sealed it last. If the saga does not match
// its leaf, it writes nothing and the error is a [*chain.Finding].
func Prove(ctx context.Context, s sagalog.Store, w io.Writer, sagaID, origin string) (Proof, error) {
	if !engine.PossibleID(sagaID) {
		return Proof{}, engine.UnknownSaga(sagaID)
	}
	p, err := prove(ctx, s, w, sagaID, origin)
	if err != nil && !errors.Is(err, sagalog.ErrUnknownSaga) {
		return Proof{}, fmt.Errorf("prove %q: %w", sagaID, err)
	}
	return p, err
}

func prove(ctx context.Context, s sagalog.Store, w io.Writer, sagaID, origin string) (Proof, error) {
	var leaf store.Leaf
	for l, err := range s.SagaLeaves(ctx, store.Range{Saga: sagaID}) {
		switch {
		case err != nil:
			return Proof{}, err
		case l.Kind == store.LeafErased:
			return Proof{}, errors.New("a leaf records its erasure, so there are no entries to prove")
		case (origin == "" || l.Origin == origin) && (l.Seq > leaf.Seq || l.Seq == leaf.Seq && l.Time.After(leaf.Time)):
			leaf = *l
		}
	}
	var pins []pin
	if leaf.Seq > 0 {
		pins = append(pins, pinOf(&leaf, true))
	}
	c := newSagaCheck(sagaID, pins)
	switch err := c.read(ctx, s); {
	case err != nil:
		return Proof{}, err
	case c.finding != nil:
		return Proof{}, c.finding
	case c.rows == 0:
		return Proof{}, engine.UnknownSaga(sagaID)
	case leaf.Seq == 0:
		return Proof{}, ErrNotSealed
	}
	head, err := inclusionProof(ctx, s, &leaf)
	if err == nil {
		err = writeEntries(ctx, s, w, append(head, '\n'), &leaf)
	}
	return Proof{sagaID, leaf.Seq, leaf.Origin, leaf.Time, c.rows - leaf.Seq}, err
}

// inclusionProof returns a c2sp.org/tlog-proof whose extra data is the leaf.
func inclusionProof(ctx context.Context, s store.Tree, leaf *store.Leaf) ([]byte, error) {
	t := &tree.Stored{DB: s, Origin: leaf.Origin}
	tip, err := s.Tip(ctx, t.Origin)
	if err != nil {
		return nil, err
	}
	origin, c, err := tree.Parse(tip.Checkpoint)
	if err != nil || origin != t.Origin {
		return nil, t.Damage("leaf %d is under no checkpoint", leaf.Index)
	}
	hashes, err := t.Inclusion(ctx, c, leaf)
	p := proof.TLogProof{Index: uint64(leaf.Index), Checkpoint: c.Note, ExtraData: tree.AppendLeaf(nil, leaf)}
	for _, h := range hashes {
		p.Hashes = append(p.Hashes, h)
	}
	return p.Marshal(), err
}

// writeEntries writes page and then the entries up to the leaf. It holds no
// connection while it writes, since w may be slow.
func writeEntries(ctx context.Context, s store.Reader, w io.Writer, page []byte, leaf *store.Leaf) error {
	for head := (chain.Head{}); head.Seq < leaf.Seq; page = page[:0] {
		from := head.Seq
		for row, err := range s.Scan(ctx, store.Range{Saga: leaf.SagaID, MinSeq: from + 1, Limit: int(min(pageEntries, leaf.Seq-from))}) {
			if err != nil {
				return err
			} else if f := scan.Row(&head, row); f != nil {
				return f
			}
			page, err = jsonl.AppendEntry(page, &row.Entry)
			if err != nil {
				return err
			} else if len(page) >= pageBytes {
				break
			}
		}
		if head.Seq == from {
			return errors.New("its entries were deleted while they were read")
		}
		if _, err := w.Write(page); err != nil {
			return err
		}
	}
	return nil
}
