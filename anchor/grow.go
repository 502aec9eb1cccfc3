package anchor

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/sagalog/sagalog/anchor/internal/tree"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
)

// beforeFirstID is before every arrival id.
const beforeFirstID = math.MinInt64

// A position is the end of the stored tree, as far as the sealer has checked it.
type position struct {
	checkpoint tree.Checkpoint
	frontier   tree.Frontier
	after      int64    // every entry up to this arrival id is sealed, or of a held saga
	held       []string // the sagas that were left out as damaged, in order
}

// locate reads the end of the tree, and checks that it is signed and extends
// every checkpoint that this sealer has seen.
func (s *Sealer) locate(ctx context.Context) (*position, error) {
	known := s.lastKnown() // read before the tip, since the tree may grow at any time
	c, tip, err := s.tree.Tip(ctx)
	if err != nil {
		return nil, err
	}
	at := &position{checkpoint: c, after: beforeFirstID}
	at.frontier, err = s.tree.Frontier(ctx, c)
	if err != nil {
		return nil, err
	}
	if c.Size != known.Size || c.Root != known.Root {
		if _, err := s.tree.Extends(ctx, c, known, "this sealer"); err != nil {
			return nil, err
		}
		s.remember(c)
	}
	// A cursor that someone else has moved would leave entries out. Without one,
	// every entry is read again.
	held := tree.Fields(tip.Cursor.Held)
	if hmac.Equal(tip.Cursor.MAC, s.cursor(at.frontier, tip.Cursor.After, held).MAC) {
		at.after, at.held = tip.Cursor.After, held
	}
	return at, nil
}

// cursor returns a cursor whose MAC covers the root of f, so that it is valid for no other tree.
func (s *Sealer) cursor(f tree.Frontier, after int64, held []string) store.Cursor {
	c := store.Cursor{After: after}
	for _, id := range held {
		c.Held = tree.AppendField(c.Held, id)
	}
	c.MAC = s.key.mac(append(fmt.Appendf(nil, "cursor %s %d\n", f.Root(), after), c.Held...))
	return c
}

// commit adds the leaves at the position, with their checkpoint, and returns that.
func (s *Sealer) commit(ctx context.Context, w store.TreeWriter, at *position, leaves []store.Leaf) (tree.Checkpoint, error) {
	c, now := at.checkpoint, time.Now().UTC().Truncate(time.Microsecond)
	for i := range leaves {
		l := &leaves[i]
		l.Index, l.Time = at.frontier.Size, now
		l.Nodes = at.frontier.Add(tree.LeafHash(l), nil)
	}
	err := w.Grow(ctx, store.Growth{
		Origin: s.tree.Origin, Size: c.Size, Leaves: leaves, Cursor: s.cursor(at.frontier, at.after, at.held),
		Sign: func() (_ []byte, err error) {
			c, err = tree.Sign(s.key.signer, at.frontier.Size, at.frontier.Root())
			return c.Note, err
		},
	})
	return c, err
}

// lostRace reports whether nothing was stored because of another writer.
func lostRace(ctx context.Context, err error) bool {
	return ctx.Err() == nil && (errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrBusy))
}

// A pass seals the entries that had arrived when it began, a batch at a time.
type pass struct {
	*Sealer
	horizon  int64 // the highest arrival id that had been given out when the pass began
	settled  bool  // no entry up to the horizon can still be committed
	rescan   bool  // the stored cursor is not to be followed
	read     int64 // the arrival id up to which this pass has read
	findings map[string]chain.Finding
	added    int64
}

// grow seals what is new. Its result holds what was done, even with an error.
func (s *Sealer) grow(ctx context.Context) (Seal, error) {
	at, err := s.locate(ctx)
	if err != nil {
		return Seal{}, err
	}
	p := pass{Sealer: s, read: beforeFirstID, findings: map[string]chain.Finding{}}
	p.horizon, p.settled, err = s.db.Horizon(ctx)
	p.rescan = at.after > p.horizon // the ids were reset
	for err == nil {
		var done bool
		done, err = p.step(ctx, at)
		if done || err != nil && !lostRace(ctx, err) {
			break
		}
		at, err = s.locate(ctx)
	}
	findings := slices.SortedFunc(maps.Values(p.findings), bySaga)
	return Seal{Size: s.lastKnown().Size, Added: p.added, Findings: findings}, err
}

// step seals one batch, and reports whether it was the last.
func (p *pass) step(ctx context.Context, at *position) (done bool, _ error) {
	if p.rescan {
		at.after = beforeFirstID
	}
	b, err := readBatch(ctx, p.db, max(p.read, at.after))
	if err != nil {
		return false, err
	}
	// A held saga is looked at once in each pass, so that one that was restored is sealed.
	for _, id := range at.held {
		if _, seen := p.findings[id]; !seen {
			b.sagas[id] = &sagaRows{broken: true}
		}
	}
	leaves, findings, err := p.newHeads(ctx, at, b)
	if err != nil {
		return false, err
	}

	damaged := maps.Clone(p.findings)
	for _, f := range findings {
		damaged[f.SagaID] = cmp.Or(damaged[f.SagaID], f)
	}
	was := *at
	at.held = slices.Sorted(maps.Keys(damaged))
	done = !b.full || b.last >= p.horizon
	// The cursor does not move while a writer may still commit a row with a lower
	// id. The next pass then reads these rows again.
	if p.settled && done {
		at.after = max(at.after, p.horizon)
	} else if p.settled {
		at.after = b.last
	}
	// Findings need a commit too. It fails if the tree has grown meanwhile, as by an erasure that explains them.
	if len(leaves) > 0 || len(findings) > 0 || at.after != was.after || !slices.Equal(at.held, was.held) {
		c, err := p.commit(ctx, p.db, at, leaves)
		if err != nil {
			return false, err
		}
		p.remember(c)
	}
	p.read, p.findings, p.added = b.last, damaged, p.added+int64(len(leaves))
	return done, nil
}
