package anchor

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/scan"
	"github.com/sagalog/sagalog/internal/store/trust"
)

const (
	// batchRows bounds a seal's memory, and how long it holds SQLite's write lock.
	batchRows = 32 << 10
	// keptBytes bounds the copies of first rows that one batch holds.
	keptBytes = 16 << 20
)

// A sagaRows is the rows of one saga in one batch of arrivals.
type sagaRows struct {
	from   int64      // the seq of the first row
	head   chain.Head // of the last row
	broken bool       // the rows do not form a chain
	// first is a copy of the first row, unless that is entry 1. Its own hash is
	// checked later, against the saga's last leaf.
	first *store.Row
}

// A batch is the next rows in order of arrival, reduced to their sagas.
type batch struct {
	sagas map[string]*sagaRows
	last  int64 // the arrival id of its last row
	full  bool  // more rows may follow
}

// readBatch reads and hashes each row once, in the order in which they are stored.
func readBatch(ctx context.Context, db store.Tree, after int64) (batch, error) {
	b := batch{sagas: map[string]*sagaRows{}, last: after}
	rows, kept := 0, 0
	for a, err := range db.Arrivals(ctx, after, batchRows) {
		if err != nil {
			return b, err
		}
		rows++
		b.last = a.ID
		s := b.sagas[a.SagaID]
		if s == nil {
			s = &sagaRows{from: a.Seq}
			b.sagas[a.SagaID] = s
			if a.Seq != 1 {
				s.head = chain.Head{Seq: a.Seq, Hash: a.Hash}
				if size := len(a.Input) + len(a.Payload); kept+size <= keptBytes {
					first := a.Row
					first.Input, first.Payload = bytes.Clone(a.Input), bytes.Clone(a.Payload)
					s.first, kept = &first, kept+size
				}
				continue
			}
		}
		s.broken = s.broken || scan.Row(&s.head, &a.Row) != nil
	}
	b.full = rows == batchRows
	return b, nil
}

// follows reports whether s is a chain that goes on from sealed, or ends there.
func (s *sagaRows) follows(sealed chain.Head) bool {
	switch {
	case s.broken:
		return false
	case s.from == 1 && sealed.Seq == 0, s.head == sealed && sealed.Seq > 0:
		return true
	}
	return s.first != nil && scan.Row(&sealed, s.first) == nil
}

// newHeads returns a leaf for each saga of b that has grown, and a finding for
// each that does not extend its last leaf.
func (s *Sealer) newHeads(ctx context.Context, at *position, b batch) (leaves []store.Leaf, findings []chain.Finding, _ error) {
	ids := slices.Sorted(maps.Keys(b.sagas))
	if len(ids) == 0 {
		return nil, nil, nil
	}
	found, err := s.db.LastLeaves(ctx, s.tree.Origin, at.checkpoint.Size,
		slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !engine.PossibleID(id) }))
	if err == nil {
		err = s.tree.Confirm(ctx, at.checkpoint, found)
	}
	if err != nil {
		return nil, nil, err
	}
	lastLeaves := make(map[string]store.Leaf, len(found))
	for _, l := range found {
		lastLeaves[l.SagaID] = l
	}
	for _, id := range ids {
		last, head := lastLeaves[id], b.sagas[id].head
		var finding *chain.Finding
		if !b.sagas[id].follows(chain.Head{Seq: last.Seq, Hash: last.Hash}) {
			head, finding, err = s.reread(ctx, id, &last)
			if err != nil {
				return nil, nil, err
			}
		}
		if finding == nil && last.Kind == store.LeafErased && head.Seq > last.Seq {
			finding = grownAfterErasure(id, last.Seq)
		}
		if finding != nil {
			findings = append(findings, *finding)
		} else if head.Seq > last.Seq {
			leaves = append(leaves, store.Leaf{Kind: store.LeafHead, SagaID: id, Seq: head.Seq, Hash: head.Hash})
		}
	}
	return s.withoutForged(ctx, leaves, findings)
}

// withoutForged turns the leaf of each saga that ends in a forged entry into a finding.
func (s *Sealer) withoutForged(ctx context.Context, leaves []store.Leaf, findings []chain.Finding) ([]store.Leaf, []chain.Finding, error) {
	ids := make([]string, len(leaves))
	for i := range leaves {
		ids[i] = leaves[i].SagaID
	}
	forged, err := trust.ForgeriesIn(ctx, s.db, ids)
	isForged := map[string]bool{}
	for _, f := range forged {
		isForged[f.SagaID] = true
	}
	return slices.DeleteFunc(leaves, func(l store.Leaf) bool { return isForged[l.SagaID] }), append(findings, forged...), err
}

// reread follows a saga from its last leaf to its end. It decides every case
// that is not plainly growth: the rows may be damaged, or already sealed.
func (s *Sealer) reread(ctx context.Context, id string, last *store.Leaf) (head chain.Head, _ *chain.Finding, _ error) {
	if !engine.PossibleID(id) {
		return head, &chain.Finding{Kind: chain.Edited, SagaID: id, Seq: 1, Message: "no append stores an entry under such a saga id"}, nil
	}
	foundSealed := last.Seq == 0
	for row, err := range s.db.Scan(ctx, store.Range{Saga: id, MinSeq: last.Seq}) {
		if err != nil {
			return head, nil, err
		}
		if foundSealed {
			if f := scan.Row(&head, row); f != nil {
				return head, f, nil
			}
			continue
		}
		head = chain.Head{Seq: row.Seq, Hash: row.Hash}
		if head.Seq != last.Seq || head.Hash != last.Hash {
			break
		}
		foundSealed = true
	}
	if foundSealed {
		return head, nil, nil
	}
	// The sealed entry is not there. Only the whole saga tells what was done to it.
	c := newSagaCheck(id, []pin{pinOf(last, true)})
	if err := c.read(ctx, s.db); err != nil || c.rows > 0 || c.finding == nil {
		return c.head, c.finding, err
	}
	heads, err := s.db.Heads(ctx, []string{id})
	if heads[id].Erased { // the erasure is in another key's tree, and only a verifier with both keys can confirm it
		return c.head, nil, err
	}
	return c.head, c.finding, err
}
