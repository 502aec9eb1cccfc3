package anchor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/scan"
)

// A pin is what a leaf says of one entry.
type pin struct {
	seq       int64
	hash      string
	sealed    int64    // in Unix seconds
	confirmed bool     // a checkpoint matches the tree up to this leaf
	erasure   *Erasure // set if the leaf is an erasure, and confirmed
}

func pinOf(l *store.Leaf, confirmed bool) pin {
	p := pin{seq: l.Seq, hash: l.Hash, sealed: l.Time.Unix(), confirmed: confirmed}
	if confirmed && l.Kind == store.LeafErased {
		p.erasure = &Erasure{SagaID: l.SagaID, EntryCount: l.Seq, By: l.By, Reason: l.Reason, ErasedAt: l.Time}
	}
	return p
}

// A sagaCheck compares the rows of one saga with its chain and its leaves.
type sagaCheck struct {
	id      string
	pins    []pin // by seq
	next    int   // the first pin that has not been compared with a row
	head    chain.Head
	rows    int64
	finding *chain.Finding // the first damage

	// These are set by end.
	anchored int64 // the highest seq that a confirmed leaf pins
	erasure  *Erasure
}

func newSagaCheck(id string, pins []pin) sagaCheck {
	slices.SortStableFunc(pins, func(a, b pin) int { return cmp.Compare(a.seq, b.seq) })
	return sagaCheck{id: id, pins: pins}
}

// add takes the saga's next row.
func (c *sagaCheck) add(row *store.Row) {
	c.rows++
	if c.finding != nil {
		return
	}
	c.finding = scan.Row(&c.head, row)
	if c.finding != nil {
		return
	}
	for ; c.next < len(c.pins) && c.pins[c.next].seq <= c.head.Seq; c.next++ {
		if p := c.pins[c.next]; p.seq != c.head.Seq || p.hash != c.head.Hash {
			c.finding = rewritten(c.id, p)
			return
		}
	}
}

// read takes all the saga's rows and ends the check.
func (c *sagaCheck) read(ctx context.Context, db store.Reader) error {
	for row, err := range db.Scan(ctx, store.Range{Saga: c.id}) {
		if err != nil {
			return err
		}
		c.add(row)
	}
	c.end()
	return nil
}

// end looks for what is absent, once there are no more rows.
func (c *sagaCheck) end() {
	if len(c.pins) == 0 {
		return
	}
	for _, p := range c.pins {
		if p.confirmed {
			c.anchored = p.seq
		}
		c.erasure = cmp.Or(c.erasure, p.erasure)
	}
	last := c.pins[len(c.pins)-1]
	switch {
	case c.finding != nil:
	case c.rows == 0 && c.erasure != nil && last.seq == c.erasure.EntryCount:
		// With the entries gone, leaves can still contradict each other.
		for i, p := range c.pins[1:] {
			if p.seq == c.pins[i].seq && p.hash != c.pins[i].hash && c.finding == nil {
				c.finding = rewritten(c.id, c.pins[i])
			}
		}
	case c.head.Seq < last.seq:
		c.finding = cutShort(c.id, c.head.Seq, last)
	case c.erasure != nil && c.head.Seq > c.erasure.EntryCount:
		c.finding = grownAfterErasure(c.id, c.erasure.EntryCount)
	}
	if c.erasure != nil {
		c.erasure.Pending = c.rows > 0
	}
}

func (p pin) when() string {
	when := "sealed at " + time.Unix(p.sealed, 0).UTC().Format(time.RFC3339)
	if !p.confirmed {
		return when + ", says a leaf that no checkpoint confirms"
	}
	return when
}

func rewritten(id string, p pin) *chain.Finding {
	return &chain.Finding{Kind: Rewritten, SagaID: id, Seq: p.seq,
		Message: fmt.Sprintf("the history up to entry %d is not the one that was %s", p.seq, p.when())}
}

// cutShort is the finding for a saga that ends at seq, before the entry that p pins.
func cutShort(id string, seq int64, p pin) *chain.Finding {
	if seq == 0 {
		return &chain.Finding{Kind: Deleted, SagaID: id, Seq: 1,
			Message: fmt.Sprintf("the saga is gone and no anchored erasure covers it; it reached entry %d when it was %s", p.seq, p.when())}
	}
	return &chain.Finding{Kind: Truncated, SagaID: id, Seq: seq + 1,
		Message: fmt.Sprintf("the saga ends at entry %d, and it reached entry %d when it was %s", seq, p.seq, p.when())}
}

func grownAfterErasure(id string, erasedAt int64) *chain.Finding {
	return &chain.Finding{Kind: Rewritten, SagaID: id, Seq: erasedAt + 1,
		Message: fmt.Sprintf("the saga was erased at entry %d, and has entries after that", erasedAt)}
}
