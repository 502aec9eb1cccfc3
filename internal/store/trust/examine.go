package trust

import (
	"context"
	"fmt"
	"slices"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
	"github.com/sagalog/sagalog/internal/store/scan"
)

// An Examination says how much of one saga is authentic.
type Examination struct {
	Last      chain.Head       // as far as the chain holds
	Authentic chain.Head       // the last entry that a MAC speaks for
	Standing  keyring.Standing // which that MAC gives
	Broken    *chain.Finding   // in the chain

	checked bool // this journal runs the saga, its chain holds, and there are keys
	keys    *keyring.Keys
	voids   []span
}

// A span is the entries from one seq up to the acknowledgement that follows them.
type span struct{ from, acknowledgement int64 }

// Forged returns the first forged entry that nobody has acknowledged, or 0.
func (x *Examination) Forged() int64 {
	if x.checked && x.Authentic.Seq < x.Last.Seq {
		return x.Authentic.Seq + 1
	}
	return 0
}

func (x *Examination) isVoid(seq int64) bool {
	return slices.ContainsFunc(x.voids, func(s span) bool { return s.from <= seq && seq < s.acknowledgement })
}

func (x *Examination) verdict(seq int64) Verdict {
	switch {
	case x.isVoid(seq):
		return Void
	case !x.checked:
		return Unchecked
	case seq > x.Authentic.Seq:
		return Forged
	}
	return verdictOf(x.Standing)
}

func (x *Examination) contradicts(row *store.Row) bool {
	return x.checked && row.Seq == x.Authentic.Seq && row.Hash != x.Authentic.Hash
}

// Examine reads a whole saga, under the keys as they are now.
func Examine(ctx context.Context, s store.Store, sagaID string) (*Examination, error) {
	ring := s.Shared().Keyring
	keys, err := keysIfAny(ring.Read(ctx))
	for err == nil {
		var x *Examination
		x, err = examine(ctx, s, keys, sagaID)
		if err != nil || x.Forged() == 0 {
			return x, err
		}
		// An entry may have been signed under keys that were made while the saga was read.
		version := keys.Version
		keys, err = keysIfAny(ring.Read(ctx))
		if keys != nil && keys.Version == version {
			return x, nil
		}
	}
	return nil, err
}

func examine(ctx context.Context, s store.Store, keys *keyring.Keys, sagaID string) (*Examination, error) {
	x := &Examination{keys: keys}
	journalID, err := s.JournalID(ctx)
	if err != nil {
		return nil, err
	}
	first, err := scan.One(ctx, s, sagaID, 1)
	if err != nil || first == nil || !saga.IsRunBy(&first.Entry, journalID) {
		return x, err
	}
	vouchers, err := s.Vouchers(ctx, []string{sagaID})
	if err != nil {
		return nil, err
	}
	var acknowledgements []span
	for row, err := range s.Scan(ctx, store.Range{Saga: sagaID}) {
		if err != nil {
			return nil, fmt.Errorf("read saga %q: %w", sagaID, err)
		}
		x.Broken = scan.Row(&x.Last, row)
		if x.Broken != nil {
			break
		} else if from := saga.Acknowledges(&row.Entry); from != 0 {
			acknowledgements = append(acknowledgements, span{from, row.Seq})
		}
		if keys == nil {
			x.Authentic = x.Last // so that what a person has acknowledged is shown as such
		} else if standing := standingOf(keys, x.Last, row.MAC, vouchers); standing != keyring.None {
			x.Authentic, x.Standing = x.Last, standing
		}
	}
	// A forged entry may itself claim to be an acknowledgement.
	for _, a := range slices.Backward(acknowledgements) {
		if a.acknowledgement <= x.Authentic.Seq && !x.isVoid(a.acknowledgement) {
			x.voids = append(x.voids, a)
		}
	}
	x.checked = keys != nil && x.Broken == nil && !x.isVoid(1)
	return x, nil
}

// standingOf returns the best standing that an entry has, by its MAC or by a voucher of its saga.
func standingOf(keys *keyring.Keys, entry chain.Head, mac []byte, vouchers []keyring.Voucher) keyring.Standing {
	best := keys.Check(entry.Hash, mac)
	for _, v := range vouchers {
		if v.Seq == entry.Seq && best != keyring.Live {
			best = max(best, keys.Check(entry.Hash, v.MAC))
		}
	}
	return best
}
